#include "harness/modules/debugfile.h"

#include <fcntl.h>
#include <glib.h>

#include "harness/base/cursor.h"
#include "harness/base/io.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

static Elf *open_elf(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);

	if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0))
		g_clear_pointer(&elf, elf_end);
	return elf;
}

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
	size_t names;
	GElf_Shdr header;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));) {
		if (gelf_getshdr(scn, &header) && header.sh_type != SHT_NOBITS &&
		    g_strcmp0(elf_strptr(elf, names, header.sh_name), name) == 0)
			return scn;
	}
	return NULL;
}

char *elf_build_id(Elf *elf)
{
	Elf_Data *data = elf_getdata(elf_section_named(elf, ".note.gnu.build-id"), NULL);
	GElf_Nhdr note;
	size_t name, id;

	if (!data || !gelf_getnote(data, 0, &note, &name, &id) || note.n_type != NT_GNU_BUILD_ID ||
	    note.n_descsz < 2)
		return NULL;
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < note.n_descsz; i++)
		g_string_append_printf(text, "%02x", ((const uint8_t *)data->d_buf)[id + i]);
	return g_string_free(text, FALSE);
}

static char *find_by_build_id(Elf *elf, const char *root)
{
	g_autofree char *id = elf_build_id(elf);

	if (!id)
		return NULL;
	g_autofree char *path =
		g_strdup_printf("%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root, id, id + 2);
	g_autoptr(Elf) candidate = open_elf(path);
	g_autofree char *its_id = candidate ? elf_build_id(candidate) : NULL;

	return g_strcmp0(id, its_id) == 0 ? g_steal_pointer(&path) : NULL;
}

/* zlib has it too, but this runs inside QEMU, where each further library is a risk. */
static uint32_t crc32_of(const uint8_t *bytes, size_t size)
{
	uint32_t table[256], crc = UINT32_MAX;

	for (uint32_t i = 0; i < G_N_ELEMENTS(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	for (size_t i = 0; i < size; i++)
		crc = table[(crc ^ bytes[i]) & 0xff] ^ crc >> 8;
	return ~crc;
}

static bool has_checksum(const char *path, uint32_t checksum)
{
	g_autoptr(Elf) elf = open_elf(path);
	size_t size;
	const char *bytes = elf ? elf_rawfile(elf, &size) : NULL;

	return bytes && crc32_of((const uint8_t *)bytes, size) == checksum;
}

static char *find_by_link(Elf *elf, const char *path, const char *sysroot)
{
	Elf_Data *data = elf_getdata(elf_section_named(elf, ".gnu_debuglink"), NULL);

	if (!data || !data->d_buf)
		return NULL;
	struct cursor link = cursor_over(data->d_buf, data->d_size,
					 elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB);
	const char *name = cursor_string(&link);

	cursor_bytes(&link, 3 - strlen(name) % 4);
	const uint32_t checksum = cursor_u32(&link);
	g_autofree char *whole_path = g_canonicalize_filename(path, NULL);
	g_autofree char *folder = g_path_get_dirname(whole_path);
	const char *in_guest =
		g_str_has_prefix(folder, sysroot) ? folder + strlen(sysroot) : folder;
	const char *const places[][3] = {
		{"", "", folder},
		{"", folder, ".debug"},
		{sysroot, DEBUG_FOLDER, in_guest},
		{"", DEBUG_FOLDER, folder},
	};

	for (size_t i = 0; cursor_ok(&link) && i < G_N_ELEMENTS(places); i++) {
		g_autofree char *candidate =
			g_build_filename(places[i][0], places[i][1], places[i][2], name, NULL);

		if (has_checksum(candidate, checksum))
			return g_steal_pointer(&candidate);
	}
	return NULL;
}

char *debugfile_find(Elf *elf, const char *path, const char *sysroot)
{
	char *found = sysroot ? find_by_build_id(elf, sysroot) : NULL;

	if (!found)
		found = find_by_link(elf, path, sysroot ? sysroot : "");
	return found ? found : find_by_build_id(elf, "");
}

bool debugfile_has_cfi(const char *path)
{
	g_autoptr(Elf) elf = open_elf(path);

	return elf &&
	       (elf_section_named(elf, ".debug_frame") || elf_section_named(elf, ".zdebug_frame"));
}

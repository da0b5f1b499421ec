#include "generators/recorder/engines/finder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "generators/recorder/engines/registrars.h"
#include "generators/recorder/truth/codemap.h"
#include "harness/base/io.h"
#include "harness/modules/debugfile.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

struct finder {
	struct writer *writer;
	const struct arch *arch;
	GHashTable *held; /* GBytes by device and inode; mapped, so that they cost no descriptor */
};

struct finder *finder_create(struct writer *writer, const struct arch *arch)
{
	struct finder *finder = g_new(struct finder, 1);

	*finder = (struct finder){.writer = writer,
				  .arch = arch,
				  .held = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
								(GDestroyNotify)g_bytes_unref)};
	return finder;
}

void finder_destroy(struct finder *finder)
{
	if (finder)
		g_hash_table_unref(finder->held);
	g_free(finder);
}

/* INODE is 0 if any will do. NULL with errno set. */
static GBytes *map_file(const char *path, uint64_t inode)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return NULL;
	errno = S_ISREG(status.st_mode) ? ENOENT : ENODEV;
	AUTO_CLOSE int fd = S_ISREG(status.st_mode) && (!inode || status.st_ino == inode)
				    ? open(path, O_RDONLY | O_CLOEXEC)
				    : -1;
	g_autoptr(GMappedFile) file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);

	return file ? g_mapped_file_get_bytes(file) : NULL;
}

/* LINK is in /proc. Inodes of several file systems are alike, so its target must be PATH too. */
static GBytes *map_through(const char *link, const char *path, uint64_t inode)
{
	g_autofree char *target = g_file_read_link(link, NULL);

	return target && strcmp(target, path) == 0 ? map_file(link, inode) : NULL;
}

static GBytes *map_open_file(pid_t tid, const char *path, uint64_t inode)
{
	g_autofree char *folder = g_strdup_printf("/proc/%d/fd", tid);
	g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
	GBytes *file = NULL;

	for (const char *name; !file && descriptors && (name = g_dir_read_name(descriptors));) {
		g_autofree char *link = g_build_filename(folder, name, NULL);

		file = map_through(link, path, inode);
	}
	return file;
}

/*
 * By its name; by a descriptor, if it has lost its name or never had one; through map_files, which
 * only privileged users may; or by its name in the guest's own root. On an overlay, the inode in
 * the maps file need not be the one that stat gives.
 */
static GBytes *find_file(const struct inquiry *inquiry, const char *path, int *cause)
{
	GBytes *file = map_file(path, inquiry->inode);
	pid_t tid = inquiry->pid;

	*cause = errno;
	if (file)
		return file;
	g_free(hostmaps_text(inquiry->pid, &tid));
	g_autofree char *mapped = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
						  inquiry->host_start, inquiry->host_end);
	g_autofree char *in_root = g_strdup_printf("/proc/%d/root%s", tid, path);

	return map_open_file(tid, path, inquiry->inode) ?: map_file(mapped, 0) ?: map_file(in_root, 0);
}

static char *key_of(const struct inquiry *inquiry)
{
	return g_strdup_printf("%" PRIu64 " %" PRIu64, inquiry->device, inquiry->inode);
}

static void hold_file(struct finder *finder, const struct inquiry *inquiry, const char *path)
{
	int cause;
	GBytes *file = g_hash_table_size(finder->held) < FCR_MAX_BLOBS
			       ? find_file(inquiry, path, &cause)
			       : NULL;

	/* A JIT maps this file only to tell perf where it is. It is not complete yet. */
	if (g_pattern_match_simple("*/jit-*.dump", path))
		writer_property(finder->writer, "jitdump", path);
	if (file)
		g_hash_table_insert(finder->held, key_of(inquiry), file);
}

/* QEMU's own command line says which sysroot it uses, even if --qemu names a wrapper. */
static char *sysroot_of(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
	g_autofree char *words = NULL;
	gsize size;

	if (!g_file_get_contents(path, &words, &size, NULL))
		return NULL;
	for (struct cursor c = cursor_over(words, size, false); c.left;) {
		const char *word = cursor_string(&c);

		if (strcmp(word, "--") == 0)
			break;
		if (strcmp(word, "-L") == 0)
			return g_strdup(cursor_string(&c));
	}
	return NULL;
}

/*
 * The host's own debug files are carried only for their CFI. libc's would triple the size of every
 * recording just for names and lines, and make it depend on what the host has installed.
 */
static char *debug_file_to_carry(Elf *elf, const char *path, pid_t pid)
{
	g_autofree char *sysroot = sysroot_of(pid);
	char *found = debugfile_find(elf, path, sysroot);

	if (found && g_str_has_prefix(found, DEBUG_FOLDER "/") && !debugfile_has_cfi(found))
		g_clear_pointer(&found, g_free);
	return found;
}

static uint64_t page_down(uint64_t address)
{
	return address & ~(uint64_t)(GUEST_PAGE_SIZE - 1);
}

/* An ELF file inside a mapped file, most often all of it. */
struct inner_file {
	uint64_t base, size;
	GElf_Phdr code; /* the segment that was asked for */
	const char *unreadable;
};

/* Whether an ELF file at BASE has code at OFFSET, or may have. */
static bool has_code_at(const struct finder *finder, GBytes *file, uint64_t base, uint64_t offset,
			struct inner_file *found)
{
	gsize size;
	const char *bytes = g_bytes_get_data(file, &size);

	if (base + SELFMAG > size || memcmp(bytes + base, ELFMAG, SELFMAG) != 0)
		return false;
	g_autoptr(Elf) elf = elf_memory((char *)bytes + base, size - base);
	GElf_Ehdr header;
	GElf_Phdr segment;
	size_t count;
	bool has_code = false;

	if (!gelf_getehdr(elf, &header) || elf_getphdrnum(elf, &count) != 0 ||
	    (count && !gelf_getphdr(elf, 0, &segment))) {
		found->unreadable = "the ELF headers of its file are damaged";
		return false;
	}
	uint64_t end = header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize;
	GElf_Shdr section;

	for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &segment); i++) {
		end = MAX(end, segment.p_offset + segment.p_filesz);
		if (!has_code && segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    offset - base >= page_down(segment.p_offset) &&
		    offset - base < segment.p_offset + segment.p_filesz) {
			has_code = true;
			found->code = segment;
		}
	}
	for (Elf_Scn *scn = NULL; base && (scn = elf_nextscn(elf, scn));) {
		if (gelf_getshdr(scn, &section) && section.sh_type != SHT_NOBITS)
			end = MAX(end, section.sh_offset + section.sh_size);
	}
	if (!has_code)
		return false;
	found->base = base;
	found->size = base ? MIN(end, size - base) : size;
	found->unreadable = arch_by_elf(header.e_machine, header.e_ident[EI_CLASS],
					header.e_ident[EI_DATA]) != finder->arch
				    ? "its file is for another target"
			    : found->size > FCR_MAX_MODULE_BYTES ? "its file is larger than 2 GiB"
								 : NULL;
	return true;
}

/* A library may be mapped straight from an archive, as Android's are, or from its program's data.
 */
static bool find_inner_file(const struct finder *finder, GBytes *file, uint64_t offset,
			    uint64_t in_page, struct inner_file *found)
{
	/* Two segments may share the page at OFFSET, so the byte that ran is asked for first. */
	bool has_code = has_code_at(finder, file, 0, offset + in_page, found) ||
			has_code_at(finder, file, 0, offset, found);

	for (uint64_t base = offset; !has_code && base; base -= GUEST_PAGE_SIZE)
		has_code = has_code_at(finder, file, base, offset, found);
	return has_code;
}

/* A file without section headers leaves both ends 0. */
static void find_text(Elf *elf, uint64_t bias, struct placement *placed)
{
	GElf_Shdr header;

	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));) {
		if (!gelf_getshdr(scn, &header) || !(header.sh_flags & SHF_EXECINSTR))
			continue;
		const uint64_t start = bias + header.sh_addr;

		placed->text_start = placed->text_end ? MIN(placed->text_start, start) : start;
		placed->text_end = MAX(placed->text_end, start + header.sh_size);
	}
}

/*
 * The mapping is that of the whole segment, as a kernel would report it. The host's own bounds will
 * not do: it does not map guest code executable, and so merges it with read-only neighbours.
 * PLACED comes with the bounds outside which other memory has taken the file's place.
 */
static bool map_module(struct finder *finder, const struct inquiry *inquiry, const char *path,
		       const char *name, GBytes *file, const struct inner_file *inner,
		       struct placement *placed, struct fc_error *err)
{
	g_autoptr(GBytes) bytes = g_bytes_new_from_bytes(file, inner->base, inner->size);
	g_autoptr(Elf) elf = elf_memory((char *)g_bytes_get_data(bytes, NULL), inner->size);
	g_autofree char *debug_path = debug_file_to_carry(elf, path, inquiry->pid);
	g_autofree char *own_name =
		inner->base ? g_strdup_printf("%s@0x%" PRIx64, name, inner->base) : g_strdup(name);
	const uint64_t first = page_down(inner->code.p_offset);
	const uint64_t end =
		page_down(inner->code.p_offset + inner->code.p_filesz + GUEST_PAGE_SIZE - 1);

	const uint64_t start = inquiry->start - (inquiry->offset - inner->base - first);

	placed->kind = PLACED_MODULE;
	placed->start = MAX(placed->start, start);
	placed->end = MIN(placed->end, start + (end - first));
	const uint64_t bias = start - page_down(inner->code.p_vaddr);

	find_text(elf, bias, placed);
	registrars_find(elf, finder->arch, bias, placed);
	return writer_map(finder->writer,
			  &(struct written_mapping){.start = placed->start,
						    .end = placed->end,
						    .offset = first + (placed->start - start),
						    .name = own_name,
						    .file = bytes,
						    .debug_path = debug_path},
			  err);
}

static bool map_code(struct finder *finder, const struct inquiry *inquiry, struct cursor data,
		     struct placement *placed, struct fc_error *err)
{
	placed->start = cursor_uleb(&data);
	placed->end = cursor_uleb(&data);
	const char *path = cursor_string(&data), *name = cursor_string(&data);
	const uint64_t in_page = cursor_uleb(&data);
	g_autofree char *key = key_of(inquiry);
	int cause;
	g_autoptr(GBytes) fresh = find_file(inquiry, path, &cause);
	GBytes *file = fresh ?: g_hash_table_lookup(finder->held, key);
	g_autofree char *failure =
		cause == ENOENT
			? g_strdup("its file has no name left, and no descriptor")
			: g_strconcat("its file cannot be opened: ", g_strerror(cause), NULL);
	struct inner_file inner = {.unreadable = file ? NULL : failure};

	elf_version(EV_CURRENT);
	if (file && find_inner_file(finder, file, inquiry->offset, in_page, &inner) &&
	    !inner.unreadable)
		return map_module(finder, inquiry, path, name, file, &inner, placed, err);
	if (!inner.unreadable)
		return true;
	placed->kind = PLACED_UNREADABLE;
	placed->end = inquiry->end;
	placed->start = placed->end - (inquiry->host_end - inquiry->host_start);
	return writer_map(finder->writer,
			  &(struct written_mapping){.start = placed->start,
						    .end = placed->end,
						    .offset = inquiry->offset -
							      (inquiry->start - placed->start),
						    .name = name,
						    .unreadable = inner.unreadable},
			  err);
}

static bool map_bytes(struct finder *finder, const struct inquiry *inquiry, struct cursor data,
		      struct fc_error *err)
{
	const char *name = cursor_string(&data), *unreadable = cursor_string(&data);
	g_autoptr(GBytes) file = data.left ? g_bytes_new_static(data.at, data.left) : NULL;

	return writer_map(finder->writer,
			  &(struct written_mapping){.start = inquiry->start,
						    .end = inquiry->end,
						    .offset = inquiry->offset,
						    .name = name,
						    .file = file,
						    .unreadable = *unreadable ? unreadable : NULL},
			  err);
}

bool finder_answer(struct finder *finder, const struct inquiry *inquiry, struct cursor data,
		   struct buffer *answer, struct fc_error *err)
{
	g_autofree char *maps = NULL;
	struct placement placed = {.kind = PLACED_BARE};

	switch (inquiry->kind) {
	case INQUIRY_MAPS:
		maps = hostmaps_text(inquiry->pid, NULL);
		buffer_put_string(answer, maps);
		return true;
	case INQUIRY_HOLD_FILE:
		hold_file(finder, inquiry, cursor_string(&data));
		return true;
	case INQUIRY_MAP_FILE:
		if (!map_code(finder, inquiry, data, &placed, err))
			return false;
		buffer_put(answer, &placed, sizeof(placed));
		return true;
	case INQUIRY_MAP_BYTES:
		return map_bytes(finder, inquiry, data, err);
	default:
		return true;
	}
}

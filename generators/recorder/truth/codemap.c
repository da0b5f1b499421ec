#include "generators/recorder/truth/codemap.h"

#include <fcntl.h>

#include "harness/base/io.h"
#include "harness/format/debugfile.h"

struct code_mapping {
	uint64_t start, end, offset, inode;
};

/* QEMU's own command line is the one place where both engines can learn the sysroot. */
static char *sysroot_of(const struct host_view *host)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", host->pid);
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

void codemap_init(struct codemap *map, const struct host_view *host, struct encoder *encoder)
{
	g_autofree char *folder = g_file_read_link("/proc/self/cwd", NULL);

	*map = (struct codemap){host, encoder, g_strconcat(folder ? folder : "", "/", NULL),
				sysroot_of(host),
				g_array_new(FALSE, FALSE, sizeof(struct code_mapping))};
}

void codemap_deinit(struct codemap *map)
{
	g_free(map->folder);
	g_free(map->sysroot);
	g_array_unref(map->mappings);
}

static uint64_t page_down(uint64_t address)
{
	return address & ~(uint64_t)(GUEST_PAGE_SIZE - 1);
}

/*
 * Widens MAPPING, one page so far, to the executable segment it is part of, as a kernel would
 * report it. The host's own bounds will not do: it does not map guest code executable, and so
 * merges it with read-only neighbours.
 */
static bool widen_to_segment(struct code_mapping *mapping, const struct image *image)
{
	bool found = false;

	for (size_t i = 0; !found && i < image->segment_count; i++) {
		const GElf_Phdr *segment = &image->segments[i];
		uint64_t first = page_down(segment->p_offset);
		uint64_t end =
			page_down(segment->p_offset + segment->p_filesz + GUEST_PAGE_SIZE - 1);

		found = segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
			mapping->offset >= first && mapping->offset < end;
		if (found) {
			mapping->start -= mapping->offset - first;
			mapping->end = mapping->start + (end - first);
			mapping->offset = first;
		}
	}
	return found;
}

static struct image *open_image(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct fc_error ignored;

	return fd < 0 ? NULL : image_open(fd, -1, &ignored);
}

/*
 * The host's own debug files are carried only for their CFI. libc's would triple the size of every
 * recording just for names and lines, and make it depend on what the host has installed.
 */
static char *debug_file_to_carry(const struct codemap *map, const struct image *image,
				 const char *path)
{
	char *found = debugfile_find(image->elf, path, map->sysroot);

	if (found && g_str_has_prefix(found, DEBUG_FOLDER "/") && !debugfile_has_cfi(found))
		g_clear_pointer(&found, g_free);
	return found;
}

static const char *short_name(const struct codemap *map, const char *path)
{
	bool below = strlen(map->folder) > 2 && g_str_has_prefix(path, map->folder);

	return !*path ? "[anon]" : below ? path + strlen(map->folder) : path;
}

static bool is_covered(const struct codemap *map, uint64_t pc)
{
	for (guint i = 0; i < map->mappings->len; i++) {
		const struct code_mapping *known =
			&g_array_index(map->mappings, struct code_mapping, i);

		if (pc >= known->start && pc < known->end)
			return true;
	}
	return false;
}

bool codemap_cover(struct codemap *map, uint64_t pc)
{
	if (is_covered(map, pc))
		return false;
	g_autoptr(GArray) maps = hostmaps_read(map->host);
	const struct host_map *host = hostmaps_find(maps, pc);

	if (!host)
		return false;
	struct code_mapping mapping = {page_down(pc), page_down(pc) + GUEST_PAGE_SIZE, 0,
				       host->inode};

	if (host->inode)
		mapping.offset = host->offset + (mapping.start - host->start);
	struct image *image = host->inode ? open_image(host->path) : NULL;
	const bool is_module = image && widen_to_segment(&mapping, image);
	g_autofree char *debug_path =
		is_module ? debug_file_to_carry(map, image, host->path) : NULL;

	image_close(image);
	g_array_append_val(map->mappings, mapping);
	encoder_map(map->encoder, mapping.start, mapping.end, mapping.offset,
		    short_name(map, host->path), is_module ? host->path : NULL, debug_path);
	return true;
}

void codemap_add_image(struct codemap *map, uint64_t start, uint64_t size, const char *name,
		       const char *path)
{
	const struct code_mapping mapping = {start, page_down(start + size + GUEST_PAGE_SIZE - 1)};

	g_array_append_val(map->mappings, mapping);
	encoder_map(map->encoder, mapping.start, mapping.end, 0, name, path, NULL);
}

static bool still_mapped(const struct code_mapping *mapping, const GArray *maps)
{
	const struct host_map *host = hostmaps_find(maps, mapping->start);

	return host && host->inode == mapping->inode &&
	       (!host->inode || host->offset + (mapping->start - host->start) == mapping->offset);
}

void codemap_revalidate(struct codemap *map, uint64_t start, uint64_t end,
			void (*gone)(void *context, uint64_t start, uint64_t end), void *context)
{
	g_autoptr(GArray) maps = NULL;

	for (guint i = map->mappings->len; i-- > 0;) {
		struct code_mapping mapping = g_array_index(map->mappings, struct code_mapping, i);

		if (mapping.end <= start || mapping.start >= end)
			continue;
		if (!maps)
			maps = hostmaps_read(map->host);
		if (still_mapped(&mapping, maps))
			continue;
		g_array_remove_index(map->mappings, i);
		encoder_unmap(map->encoder, mapping.start, mapping.end);
		gone(context, mapping.start, mapping.end);
	}
}

#include "generators/recorder/codemap.h"

#include <fcntl.h>

#include "harness/base/io.h"

struct code_mapping {
	uint64_t start, end, offset, inode;
};

void codemap_init(struct codemap *map, const struct host_view *host, struct encoder *encoder)
{
	g_autofree char *folder = g_file_read_link("/proc/self/cwd", NULL);

	*map = (struct codemap){host, encoder, g_strconcat(folder ? folder : "", "/", NULL),
				g_array_new(FALSE, FALSE, sizeof(struct code_mapping))};
}

void codemap_deinit(struct codemap *map)
{
	g_free(map->folder);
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
static bool widen_to_segment(struct code_mapping *mapping, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct fc_error ignored;
	struct image *image = fd < 0 ? NULL : image_open(fd, -1, &ignored);
	bool found = false;

	for (size_t i = 0; image && !found && i < image->segment_count; i++) {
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
	image_close(image);
	return found;
}

static const char *short_name(const struct codemap *map, const char *path)
{
	bool below = strlen(map->folder) > 2 && g_str_has_prefix(path, map->folder);

	return !*path ? "[anon]" : below ? path + strlen(map->folder) : path;
}

bool codemap_cover(struct codemap *map, uint64_t pc)
{
	for (guint i = 0; i < map->mappings->len; i++) {
		const struct code_mapping *known =
			&g_array_index(map->mappings, struct code_mapping, i);

		if (pc >= known->start && pc < known->end)
			return false;
	}
	g_autoptr(GArray) maps = hostmaps_read(map->host);
	const struct host_map *host = hostmaps_find(maps, pc);

	if (!host)
		return false;
	struct code_mapping mapping = {page_down(pc), page_down(pc) + GUEST_PAGE_SIZE, 0,
				       host->inode};

	if (host->inode)
		mapping.offset = host->offset + (mapping.start - host->start);
	bool is_module = host->inode && widen_to_segment(&mapping, host->path);

	g_array_append_val(map->mappings, mapping);
	encoder_map(map->encoder, mapping.start, mapping.end, mapping.offset,
		    short_name(map, host->path), is_module ? host->path : NULL, NULL);
	return true;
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

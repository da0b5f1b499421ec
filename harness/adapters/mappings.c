#include "harness/adapters/mappings.h"

#include <fcntl.h>
#include <unistd.h>

static GList *files;
static uint64_t generation;

void mappings_map(const struct map_message *map)
{
	const int fd = open(map->path, O_RDONLY | O_CLOEXEC);
	struct mapped_file file = {map->pid, map->start, map->end};
	struct fc_error ignored;

	if (fd < 0)
		return;
	file.image = image_open(fd, -1, &ignored);
	close(fd);
	if (!file.image)
		return;
	if (!image_bias(file.image, map->start, map->end, map->offset, &file.bias)) {
		image_close(file.image);
		return;
	}
	file.path = g_strdup(map->path);
	file.debug_path = g_strdup(map->debug_path);
	files = g_list_append(files, g_memdup2(&file, sizeof(file)));
	generation++;
}

void mappings_unmap(uint32_t pid, uint64_t start, uint64_t end)
{
	for (GList *link = files, *next; link; link = next) {
		struct mapped_file *file = link->data;

		next = link->next;
		if (file->pid != pid || file->end <= start || end <= file->start)
			continue;
		image_close(file->image);
		g_free(file->path);
		g_free(file->debug_path);
		g_free(file);
		files = g_list_delete_link(files, link);
		generation++;
	}
}

void mappings_exit(uint32_t pid)
{
	mappings_unmap(pid, 0, UINT64_MAX);
}

const GList *mappings_all(void)
{
	return files;
}

uint64_t mappings_generation(void)
{
	return generation;
}

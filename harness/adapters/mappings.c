#include "harness/adapters/mappings.h"

#include <fcntl.h>
#include <unistd.h>

struct bare_code {
	uint32_t pid;
	uint64_t start;
	size_t size;
	uint8_t bytes[];
};

static GList *files, *bare_codes;
static uint64_t generation;

static void keep_code(const struct map_message *map)
{
	struct bare_code *code = g_malloc(sizeof(*code) + map->code_size);

	*code = (struct bare_code){.pid = map->pid, .start = map->start, .size = map->code_size};
	memcpy(code->bytes, map->code, map->code_size);
	bare_codes = g_list_prepend(bare_codes, code);
}

void mappings_map(const struct map_message *map)
{
	if (map->code_size) {
		keep_code(map);
		return;
	}
	const int fd = open(map->path, O_RDONLY | O_CLOEXEC);
	struct mapped_file file = {map->pid, map->start, map->end, map->offset};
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
	for (GList *link = bare_codes, *next; link; link = next) {
		struct bare_code *code = link->data;

		next = link->next;
		if (code->pid == pid && start < code->start + code->size && code->start < end) {
			g_free(code);
			bare_codes = g_list_delete_link(bare_codes, link);
		}
	}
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

struct cursor mappings_code_at(uint32_t pid, uint64_t address)
{
	for (const GList *link = bare_codes; link; link = link->next) {
		const struct bare_code *code = link->data;
		const uint64_t offset = address - code->start;

		if (code->pid == pid && offset < code->size)
			return cursor_over(code->bytes + offset, code->size - offset, false);
	}
	for (const GList *link = files; link; link = link->next) {
		const struct mapped_file *file = link->data;
		const uint64_t offset = address - file->start + file->offset;

		if (file->pid == pid && address >= file->start && address < file->end &&
		    offset < file->image->size)
			return cursor_over(file->image->bytes + offset,
					   MIN(file->image->size - offset, file->end - address),
					   false);
	}
	return cursor_over(NULL, 0, false);
}

uint64_t mappings_generation(void)
{
	return generation;
}

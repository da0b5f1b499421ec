#include "generators/recorder/truth/hostmaps.h"

#include <string.h>

static void map_clear(void *data)
{
	g_free(((struct host_map *)data)->path);
}

static char *skip_field(char *at)
{
	at += strspn(at, " ");
	return at + strcspn(at, " ");
}

/* "start-end permissions offset device inode path" */
static struct host_map parse_line(char *at)
{
	struct host_map map = {.start = g_ascii_strtoull(at, &at, 16)};

	map.end = g_ascii_strtoull(at + (*at == '-'), &at, 16);
	map.readable = g_str_has_prefix(at, " r");
	map.offset = g_ascii_strtoull(skip_field(at), &at, 16);
	map.inode = g_ascii_strtoull(skip_field(at), &at, 10);
	GString *path = g_string_new(map.inode ? g_strchug(at) : "");

	g_string_replace(path, "\\012", "\n", 0);
	map.path = g_string_free(path, FALSE);
	return map;
}

GArray *hostmaps_read(const struct host_view *view)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", view->pid);
	g_autofree char *text = NULL;
	GArray *maps = g_array_new(FALSE, FALSE, sizeof(struct host_map));
	char *rest;

	g_array_set_clear_func(maps, map_clear);
	if (!g_file_get_contents(path, &text, NULL, NULL))
		return maps;
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		struct host_map map = parse_line(line);

		if (map.start < view->guest_base) {
			map_clear(&map);
			continue;
		}
		map.start -= view->guest_base;
		map.end -= view->guest_base;
		g_array_append_val(maps, map);
	}
	return maps;
}

const struct host_map *hostmaps_find(const GArray *maps, uint64_t address)
{
	for (guint i = 0; i < maps->len; i++) {
		const struct host_map *map = &g_array_index(maps, struct host_map, i);

		if (address >= map->start && address < map->end)
			return map;
	}
	return NULL;
}

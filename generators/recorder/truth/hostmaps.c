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
	map.device = g_ascii_strtoull(at, &at, 16) << 32;
	map.device |= g_ascii_strtoull(at + (*at == ':'), &at, 16);
	map.inode = g_ascii_strtoull(at, &at, 10);
	GString *path = g_string_new(map.inode ? g_strchug(at) : "");

	g_string_replace(path, "\\012", "\n", 0);
	map.path = g_string_free(path, FALSE);
	return map;
}

static char *text_of_thread(pid_t thread, pid_t *tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", thread);
	g_autofree char *text = NULL;

	if (!g_file_get_contents(path, &text, NULL, NULL) || !*text)
		return NULL;
	if (tid)
		*tid = thread;
	return g_steal_pointer(&text);
}

char *hostmaps_text(pid_t pid, pid_t *tid)
{
	char *text = text_of_thread(pid, tid);
	g_autofree char *path = text ? NULL : g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) threads = path ? g_dir_open(path, 0, NULL) : NULL;

	for (const char *name; !text && threads && (name = g_dir_read_name(threads));)
		text = text_of_thread((pid_t)g_ascii_strtoll(name, NULL, 10), tid);
	return text;
}

static char *ask_for_text(const struct host_view *view)
{
	const struct inquiry inquiry = {.kind = INQUIRY_MAPS, .pid = view->pid};
	const struct cursor answer = view->ask(view->ask_context, &inquiry, NULL, 0);

	return answer.left ? g_strndup((const char *)answer.at, answer.left) : NULL;
}

GArray *hostmaps_read(const struct host_view *view)
{
	g_autofree char *text = hostmaps_text(view->pid, NULL) ?: ask_for_text(view);
	GArray *maps = g_array_new(FALSE, FALSE, sizeof(struct host_map));
	char *rest;

	g_array_set_clear_func(maps, map_clear);
	if (!text)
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
	for (guint low = 0, high = maps->len; low < high;) {
		const guint middle = (low + high) / 2;
		const struct host_map *map = &g_array_index(maps, struct host_map, middle);

		if (address < map->start)
			high = middle;
		else if (address >= map->end)
			low = middle + 1;
		else
			return map;
	}
	return NULL;
}

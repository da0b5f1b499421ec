#include "harness/unwind/address_map.h"

#include <stdlib.h>

/* A change inside a range splits it, and so adds two. */
enum {
	MAX_GROWTH = 2
};

struct address_map *address_map_copy(const struct address_map *map)
{
	const size_t count = map ? map->count : 0, capacity = count + count / 2 + 2 * MAX_GROWTH;
	struct address_map *copy = malloc(sizeof(*copy) + capacity * sizeof(*copy->ranges));

	if (!copy)
		return NULL;
	*copy = (struct address_map){.references = 1, .count = count, .capacity = capacity};
	for (size_t i = 0; i < count; i++) {
		copy->ranges[i] = map->ranges[i];
		unwind_module_ref(copy->ranges[i].module);
	}
	return copy;
}

void address_map_unref(struct address_map *map)
{
	if (!map || !refcount_drop(&map->references))
		return;
	for (size_t i = 0; i < map->count; i++)
		unwind_module_unref(map->ranges[i].module);
	free(map);
}

void address_map_retire(struct address_map *map)
{
	if (map)
		atomic_store_explicit(&map->retired, true, memory_order_release);
	address_map_unref(map);
}

static void splice(struct address_map *map, uint64_t start, uint64_t end, struct fc_module *module)
{
	struct address_range *ranges = map->ranges, added[MAX_GROWTH + 1];
	const size_t first = address_map_search(map, start);
	size_t past = first, count = 0;

	while (past < map->count && ranges[past].start < end)
		past++;
	if (past > first && ranges[first].start < start)
		added[count++] =
			(struct address_range){ranges[first].start, start, ranges[first].module};
	if (module)
		added[count++] = (struct address_range){start, end, module};
	if (past > first && ranges[past - 1].end > end)
		added[count++] =
			(struct address_range){end, ranges[past - 1].end, ranges[past - 1].module};
	for (size_t i = 0; i < count; i++)
		unwind_module_ref(added[i].module);
	for (size_t i = first; i < past; i++)
		unwind_module_unref(ranges[i].module);
	memmove(ranges + first + count, ranges + past, (map->count - past) * sizeof(*ranges));
	memcpy(ranges + first, added, count * sizeof(*ranges));
	map->count = map->count - (past - first) + count;
}

struct address_map *address_map_change(struct address_map *map, uint64_t start, uint64_t end,
				       struct fc_module *module)
{
	if (!map || !refcount_is_sole(&map->references) ||
	    map->capacity - map->count < MAX_GROWTH) {
		struct address_map *copy = address_map_copy(map);

		address_map_retire(map);
		map = copy;
	}
	if (map)
		splice(map, start, end, module);
	return map;
}

const struct target *address_map_target(const struct address_map *map)
{
	for (size_t i = 0; map && i < map->count; i++) {
		if (map->ranges[i].module->file)
			return map->ranges[i].module->file->target;
	}
	return NULL;
}

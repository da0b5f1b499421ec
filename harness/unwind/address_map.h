/*
 * A process's mappings, sorted and disjoint. Unwinds read a map without a lock, so one that is
 * shared is never changed: it is retired, and a changed copy takes its place.
 */
#pragma once

#include "harness/unwind/module.h"

struct address_range {
	uint64_t start, end;
	struct fc_module *module;
};

struct address_map {
	atomic_size_t references;
	atomic_bool retired;
	size_t count, capacity;
	struct address_range ranges[];
};

/* MAP may be NULL, for an empty one. NULL if memory ran out. */
struct address_map *address_map_copy(const struct address_map *map);
void address_map_unref(struct address_map *map);

/* Tells those who still hold MAP that it is out of date, and drops a reference. */
void address_map_retire(struct address_map *map);

/*
 * Takes over MAP, which may be NULL, and returns it with [START, END) given to MODULE or, if that
 * is NULL, to nothing. NULL if memory ran out. Nobody may take a reference to MAP meanwhile.
 */
struct address_map *address_map_change(struct address_map *map, uint64_t start, uint64_t end,
				       struct fc_module *module);

/* The target of the first module that has one, or NULL. */
const struct target *address_map_target(const struct address_map *map);

/* The index of the first range that ends after ADDRESS. */
static inline size_t address_map_search(const struct address_map *map, uint64_t address)
{
	size_t low = 0;

	for (size_t high = map->count; low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (map->ranges[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* MAP may be NULL, and so is the result where nothing is mapped. */
static inline const struct address_range *address_map_find(const struct address_map *map,
							   uint64_t address)
{
	if (!map)
		return NULL;
	const size_t index = address_map_search(map, address);

	return index < map->count && map->ranges[index].start <= address ? &map->ranges[index]
									 : NULL;
}

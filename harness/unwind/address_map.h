/*
 * A process's mappings, sorted and disjoint. Unwinds read a map without a lock, so one that is
 * shared is never changed: it is retired, and a changed copy takes its place. Copies share all
 * the nodes of their trees that they can, so a change or a copy takes logarithmic time.
 */
#pragma once

#include "harness/unwind/module.h"

struct address_range {
	uint64_t start, end;
	struct fc_module *module;
};

/* Of a treap: ordered by address, and a heap by a hash of the address. */
struct address_node {
	struct address_range range;
	struct address_node *below, *above;
	const struct target *target; /* of the first module in this tree that has one */
	atomic_size_t references;
};

struct address_map {
	atomic_size_t references;
	atomic_bool retired;
	struct address_node *root; /* NULL if it is empty */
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
static inline const struct target *address_map_target(const struct address_map *map)
{
	return map && map->root ? map->root->target : NULL;
}

/* MAP may be NULL, and so is the result where nothing is mapped. */
static inline const struct address_range *address_map_find(const struct address_map *map,
							   uint64_t address)
{
	for (const struct address_node *node = map ? map->root : NULL; node;) {
		if (address < node->range.start)
			node = node->below;
		else if (address >= node->range.end)
			node = node->above;
		else
			return &node->range;
	}
	return NULL;
}

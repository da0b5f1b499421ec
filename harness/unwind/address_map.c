/*
 * The functions on trees take over the references that they are given. If memory runs out they set
 * *STARVED and drop a part of the tree, which is then of no use.
 */
#include "harness/unwind/address_map.h"

#include <stdlib.h>

struct halves {
	struct address_node *below, *above;
};

static struct address_node *node_ref(struct address_node *node)
{
	if (node)
		refcount_take(&node->references);
	return node;
}

static void node_unref(struct address_node *node)
{
	if (!node || !refcount_drop(&node->references))
		return;
	node_unref(node->below);
	node_unref(node->above);
	unwind_module_unref(node->range.module);
	free(node);
}

/* For a node whose children have changed. */
static struct address_node *update(struct address_node *node)
{
	const struct unwind_file *file = node->range.module->file;

	node->target = node->below ? node->below->target : NULL;
	node->target = node->target ?: file ? file->target : NULL;
	node->target = node->target ?: node->above ? node->above->target : NULL;
	return node;
}

static struct address_node *node_create(struct address_range range, bool *starved)
{
	struct address_node *node = malloc(sizeof(*node));

	*starved |= !node;
	if (!node)
		return NULL;
	*node = (struct address_node){.range = range, .references = 1};
	unwind_module_ref(range.module);
	return update(node);
}

/* NODE, or a copy of it that nobody else can see. */
static struct address_node *unshare_node(struct address_node *node, bool *starved)
{
	if (!node || refcount_is_sole(&node->references))
		return node;
	struct address_node *copy = node_create(node->range, starved);

	if (copy) {
		copy->below = node_ref(node->below);
		copy->above = node_ref(node->above);
	}
	node_unref(node);
	return copy;
}

/* The finaliser of SplitMix64, so that addresses at even distances give a shallow tree. */
static uint64_t priority(const struct address_node *node)
{
	uint64_t hash = node->range.start;

	hash = (hash ^ hash >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	hash = (hash ^ hash >> 27) * UINT64_C(0x94d049bb133111eb);
	return hash ^ hash >> 31;
}

static struct address_node *join(struct address_node *below, struct address_node *above,
				 bool *starved)
{
	if (!below || !above)
		return below ?: above;
	const bool below_leads = priority(below) > priority(above);
	struct address_node *root = unshare_node(below_leads ? below : above, starved);

	if (!root)
		return below_leads ? above : below;
	if (below_leads)
		root->above = join(root->above, above, starved);
	else
		root->below = join(below, root->below, starved);
	return update(root);
}

/* A range that holds ADDRESS is cut in two. */
static struct halves split(struct address_node *tree, uint64_t address, bool *starved)
{
	struct address_node *root = unshare_node(tree, starved);

	if (!root)
		return (struct halves){0};
	if (address <= root->range.start) {
		const struct halves lower = split(root->below, address, starved);

		root->below = NULL;
		return (struct halves){lower.below, join(lower.above, update(root), starved)};
	}
	struct halves upper = split(root->above, address, starved);

	if (address < root->range.end) {
		const struct address_range rest = {address, root->range.end, root->range.module};

		root->range.end = address;
		upper.above = join(node_create(rest, starved), upper.above, starved);
	}
	root->above = upper.below;
	return (struct halves){update(root), upper.above};
}

struct address_map *address_map_copy(const struct address_map *map)
{
	struct address_map *copy = malloc(sizeof(*copy));

	if (copy)
		*copy = (struct address_map){.references = 1,
					     .root = map ? node_ref(map->root) : NULL};
	return copy;
}

void address_map_unref(struct address_map *map)
{
	if (!map || !refcount_drop(&map->references))
		return;
	node_unref(map->root);
	free(map);
}

void address_map_retire(struct address_map *map)
{
	if (map)
		atomic_store_explicit(&map->retired, true, memory_order_release);
	address_map_unref(map);
}

struct address_map *address_map_change(struct address_map *map, uint64_t start, uint64_t end,
				       struct fc_module *module)
{
	if (!map || !refcount_is_sole(&map->references)) {
		struct address_map *copy = address_map_copy(map);

		address_map_retire(map);
		map = copy;
	}
	if (!map)
		return NULL;
	bool starved = false;
	const struct halves at_start = split(map->root, start, &starved);
	const struct halves at_end = split(at_start.above, end, &starved);
	struct address_node *added =
		module ? node_create((struct address_range){start, end, module}, &starved) : NULL;

	node_unref(at_end.below);
	map->root = join(join(at_start.below, added, &starved), at_end.above, &starved);
	if (!starved)
		return map;
	address_map_unref(map);
	return NULL;
}

#include "generators/recorder/truth/suspended.h"

#include "generators/recorder/truth/crossings.h"
#include "generators/recorder/truth/saved.h"

enum {
	/* A stack may be an array in a frame of another, so the nearest need not be the one. */
	MAX_CANDIDATES = 16,
	/* Contexts that share a stack may all be left with the same sp. */
	MAX_RIVALS = 8,
};

struct suspended {
	uint64_t sp; /* the key: their innermost frames' */
	unsigned count;
	struct strand strands[MAX_RIVALS]; /* the oldest first */
};

static int compare_keys(const void *left, const void *right, UNUSED void *data)
{
	const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static void suspended_destroy(void *data)
{
	struct suspended *place = data;

	for (unsigned i = 0; i < place->count; i++)
		strand_deinit(&place->strands[i]);
	g_free(place);
}

static struct strand take_out(struct suspended *place, unsigned index)
{
	const struct strand strand = place->strands[index];

	memmove(place->strands + index, place->strands + index + 1,
		(--place->count - index) * sizeof(strand));
	return strand;
}

GTree *suspended_table_create(void)
{
	return g_tree_new_full(compare_keys, NULL, NULL, suspended_destroy);
}

static GTreeNode *node_at_or_below(GTree *table, uint64_t sp)
{
	GTreeNode *above = g_tree_upper_bound(table, &sp);

	return above ? g_tree_node_previous(above) : g_tree_node_last(table);
}

static void keep(GTree *table, struct strand strand)
{
	if (!strand.depth) {
		strand_deinit(&strand);
		return;
	}
	const uint64_t sp = frame_sp(strand_innermost(&strand));
	struct suspended *place = g_tree_lookup(table, &sp);

	if (!place) {
		place = g_new(struct suspended, 1);
		place->sp = sp;
		place->count = 0;
		g_tree_insert(table, place, place);
	}
	if (place->count == MAX_RIVALS) {
		struct strand oldest = take_out(place, 0);

		strand_deinit(&oldest);
	}
	for (unsigned i = 0; i < place->count; i++)
		place->strands[i].shares_stack = strand.shares_stack = true;
	place->strands[place->count++] = strand;
}

void suspended_exchange(struct shadow *shadow, struct strand next)
{
	struct shadow_context *context = shadow->context;
	struct strand *left = &shadow->strand;
	bool is_ours = true;

	g_mutex_lock(&context->lock);
	for (const struct shadow_frame *crossing;
	     (crossing = frame_crossing(strand_innermost(left)));) {
		/* Frames that were built just above those that were left have written over them. */
		const bool overlaps =
			frame_sp(crossing) - frame_sp(crossing->caller) < STACKS_APART;

		if (is_ours) {
			struct strand inner = strand_copy(strand_innermost(left), 0);

			inner.shares_stack = overlaps || left->shares_stack;
			keep(context->suspended, inner);
		}
		is_ours = crossings_close(context, crossing) && !overlaps;
		strand_pop_to(left, crossing->index);
		left->may_be_stale = true;
	}
	if (!is_ours)
		strand_pop_to(left, 0);
	keep(context->suspended, *left);
	g_mutex_unlock(&context->lock);
	shadow->strand = next;
	shadow->strand.may_be_stale = false;
	shadow->crossings = 0;
}

/* The depth at which the arrival goes on in the latest of PLACE's strands that the stack bears out.
 */
static size_t take_from(struct shadow *shadow, struct suspended *place, depth_finder *find,
			const void *arrival, struct strand *next)
{
	for (unsigned i = place->count; i-- > 0;) {
		const struct strand *strand = &place->strands[i];
		const size_t depth = find(strand, arrival);
		const enum rigour rigour = strand->shares_stack	  ? SAME_REGISTERS
					   : strand->may_be_stale ? ALL_FOUND
								  : NOTHING_CHANGED;

		if (depth != NOWHERE && saved_is_intact(shadow, strand, depth, rigour)) {
			*next = take_out(place, i);
			return depth;
		}
	}
	return NOWHERE;
}

size_t suspended_take(struct shadow *shadow, uint64_t sp, depth_finder *find, const void *arrival,
		      struct strand *next)
{
	struct shadow_context *context = shadow->context;
	size_t depth = NOWHERE;

	g_mutex_lock(&context->lock);
	GTreeNode *node = node_at_or_below(context->suspended, sp);

	for (int i = 0; node && i < MAX_CANDIDATES; i++, node = g_tree_node_previous(node)) {
		struct suspended *place = g_tree_node_key(node);

		depth = take_from(shadow, place, find, arrival, next);
		if (depth == NOWHERE)
			continue;
		if (!place->count)
			g_tree_remove(context->suspended, place);
		break;
	}
	g_mutex_unlock(&context->lock);
	return depth;
}

bool suspended_has(struct shadow_context *context, uint64_t sp)
{
	g_mutex_lock(&context->lock);
	const bool found = g_tree_lookup_node(context->suspended, &sp);

	g_mutex_unlock(&context->lock);
	return found;
}

#include "generators/recorder/truth/suspended.h"

#include "generators/recorder/truth/crossings.h"
#include "generators/recorder/truth/memory.h"

enum {
	/* A stack may be an array in a frame of another, so the nearest need not be the one. */
	MAX_CANDIDATES = 16,
	/* A link register is saved at one end of a frame, past the other saved registers. */
	SAVE_AREA = 512,
};

struct suspended {
	uint64_t sp; /* the key: its innermost frame's */
	struct strand strand;
};

static int compare_keys(const void *left, const void *right, UNUSED void *data)
{
	const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static void suspended_destroy(void *data)
{
	strand_deinit(&((struct suspended *)data)->strand);
	g_free(data);
}

GTree *suspended_table_create(void)
{
	return g_tree_new_full(compare_keys, NULL, suspended_destroy, NULL);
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
	struct suspended *kept = g_new(struct suspended, 1);

	*kept = (struct suspended){.sp = frame_sp(strand_innermost(&strand)), .strand = strand};
	g_tree_replace(table, kept, NULL);
}

void suspended_exchange(struct shadow *shadow, struct strand next)
{
	struct shadow_context *context = shadow->context;
	struct strand *left = &shadow->strand;
	bool is_ours = true;

	g_mutex_lock(&context->lock);
	for (const struct shadow_frame *crossing;
	     (crossing = frame_crossing(strand_innermost(left)));) {
		if (is_ours)
			keep(context->suspended, strand_copy(strand_innermost(left), 0));
		is_ours = crossings_close(context, crossing);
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

static size_t take_nearest(struct shadow_context *context, uint64_t sp, depth_finder *find,
			   const void *arrival, struct strand *next)
{
	size_t depth = NOWHERE;

	g_mutex_lock(&context->lock);
	GTreeNode *node = node_at_or_below(context->suspended, sp);

	for (int i = 0; node && i < MAX_CANDIDATES; i++, node = g_tree_node_previous(node)) {
		struct suspended *candidate = g_tree_node_key(node);

		depth = find(&candidate->strand, arrival);
		if (depth != NOWHERE) {
			*next = candidate->strand;
			g_tree_steal(context->suspended, candidate);
			g_free(candidate);
			break;
		}
	}
	g_mutex_unlock(&context->lock);
	return depth;
}

size_t suspended_take(struct shadow *shadow, uint64_t sp, depth_finder *find, const void *arrival,
		      struct strand *next)
{
	for (;;) {
		const size_t depth = take_nearest(shadow->context, sp, find, arrival, next);

		if (depth == NOWHERE || !next->may_be_stale ||
		    suspended_is_intact(shadow, next, depth))
			return depth;
		strand_deinit(next);
	}
}

bool suspended_has(struct shadow_context *context, uint64_t sp)
{
	g_mutex_lock(&context->lock);
	const bool found = g_tree_lookup_node(context->suspended, &sp);

	g_mutex_unlock(&context->lock);
	return found;
}

void suspended_forget_stack(struct shadow_context *context, uint64_t top)
{
	g_mutex_lock(&context->lock);
	GTreeNode *node = node_at_or_below(context->suspended, top);
	struct suspended *earlier = node ? g_tree_node_key(node) : NULL;

	if (earlier && strand_frame(&earlier->strand, 0)->stack.top == top)
		g_tree_remove(context->suspended, earlier);
	g_mutex_unlock(&context->lock);
}

static bool holds_return_address(struct memory *memory, uint64_t start, uint64_t end, uint64_t pc)
{
	const struct machine *machine = memory->shadow->context->machine;
	const struct arch *arch = machine->arch;
	uint8_t bytes[sizeof(uint64_t)];

	for (uint64_t at = start; at < end && memory_read(memory, at, bytes, arch->word_size);
	     at += arch->word_size) {
		const uint64_t word = load_uint(bytes, arch->word_size, arch->big_endian);

		if (arch_return_address(arch, word & ~machine->signature_mask) == pc)
			return true;
	}
	return false;
}

bool suspended_is_intact(struct shadow *shadow, const struct strand *strand, size_t depth)
{
	const unsigned pushed = shadow->context->machine->call_push;
	struct memory memory = {.shadow = shadow};

	for (size_t i = depth; i-- > 0;) {
		const struct shadow_frame *frame = strand_frame(strand, i);
		const uint64_t pc = frame_pc(frame), sp = frame_sp(frame);
		const uint64_t low = frame_sp(strand_frame(strand, i + 1));

		if (frame->recorded.interrupted || frame->recorded.conjecture == UNLIKELY)
			continue;
		if (pushed ? holds_return_address(&memory, sp - pushed, sp, pc)
			   : holds_return_address(&memory, low, MIN(sp, low + SAVE_AREA), pc) ||
				     holds_return_address(&memory, MAX(low, sp - SAVE_AREA),
							  sp + FIRST_FRAME_REACH, pc) ||
				     (i + 1 == depth && shadow_return_address(shadow, 0) == pc))
			continue;
		return false;
	}
	return true;
}

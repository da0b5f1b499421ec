#include "generators/recorder/truth/switches.h"

#include "generators/recorder/truth/memory.h"
#include "generators/recorder/truth/violations.h"

enum {
	/* Below any usable stack's size (MINSIGSTKSZ is 2048), so sp that moves less stays on one.
	 */
	STACKS_APART = 1024,
	/* On a stack whose end is unknown, a drop of over a guard page may have left it. */
	LARGE_FRAME = 4096,
	/* A stack may be an array in a frame of another, so the nearest need not be the one. */
	MAX_CANDIDATES = 16,
	/* Eight instructions: more than lie between swapcontext's call and the label that it saves.
	 */
	MAX_LABEL_DISTANCE = 32,
	/* A return address, and at most the two words that i386's setcontext pushes. */
	HARDLY_A_FRAME = 12,
};

static const size_t NOWHERE = SIZE_MAX;

struct suspended {
	uint64_t sp; /* the key */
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

GTree *switches_table_create(void)
{
	return g_tree_new_full(compare_keys, NULL, suspended_destroy, NULL);
}

static GTreeNode *node_at_or_below(GTree *table, uint64_t sp)
{
	GTreeNode *above = g_tree_upper_bound(table, &sp);

	return above ? g_tree_node_previous(above) : g_tree_node_last(table);
}

/* Makes NEXT the thread's strand. The caller holds the lock. */
static void exchange_strand(struct shadow *shadow, struct strand next)
{
	struct suspended *left = g_new(struct suspended, 1);

	left->strand = shadow->strand;
	shadow->strand = next;
	if (!left->strand.depth) {
		suspended_destroy(left);
		return;
	}
	left->sp = frame_sp(strand_innermost(&left->strand));
	g_tree_replace(shadow->context->suspended, left, NULL);
}

/* Where a transfer has led. */
struct arrival {
	const struct site *site;
	uint64_t sp;
	uint64_t link; /* as a return address; 0 where calls push that */
	bool installs_handler;
	uint64_t installation; /* the first sample of that, or NO_CALL */
	const struct insn *transfer;
};

/*
 * aarch64's swapcontext has no frame, calls setcontext, and is resumed at
 * a label past that call.
 */
static bool resumes_at_label(const struct strand *strand, const struct arrival *at)
{
	const struct shadow_frame *inner = strand_innermost(strand);

	return strand->depth > 1 && frame_sp(inner) == at->sp &&
	       frame_sp(strand_frame(strand, strand->depth - 2)) == at->sp &&
	       at->site->pc - frame_pc(inner) <= MAX_LABEL_DISTANCE;
}

/* The depth at which the arrival returns from a call that STRAND made. */
static size_t find_resumption(const struct strand *strand, const struct arrival *at)
{
	for (size_t i = strand->depth; i-- > 0;) {
		const struct shadow_frame *frame = strand_frame(strand, i);

		if (frame_sp(frame) == at->sp && frame_pc(frame) == at->site->pc &&
		    !frame->recorded.interrupted)
			return i;
	}
	return resumes_at_label(strand, at) ? strand->depth - 1 : NOWHERE;
}

static bool is_dropped_by(const struct shadow_frame *frame, uint64_t sp)
{
	return stack_holds(&frame->stack, sp) && frame_sp(frame) <= sp;
}

/* Whether a call has returned to this place before, into a frame of the size that DEPTH gives. */
static bool has_returned_here(const struct strand *strand, size_t depth, const struct arrival *at)
{
	return at->site->received_return &&
	       at->site->frame_size_at_return == strand_frame_size(strand, depth, at->sp);
}

/*
 * longjmp, or the jump to a landing pad: the frames at or below the new sp are gone, with those on
 * a signal stack inside them. Another context whose stack is an array in a live frame looks the
 * same by sp, so there must be more evidence.
 */
static size_t find_landing(const struct strand *strand, const struct arrival *at, bool is_running)
{
	size_t depth = strand->depth;

	while (depth && !is_dropped_by(strand_frame(strand, depth - 1), at->sp))
		depth--;
	if (!depth)
		return NOWHERE;
	while (depth && is_dropped_by(strand_frame(strand, depth - 1), at->sp))
		depth--;
	if (has_returned_here(strand, depth, at))
		return depth;
	/* setjmp may have had more arguments on the stack than the call that is being left. */
	if (depth && frame_sp(strand_frame(strand, depth - 1)) - at->sp <= MOST_ARGUMENT_BYTES &&
	    has_returned_here(strand, depth - 1, at))
		return depth - 1;
	return is_running && (at->installs_handler ||
			      frame_sp(strand_frame(strand, depth)) == at->sp)
		       ? depth
		       : NOWHERE;
}

static void land(struct shadow *shadow, size_t depth, uint64_t first_switching)
{
	if (!shadow->lost)
		shadow_amend(shadow, first_switching, TRUTH_SWITCHING);
	strand_pop_to(&shadow->strand, depth);
	shadow->settled = shadow->next_sample;
	shadow->lost = false;
}

static bool resume_suspended(struct shadow *shadow, const struct arrival *at, bool exactly)
{
	GTree *table = shadow->context->suspended;
	size_t depth = NOWHERE;

	g_mutex_lock(&shadow->context->lock);
	GTreeNode *node = node_at_or_below(table, at->sp);

	for (int i = 0; node && i < MAX_CANDIDATES; i++, node = g_tree_node_previous(node)) {
		struct suspended *candidate = g_tree_node_key(node);
		const struct strand strand = candidate->strand;

		depth = exactly ? find_resumption(&strand, at) : find_landing(&strand, at, false);
		if (depth != NOWHERE) {
			g_tree_steal(table, candidate);
			g_free(candidate);
			exchange_strand(shadow, strand);
			break;
		}
	}
	g_mutex_unlock(&shadow->context->lock);
	if (depth != NOWHERE)
		land(shadow, depth, shadow->settled);
	return depth != NOWHERE;
}

/*
 * setcontext and swapcontext set the signal mask and then jump, with no call in between. Only what
 * they enter is known to start as a function does; other runtimes have conventions of their own.
 */
static bool is_new_context(const struct shadow *shadow, const struct insn *transfer,
			   const struct arrival *at)
{
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);
	const uint64_t moved =
		MAX(at->sp, shadow->clues.last_sp) - MIN(at->sp, shadow->clues.last_sp);

	if (shadow->lost || shadow->clues.called_since_syscall || moved < STACKS_APART ||
	    at->site->follows_call)
		return false;
	if (transfer->kind == INSN_RETURN)
		return true;
	/* It may yet be a switch statement after alloca, which needs a frame and keeps the link. */
	if (shadow->context->machine->call_push)
		return frame && frame_sp(frame) - shadow->clues.last_sp <= HARDLY_A_FRAME;
	return at->link != shadow->clues.last_return_pc && (!frame || at->link != frame_pc(frame));
}

static void enter_new_context(struct shadow *shadow, const struct arrival *at)
{
	struct shadow_context *context = shadow->context;
	const uint64_t caller_pc = shadow_return_address(shadow, at->sp);
	struct strand fresh;

	strand_init(&fresh, memory_stack_at(context, at->sp, FIRST_FRAME_REACH));
	fresh.stack.shares_mapping = true;
	g_mutex_lock(&context->lock);
	GTreeNode *node = node_at_or_below(context->suspended, fresh.stack.top);
	struct suspended *earlier = node ? g_tree_node_key(node) : NULL;

	/* The context that had this stack before can never be resumed. */
	if (earlier && strand_frame(&earlier->strand, 0)->stack.top == fresh.stack.top)
		g_tree_remove(context->suspended, earlier);
	exchange_strand(shadow, fresh);
	g_mutex_unlock(&context->lock);
	land(shadow, 0, shadow->settled);
	/* Some targets enter the context's function itself, others a routine that calls it. */
	if (caller_pc == at->site->pc || caller_pc < GUEST_PAGE_SIZE ||
	    !memory_is_readable(context, caller_pc))
		return;
	shadow_push_caller(shadow, caller_pc, at->sp + context->machine->call_push, at->site->pc);
	g_mutex_lock(&context->lock);
	codemap_cover(&context->codemap, caller_pc);
	g_mutex_unlock(&context->lock);
}

/* Whether it can be a tail call, a PLT stub or a switch, with sp lowered by up to MOST_DROP. */
static bool keeps_frame(const struct shadow *shadow, const struct insn *transfer,
			const struct site *to, uint64_t sp, uint64_t most_drop)
{
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);

	if (shadow->lost)
		return false;
	/* A return that leaves the frame in place is a jump: a switch, or i386's lazy binding. */
	if (transfer->kind == INSN_RETURN &&
	    (!frame || sp >= frame_sp(frame) || to->pc == frame_pc(frame)))
		return false;
	if (sp < shadow->clues.last_sp && shadow->clues.last_sp - sp > most_drop)
		return false;
	if (!frame)
		return sp <= shadow->clues.last_sp + STACKS_APART ||
		       stack_holds(&shadow->strand.stack, sp);
	/* A function that has made a call has a frame, so this is not the one that was called. */
	if (to->received_return && sp == frame_sp(frame))
		return false;
	return stack_holds(&shadow->strand.stack, sp) &&
	       sp + shadow->context->machine->call_push <= frame_sp(frame);
}

/*
 * libgcc installs a handler by overwriting the registers that its entry point saved, in a call that
 * only the empty _Unwind_DebugHook follows. From that call on, CFI describes the handler's frame.
 */
static uint64_t start_of_installation(const struct shadow *shadow)
{
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);

	return frame && shadow->clues.last_callee_was_empty ? frame->latest_calls[1] : NO_CALL;
}

/* Each of these follows the arrival and returns true, if that is of its kind. */

static bool resumes_context(struct shadow *shadow, const struct arrival *at)
{
	return resume_suspended(shadow, at, true);
}

static bool starts_context(struct shadow *shadow, const struct arrival *at)
{
	const bool starts = is_new_context(shadow, at->transfer, at);

	if (starts)
		enter_new_context(shadow, at);
	return starts;
}

static bool lands_in_live_frame(struct shadow *shadow, const struct arrival *at)
{
	const size_t depth = shadow->lost ? find_resumption(&shadow->strand, at)
					  : find_landing(&shadow->strand, at, true);

	if (depth != NOWHERE && at->installs_handler && !shadow->lost)
		violations_excuse_landing(shadow, depth);
	if (depth != NOWHERE)
		land(shadow, depth, MIN(at->installation, shadow->settled));
	return depth != NOWHERE;
}

static bool lands_in_other_context(struct shadow *shadow, const struct arrival *at)
{
	return at->site->received_return && resume_suspended(shadow, at, false);
}

static bool jumps_in_large_frame(struct shadow *shadow, const struct arrival *at)
{
	return keeps_frame(shadow, at->transfer, at->site, at->sp,
			   shadow->strand.stack.shares_mapping ? LARGE_FRAME : UINT64_MAX);
}

/* Those with the strongest evidence first. */
static bool (*const recognisers[])(struct shadow *shadow, const struct arrival *at) = {
	resumes_context,	starts_context,	      lands_in_live_frame,
	lands_in_other_context, jumps_in_large_frame,
};

void switches_follow(struct shadow *shadow, const struct insn *transfer, const struct site *to,
		     uint64_t sp)
{
	if (keeps_frame(shadow, transfer, to, sp, STACKS_APART))
		return;
	const uint64_t installation = start_of_installation(shadow);
	const struct arrival at = {
		.site = to,
		.sp = sp,
		.link = shadow->context->machine->call_push ? 0 : shadow_return_address(shadow, sp),
		.installs_handler = installation != NO_CALL,
		.installation = installation,
		.transfer = transfer};

	for (size_t i = 0; i < ARRAY_LEN(recognisers); i++) {
		if (recognisers[i](shadow, &at))
			return;
	}
	shadow_lose_truth(shadow);
}

/*
 * A context that was saved goes on inside the routine that saved it, and that routine's return is
 * then followed as any other switch is. Only one from makecontext starts here and now.
 */
void switches_follow_kernel(struct shadow *shadow, const struct site *to, uint64_t sp)
{
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);

	if (shadow->lost || to->follows_syscall || (frame && frame_sp(frame) == sp))
		return;
	g_mutex_lock(&shadow->context->lock);
	const bool was_suspended = g_tree_lookup_node(shadow->context->suspended, &sp);

	g_mutex_unlock(&shadow->context->lock);
	if (was_suspended)
		return;
	enter_new_context(shadow, &(struct arrival){to, sp});
	shadow->clues.last_sp = sp;
}

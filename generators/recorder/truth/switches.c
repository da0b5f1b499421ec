#include "generators/recorder/truth/switches.h"

#include "generators/recorder/truth/abandoned.h"
#include "generators/recorder/truth/crossings.h"
#include "generators/recorder/truth/guesses.h"
#include "generators/recorder/truth/memory.h"
#include "generators/recorder/truth/overwrites.h"
#include "generators/recorder/truth/suspended.h"
#include "generators/recorder/truth/violations.h"

enum {
	/* On a stack whose end is unknown, a drop of over a guard page may have left it. */
	LARGE_FRAME = 4096,
	/* Eight instructions: more than lie between swapcontext's call and the label that it saves.
	 */
	MAX_LABEL_DISTANCE = 32,
	/* In every target's ucontext_t, the pc and sp are closer than this to the signal mask. */
	UCONTEXT_REACH = 1024,
	/* An exception may travel in two preserved registers, as on s390x. */
	EXCEPTION_REGISTERS = 2,
};

/* Where a transfer has led. */
struct arrival {
	struct shadow *shadow;
	const struct block *from; /* NULL if the kernel made it */
	struct site *site;
	uint64_t sp;
};

static uint64_t distance(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b);
}

/* The frames outside this depth are on the far side of a crossing, and may have gone on elsewhere.
 */
static size_t floor_of(const struct strand *strand)
{
	const struct shadow_frame *crossing = frame_crossing(strand_innermost(strand));

	return crossing ? crossing->index : 0;
}

/* The depth at which the arrival returns from a call that STRAND made. */
static size_t find_return(const struct strand *strand, const struct arrival *at)
{
	for (size_t i = strand->depth, floor = floor_of(strand); i > floor;) {
		struct shadow_frame *frame = strand_frame(strand, --i);

		if (frame_sp(frame) == at->sp && frame_pc(frame) == at->site->pc &&
		    !frame->recorded.interrupted)
			return i;
		/* sp only rises from here on, up to a signal that came on another stack. */
		if (frame_sp(frame) > at->sp && !frame->recorded.interrupted)
			i = frame->boundary ? frame->boundary->index + 1 : 0;
	}
	return NOWHERE;
}

/* aarch64's swapcontext has no frame, calls setcontext, and is resumed at a label past that call.
 */
static bool resumes_at_label(const struct strand *strand, const struct arrival *at)
{
	const struct shadow_frame *inner = strand_innermost(strand);

	return inner->caller && frame_sp(inner) == at->sp && frame_sp(inner->caller) == at->sp &&
	       at->site->pc - frame_pc(inner) <= MAX_LABEL_DISTANCE;
}

static size_t find_resumption(const struct strand *strand, const void *arrival)
{
	const size_t depth = find_return(strand, arrival);

	return depth == NOWHERE && resumes_at_label(strand, arrival) ? strand->depth - 1 : depth;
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

/* How many preserved registers are not as they were at the call that made FRAME. */
static int count_changed(struct shadow *shadow, const struct shadow_frame *frame)
{
	struct regs now = {0};
	int count = 0;

	shadow->guest->read_regs(shadow->guest, shadow->context->preserved, &now);
	regset_each (index, now.known)
		count += now.value[index] != frame->recorded.regs.value[index];
	return count;
}

/* What shows that an arrival is in the function at some depth, weakest first. */
enum evidence {
	NO_EVIDENCE,
	SP_IS_NEAR,	 /* it is a little above where it was at that function's call */
	SP_IS_SAME,	 /* it is just there */
	REGISTERS_MATCH, /* and the preserved registers are as at that call: a landing pad */
	RETURNED_HERE,	 /* setjmp has returned to this place, in such a frame */
};

struct landing {
	size_t depth;
	enum evidence evidence;
};

/*
 * longjmp, or the jump to a handler: the frames at or below the new sp are gone, with those on a
 * signal stack inside them. Another context whose stack is an array in a live frame looks the
 * same by sp, but is further from where sp was.
 */
static struct landing find_landing(const struct strand *strand, const struct arrival *at)
{
	const size_t floor = floor_of(strand);
	size_t depth = strand->depth;

	if (find_return(strand, at) != NOWHERE) {
		depth = find_return(strand, at);
		return (struct landing){depth, has_returned_here(strand, depth, at) ? RETURNED_HERE
										    : SP_IS_SAME};
	}
	while (depth > floor && !is_dropped_by(strand_frame(strand, depth - 1), at->sp))
		depth--;
	if (depth == floor)
		return (struct landing){NOWHERE, NO_EVIDENCE};
	while (depth > floor && is_dropped_by(strand_frame(strand, depth - 1), at->sp))
		depth--;
	if (has_returned_here(strand, depth, at))
		return (struct landing){depth, RETURNED_HERE};
	/* setjmp may have had more arguments on the stack than the call that is being left. */
	if (depth > floor &&
	    frame_sp(strand_frame(strand, depth - 1)) - at->sp <= MOST_ARGUMENT_BYTES &&
	    has_returned_here(strand, depth - 1, at))
		return (struct landing){depth - 1, RETURNED_HERE};
	const struct shadow_frame *left = strand_frame(strand, depth);
	const uint64_t rise = at->sp - frame_sp(left);

	if (rise >= STACKS_APART || (rise && left->crosses))
		return (struct landing){NOWHERE, NO_EVIDENCE};
	if (count_changed(at->shadow, left) <= (rise ? 0 : EXCEPTION_REGISTERS))
		return (struct landing){depth, REGISTERS_MATCH};
	return (struct landing){depth, rise ? SP_IS_NEAR : SP_IS_SAME};
}

static size_t find_sure_landing(const struct strand *strand, const void *arrival)
{
	const struct landing landing = find_landing(strand, arrival);

	return landing.evidence >= REGISTERS_MATCH ? landing.depth : NOWHERE;
}

/*
 * Before the thread's strand changes. FIRST is the first sample at which the stack was uncertain,
 * unless that is the whole of the running function.
 */
static void mark_switch(struct shadow *shadow, uint64_t first, bool from_entry)
{
	abandoned_note_switch(shadow, from_entry);
	if (from_entry)
		first = MIN(first, strand_innermost(&shadow->strand)->entered_at);
	shadow_amend(shadow, first, TRUTH_SWITCHING);
}

static void drop_frames(struct shadow *shadow, size_t depth)
{
	abandoned_note_dropped(shadow, depth);
	while (shadow->crossings && shadow->strand.depth > depth)
		shadow_pop(shadow, CONJECTURE_OPEN);
	strand_pop_to(&shadow->strand, depth);
}

static void resume(struct shadow *shadow, struct strand next, size_t depth)
{
	mark_switch(shadow, shadow->settled, false);
	suspended_exchange(shadow, next);
	drop_frames(shadow, depth);
}

static bool resume_suspended(const struct arrival *at, depth_finder *find)
{
	struct strand next;
	const size_t depth = suspended_take(at->shadow, at->sp, find, at, &next);

	if (depth == NOWHERE)
		return false;
	const struct shadow_frame *frame = strand_frame(&next, depth);
	/* aarch64's swapcontext calls setcontext by jumping, and is resumed at that return address.
	 */
	const bool confirms_guess = frame->jump && frame_pc(frame) == at->site->pc;

	resume(at->shadow, next, depth + confirms_guess);
	if (confirms_guess)
		shadow_pop(at->shadow, CONJECTURE_CONFIRMED);
	return true;
}

/* Returns to the innermost frame of COPY, if the stack bears the others out. It takes COPY. */
static bool resume_copy(struct shadow *shadow, struct strand copy)
{
	if (!suspended_is_intact(shadow, &copy, copy.depth - 1)) {
		strand_deinit(&copy);
		return false;
	}
	resume(shadow, copy, copy.depth - 1);
	return true;
}

/*
 * setcontext and swapcontext take the signal mask from the ucontext_t that they take the pc and sp
 * from. Only what they enter is known to start as a function does.
 */
static bool comes_from_ucontext(const struct arrival *at)
{
	const struct arch *arch = at->shadow->context->machine->arch;
	const uint64_t mask = at->shadow->clues.signal_mask;
	struct memory memory = {.shadow = at->shadow};
	bool has_pc = false, has_sp = false;
	uint8_t bytes[sizeof(uint64_t)];

	at->shadow->clues.signal_mask = 0;
	if (mask < GUEST_PAGE_SIZE || !memory_is_readable(at->shadow->context, mask))
		return false;
	for (uint64_t i = 0; i < 2 * (uint64_t)UCONTEXT_REACH; i += arch->word_size) {
		if (!memory_read(&memory, mask - UCONTEXT_REACH + i, bytes, arch->word_size))
			continue;
		const uint64_t word = load_uint(bytes, arch->word_size, arch->big_endian);

		has_pc |= (word & ~(uint64_t)arch->mode_bits) == at->site->pc;
		has_sp |= word == at->sp;
	}
	return has_pc && has_sp;
}

static void enter_new_context(const struct arrival *at)
{
	struct shadow *shadow = at->shadow;
	struct shadow_context *context = shadow->context;
	const uint64_t caller_pc = shadow_return_address(shadow, at->sp);
	struct strand fresh;

	strand_init(&fresh, memory_stack_at(context, at->sp, FIRST_FRAME_REACH));
	fresh.stack.shares_mapping = true;
	suspended_forget_stack(context, fresh.stack.top);
	resume(shadow, fresh, 0);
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
static bool keeps_frame(const struct arrival *at, uint64_t most_drop)
{
	const struct shadow *shadow = at->shadow;
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);
	const uint64_t sp = at->sp;

	/* A return that leaves the frame in place is a jump: a switch, or i386's lazy binding. */
	if (at->from->last.kind == INSN_RETURN &&
	    (!frame || sp >= frame_sp(frame) || at->site->pc == frame_pc(frame)))
		return false;
	if (sp < shadow->clues.last_sp && shadow->clues.last_sp - sp > most_drop)
		return false;
	if (!frame && shadow->strand.partial)
		return sp <= shadow->clues.last_sp + STACKS_APART && !at->site->follows_call;
	if (!frame)
		return sp <= shadow->clues.last_sp + STACKS_APART ||
		       stack_holds(&shadow->strand.stack, sp);
	/* A function that has made a call has a frame, so this is not the one that was called. */
	if (at->site->received_return && sp == frame_sp(frame))
		return false;
	return stack_holds(&shadow->strand.stack, sp) &&
	       sp + shadow->context->machine->call_push <= frame_sp(frame);
}

/* Each of these follows the arrival and returns true, if that is of its kind. */

static bool lands_in_live_frame(const struct arrival *at)
{
	struct shadow *shadow = at->shadow;
	struct strand *strand = &shadow->strand;
	const struct landing landing = find_landing(strand, at);
	uint64_t first = shadow->settled;

	if (landing.evidence == NO_EVIDENCE)
		return false;
	if (landing.evidence == REGISTERS_MATCH || landing.evidence == SP_IS_SAME) {
		const struct shadow_frame *left = strand_frame(strand, landing.depth);

		/*
		 * To enter its own caller, a runtime changes only the return address, and does that
		 * last. An earlier write to it is a tracer's or an overflow, which `audit` must
		 * see.
		 */
		if (left != strand_innermost(strand))
			first = MIN(first, overwrites_first_sample(shadow, left));
		violations_excuse_landing(shadow, landing.depth);
	}
	/* longjmp's CFI may describe the destination from its first instruction on. */
	mark_switch(shadow, first,
		    landing.evidence == RETURNED_HERE &&
			    frame_sp(strand_innermost(strand)) - shadow->clues.last_sp <=
				    MOST_ARGUMENT_BYTES);
	drop_frames(shadow, landing.depth);
	if (landing.evidence != SP_IS_NEAR)
		return true;
	shadow_drop_unlikely(shadow);
	if (strand->depth)
		strand_innermost(strand)->recorded.conjecture = CONJECTURED;
	else
		strand->partial = true;
	return true;
}

static bool returns_past_frames(const struct arrival *at)
{
	return find_return(&at->shadow->strand, at) != NOWHERE && lands_in_live_frame(at);
}

static bool resumes_context(const struct arrival *at)
{
	struct shadow_context *context = at->shadow->context;
	struct strand left_behind;

	g_mutex_lock(&context->lock);
	const bool was_left = crossings_take_over(context, at->site->pc, at->sp, &left_behind);

	g_mutex_unlock(&context->lock);
	return (was_left && resume_copy(at->shadow, left_behind)) ||
	       resume_suspended(at, find_resumption);
}

/* The callee has taken arguments off the stack, or left results there. */
static bool returns_with_other_sp(const struct arrival *at)
{
	const struct shadow_frame *frame = strand_innermost(&at->shadow->strand);

	if (!frame || frame->recorded.interrupted || frame_pc(frame) != at->site->pc ||
	    distance(at->sp, frame_sp(frame)) >= STACKS_APART)
		return false;
	shadow_return(at->shadow, at->from, at->site, at->sp);
	return true;
}

static bool starts_ucontext(const struct arrival *at)
{
	if (distance(at->sp, at->shadow->clues.last_sp) < STACKS_APART || at->site->follows_call ||
	    !comes_from_ucontext(at))
		return false;
	enter_new_context(at);
	return true;
}

/* A tail call with fewer arguments on the stack, in a convention where the callee removes them. */
static bool jumps_with_sp_raised(const struct arrival *at)
{
	struct shadow_frame *frame = strand_innermost(&at->shadow->strand);

	if (!frame || at->from->last.kind != INSN_JUMP || at->site->follows_call ||
	    at->sp + at->shadow->context->machine->call_push - frame_sp(frame) - 1 >=
		    MOST_ARGUMENT_BYTES ||
	    shadow_return_address(at->shadow, at->sp) != frame_pc(frame) ||
	    count_changed(at->shadow, frame))
		return false;
	frame->recorded.conjecture = CONJECTURED;
	return true;
}

static bool calls_by_jumping(const struct arrival *at)
{
	return !at->site->follows_call &&
	       guesses_try(at->shadow, at->from, at->site->pc, at->sp, GUESS_NEXT);
}

static bool lands_in_other_context(const struct arrival *at)
{
	return at->site->received_return && resume_suspended(at, find_sure_landing);
}

static bool jumps_in_large_frame(const struct arrival *at)
{
	const struct strand *strand = &at->shadow->strand;

	return !strand->partial &&
	       keeps_frame(at, strand->stack.shares_mapping ? LARGE_FRAME : UINT64_MAX);
}

static bool resume_moved(const struct arrival *at, struct shadow_frame *frame)
{
	if (frame_pc(frame) != at->site->pc || frame_boundary(frame) != frame_crossing(frame))
		return false;
	struct strand moved = strand_copy(frame, at->sp - frame_sp(frame));

	moved.stack = memory_stack_at(at->shadow->context, frame_sp(strand_frame(&moved, 0)),
				      FIRST_FRAME_REACH);
	moved.stack.shares_mapping = true;
	for (size_t i = 0; i < moved.depth; i++)
		strand_frame(&moved, i)->stack = moved.stack;
	at->shadow->strand.may_be_stale = true;
	return resume_copy(at->shadow, moved);
}

/* Go copies a stack that has become too small, and returns to the same place in the copy. */
static bool returns_to_moved_stack(const struct arrival *at)
{
	struct shadow_frame *innermost = strand_innermost(&at->shadow->strand);
	const struct shadow_frame *crossing = frame_crossing(innermost);

	return (innermost && resume_moved(at, innermost)) ||
	       (crossing && resume_moved(at, crossing->caller));
}

/* Those with the strongest evidence first. */
static bool (*const recognisers[])(const struct arrival *at) = {
	returns_past_frames,  resumes_context,	      returns_with_other_sp, starts_ucontext,
	jumps_with_sp_raised, calls_by_jumping,	      lands_in_live_frame,   lands_in_other_context,
	jumps_in_large_frame, returns_to_moved_stack,
};

/* Whatever is called from here on is still known. */
static void arrive_in_unknown_frame(const struct arrival *at)
{
	struct shadow *shadow = at->shadow;
	const bool had_crossed = shadow->crossings;
	const bool is_other_stack = distance(at->sp, shadow->clues.last_sp) >= STACKS_APART;

	if (is_other_stack)
		mark_switch(shadow, shadow->settled, false);
	shadow_lose_truth(shadow);
	/* The frames beyond a crossing are among the suspended now. */
	if (had_crossed &&
	    (resume_suspended(at, find_resumption) || resume_suspended(at, find_sure_landing)))
		return;
	if (is_other_stack && !at->site->follows_call)
		guesses_try(shadow, at->from, at->site->pc, at->sp, GUESS_FIRST);
}

void switches_follow(struct shadow *shadow, const struct block *from, struct site *to, uint64_t sp)
{
	const struct arrival at = {.shadow = shadow, .from = from, .site = to, .sp = sp};

	if (!keeps_frame(&at, STACKS_APART))
		shadow_drop_unlikely(shadow);
	if (keeps_frame(&at, STACKS_APART)) {
		guesses_try(shadow, from, to->pc, sp, GUESS_ANYWHERE);
		return;
	}
	for (size_t i = 0; i < ARRAY_LEN(recognisers); i++) {
		if (recognisers[i](&at))
			return;
	}
	arrive_in_unknown_frame(&at);
}

/*
 * A context that was saved goes on inside the routine that saved it, and that routine's return is
 * then followed as any other switch is. Only one from makecontext starts here and now.
 */
void switches_follow_kernel(struct shadow *shadow, struct site *to, uint64_t sp)
{
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);

	if (to->follows_syscall || (frame && frame_sp(frame) == sp) ||
	    suspended_has(shadow->context, sp))
		return;
	enter_new_context(&(struct arrival){.shadow = shadow, .site = to, .sp = sp});
	shadow->clues.last_sp = sp;
}

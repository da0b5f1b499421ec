#include "generators/recorder/truth/switches.h"

#include "generators/recorder/truth/arrivals.h"
#include "generators/recorder/truth/crossings.h"
#include "generators/recorder/truth/guesses.h"
#include "generators/recorder/truth/memory.h"
#include "generators/recorder/truth/saved.h"
#include "generators/recorder/truth/suspended.h"
#include "generators/recorder/truth/violations.h"

enum {
	/* In every target's ucontext_t, the pc and sp are closer than this to the signal mask. */
	UCONTEXT_REACH = 1024,
};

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
	arrivals_resume(at, fresh, 0, false);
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

/*
 * A jump to where a call has returned may restore a deeper stack, if the frame had another size
 * then, or has lost its return address.
 */
static bool may_restore_stack(const struct arrival *at)
{
	const struct strand *strand = &at->shadow->strand;

	return at->site->received_return &&
	       (at->site->frame_size_at_return !=
			strand_frame_size(strand, strand->depth, at->sp) ||
		!saved_keeps_own_address(at->shadow));
}

/* The innermost frame is kept, but counts only if the jump turns out to have stayed in it. */
static void conjecture_if_restored(const struct arrival *at)
{
	struct shadow_frame *frame = strand_innermost(&at->shadow->strand);

	if (!frame || frame->recorded.interrupted || !may_restore_stack(at))
		return;
	frame_conjecture(frame);
	frame->landed_at = MIN(frame->landed_at, at->shadow->settled);
}

/* A jump that keeps the innermost frame: within its function, or a tail call. */
static void stay_in_frame(const struct arrival *at)
{
	struct shadow *shadow = at->shadow;
	const struct machine *machine = shadow->context->machine;

	conjecture_if_restored(at);
	if (at->from->last.kind == INSN_RETURN)
		guesses_note_stray_return(shadow, at->from, at->site, at->sp);
	else if (at->site->follows_call || at->site->received_return)
		guesses_note_jump_past_call(shadow);
	const bool is_call = guesses_try(shadow, at->from, at->site, at->sp, GUESS_ANYWHERE);
	struct shadow_frame *frame = strand_innermost(&shadow->strand);

	if (is_call && frame->recorded.conjecture != UNLIKELY)
		return;
	if (is_call)
		frame = frame->caller;
	/* With a link register, a function that has no frame has the same sp as its caller. */
	if (!frame || at->sp != frame_sp(frame) || machine->arch->has_register_windows ||
	    frame->callee_moves_sp || frame->recorded.interrupted)
		return;
	/* The link register was a scratch one, as GCC has it on s390x, and this is a jump table. */
	if (guesses_is_implausible(shadow, frame) && !at->site->received_return &&
	    address_distance(at->site->pc, at->from->last_pc) < GUEST_PAGE_SIZE &&
	    shadow_return_address(shadow, at->sp) != frame_pc(frame))
		return;
	frame->unsure_since = MIN(frame->unsure_since, shadow->next_sample);
	if (!is_call &&
	    (shadow_return_address(shadow, at->sp) & ~machine->signature_mask) != frame_pc(frame) &&
	    frame->recorded.conjecture != UNLIKELY)
		guesses_suspect_left(shadow, frame);
}

static void arrive_on_replaced_stack(const struct arrival *at, uint64_t first);

/* Each of these follows the arrival and returns true, if that is of its kind. */

static bool returns_past_frames(const struct arrival *at)
{
	return landings_find_return(&at->shadow->strand, at) != NOWHERE && arrivals_land(at);
}

static bool resumes_context(const struct arrival *at)
{
	struct shadow_context *context = at->shadow->context;
	struct strand left_behind;

	g_mutex_lock(&context->lock);
	const bool was_left = crossings_take_over(context, at->site->pc, at->sp, &left_behind);

	g_mutex_unlock(&context->lock);
	return (was_left && arrivals_resume_copy(at, left_behind)) || arrivals_resume_suspended(at);
}

/* The callee has taken arguments off the stack, or left results there. */
static bool returns_with_other_sp(const struct arrival *at)
{
	const struct shadow_frame *frame = strand_innermost(&at->shadow->strand);

	if (!frame || frame->recorded.interrupted || frame_pc(frame) != at->site->pc ||
	    (frame->caller && frame->caller->recorded.interrupted) ||
	    address_distance(at->sp, frame_sp(frame)) >= STACKS_APART)
		return false;
	if (at->from->last_site->swaps_stacks) {
		arrive_on_replaced_stack(at, frame->entered_at);
		return true;
	}
	arrivals_conjecture_unseen(at->shadow);
	shadow_return(at->shadow, at->from, at->site, at->sp);
	return true;
}

static bool starts_ucontext(const struct arrival *at)
{
	if (at->site->follows_call || !comes_from_ucontext(at))
		return false;
	enter_new_context(at);
	return true;
}

/* A tail call with fewer arguments on the stack, in a convention where the callee removes them. */
static bool jumps_with_sp_raised(const struct arrival *at)
{
	struct shadow_frame *frame = strand_innermost(&at->shadow->strand);
	const uint64_t sp = at->sp + at->shadow->context->machine->call_push;

	if (!frame || at->from->last.kind != INSN_JUMP || at->site->follows_call ||
	    sp <= frame_sp(frame) || sp - frame_sp(frame) > MOST_ARGUMENT_BYTES ||
	    shadow_return_address(at->shadow, at->sp) != frame_pc(frame) ||
	    violations_count(at->shadow, frame))
		return false;
	frame_conjecture(frame);
	return true;
}

static bool calls_by_jumping(const struct arrival *at)
{
	return !at->site->follows_call &&
	       guesses_try(at->shadow, at->from, at->site, at->sp, GUESS_NEXT);
}

static bool lands_in_other_context(const struct arrival *at)
{
	return at->site->received_return && arrivals_land_in_suspended(at);
}

static bool jumps_in_large_frame(const struct arrival *at)
{
	const struct strand *strand = &at->shadow->strand;

	if (strand->partial ||
	    !keeps_frame(at, strand->stack.shares_mapping ? LARGE_FRAME : UINT64_MAX))
		return false;
	stay_in_frame(at);
	return true;
}

static bool resume_moved(const struct arrival *at, struct shadow_frame *frame)
{
	if (frame_pc(frame) != at->site->pc ||
	    address_distance(at->sp, frame_sp(frame)) < STACKS_APART ||
	    frame_boundary(frame) != frame_crossing(frame))
		return false;
	struct strand moved = strand_copy(frame, at->sp - frame_sp(frame));

	moved.stack = memory_stack_at(at->shadow->context, frame_sp(strand_frame(&moved, 0)),
				      FIRST_FRAME_REACH);
	moved.stack.shares_mapping = true;
	for (size_t i = 0; i < moved.depth; i++)
		strand_frame(&moved, i)->stack = moved.stack;
	at->shadow->strand.may_be_stale = true;
	return arrivals_resume_copy(at, moved);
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
	jumps_with_sp_raised, calls_by_jumping,	      arrivals_land,	     lands_in_other_context,
	jumps_in_large_frame, returns_to_moved_stack,
};

/* Whatever is called from here on is still known. */
static void arrive_in_unknown_frame(const struct arrival *at, bool may_be_suspended)
{
	struct shadow *shadow = at->shadow;
	const bool is_other_stack = address_distance(at->sp, shadow->clues.last_sp) >= STACKS_APART;

	if (is_other_stack)
		arrivals_mark_departure(at);
	shadow_lose_truth(shadow);
	if (may_be_suspended && (arrivals_resume_suspended(at) || arrivals_land_in_suspended(at)))
		return;
	if (is_other_stack && !at->site->follows_call)
		guesses_try(shadow, at->from, at->site, at->sp, GUESS_FIRST);
}

/* The stack no longer holds the thread's frames, and may not have from sample FIRST on. */
static void arrive_on_replaced_stack(const struct arrival *at, uint64_t first)
{
	struct shadow *shadow = at->shadow;

	/* A runtime that moves a stack may wipe the old one. */
	if (returns_to_moved_stack(at))
		return;
	shadow->strand.shares_stack = true;
	arrivals_note_swapper(at);
	arrivals_mark_switch(shadow, MIN(first, shadow->settled), false);
	shadow->intact_until = shadow->next_sample;
	if (!starts_ucontext(at))
		arrive_in_unknown_frame(at, true);
}

static bool follows_replacement(const struct arrival *at)
{
	g_mutex_lock(&at->shadow->context->lock);
	const uint64_t since = saved_overwritten_since(at->shadow);

	g_mutex_unlock(&at->shadow->context->lock);
	if (since != NEVER)
		arrive_on_replaced_stack(at, since);
	return since != NEVER;
}

/* A routine that swaps stacks leaves for another context, however near that one's sp is. */
static bool is_end_of_switch(const struct arrival *at)
{
	const struct shadow_frame *frame = strand_innermost(&at->shadow->strand);

	return frame &&
	       (at->from->last_site->has_resumed ||
		(frame->is_noted && (at->site->follows_call || at->site->received_return)));
}

void switches_follow(struct shadow *shadow, const struct block *from, struct site *to, uint64_t sp)
{
	const struct arrival at = {.shadow = shadow, .from = from, .site = to, .sp = sp};

	if (!keeps_frame(&at, STACKS_APART))
		guesses_drop_passed(shadow, to->pc, sp);
	const bool stays = keeps_frame(&at, STACKS_APART);

	if ((!stays || from->last.kind == INSN_RETURN || may_restore_stack(&at)) &&
	    follows_replacement(&at))
		return;
	if (stays && is_end_of_switch(&at)) {
		arrive_on_replaced_stack(&at, strand_innermost(&shadow->strand)->entered_at);
		return;
	}
	if (stays) {
		stay_in_frame(&at);
		return;
	}
	for (size_t i = 0; i < ARRAY_LEN(recognisers); i++) {
		if (recognisers[i](&at))
			return;
	}
	/* The frames beyond a crossing are then among the suspended. */
	arrive_in_unknown_frame(&at, shadow->crossings);
}

bool switches_follow_swap(struct shadow *shadow, const struct block *from, struct site *to,
			  uint64_t sp)
{
	const struct strand *strand = &shadow->strand;

	g_mutex_lock(&shadow->context->lock);
	const bool is_intact = saved_is_intact(shadow, strand, strand->depth - 1, SAME_REGISTERS);
	/* Where code preserves nothing, as Go's, registers tell no context from another. */
	const bool is_excused = !from->last_site->swaps_stacks &&
				g_hash_table_size(shadow->context->reported_violations);

	g_mutex_unlock(&shadow->context->lock);
	if (is_excused || (is_intact && !violations_count(shadow, strand_innermost(strand))))
		return false;
	arrive_on_replaced_stack(
		&(struct arrival){.shadow = shadow, .from = from, .site = to, .sp = sp},
		strand_innermost(strand)->entered_at);
	return true;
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

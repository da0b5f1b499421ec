#include "generators/recorder/truth/guesses.h"

#include "generators/recorder/truth/crossings.h"
#include "generators/recorder/truth/overwrites.h"

enum {
	/* From a jump to the label that it returns to: itself, a delay slot and padding. */
	MAX_RETURN_DISTANCE = 32,
	/* Of sp at a call, in the x86 psABIs. */
	CALL_ALIGNMENT = 16,
	FAR_NEARER = 8,
	/* A jump that has been no call so often is not looked at again, which saves time. */
	ENOUGH_REFUTATIONS = 16,
};

/* Whether ADDRESS may be code, and is not merely left over from a real call. */
static bool is_new_return_address(struct shadow_context *context, uint64_t address, bool is_next)
{
	g_mutex_lock(&context->lock);
	const struct site *site = g_hash_table_lookup(context->sites, &address);
	const bool is_code = is_next || shadow_may_be_code(context, address);
	/* Power's scv leaves the address after it in the link register. */
	const bool is_new = is_code && !(site && (site->follows_call || site->follows_syscall));

	g_mutex_unlock(&context->lock);
	return is_new;
}

static bool is_called(struct shadow_context *context, uint64_t address)
{
	g_mutex_lock(&context->lock);
	const struct site *site = g_hash_table_lookup(context->sites, &address);

	g_mutex_unlock(&context->lock);
	return site && site->is_called;
}

/* Samples leave FRAME out, unless it is returned to after all. */
static void discount(struct shadow_context *context, struct shadow_frame *frame)
{
	g_mutex_lock(&context->lock);
	encoder_discount_frame(context->encoder, &frame->recorded);
	g_mutex_unlock(&context->lock);
}

/* One return confirms all the calls that a jump makes with that address, though others never
 * return. */
static void share_conjecture(struct shadow_context *context, struct shadow_frame *frame)
{
	struct site *jump = frame->jump;

	g_mutex_lock(&context->lock);
	if (!jump->first_conjecture)
		jump->first_conjecture = encoder_new_conjecture(context->encoder);
	if (jump->first_return == frame_pc(frame))
		frame->recorded.conjecture_number = jump->first_conjecture;
	g_mutex_unlock(&context->lock);
}

static bool is_guess(const struct shadow_frame *frame)
{
	return frame && (frame->jump || frame->recorded.conjecture == UNLIKELY);
}

static void drop_innermost(struct shadow *shadow, bool is_refuted)
{
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);

	/* Its function may have jumped to its caller, and the frame have been true until then. */
	if (frame->unsure_since != NEVER) {
		is_refuted = false;
		if (frame->recorded.conjecture != UNLIKELY)
			shadow_amend(shadow, frame->unsure_since, TRUTH_SWITCHING);
	}
	if (frame->call && is_refuted)
		frame->call->fetches_pc = true;
	if (frame->jump && is_refuted && !frame->jump->makes_calls &&
	    ++frame->jump->refutations >= ENOUGH_REFUTATIONS) {
		frame->jump->may_make_calls = false;
		frame->jump->has_jumped = true;
	}
	shadow_pop(shadow, is_refuted ? CONJECTURE_REFUTED : CONJECTURE_OPEN);
}

/* Whether a call can have been made with FRAME's sp. QEMU 7.2 misaligns whole signal handlers. */
static bool is_aligned(const struct shadow_frame *frame)
{
	const struct shadow_frame *real = frame_past_unlikely(frame->caller);

	return ((real ? frame_sp(real) : 0) - frame_sp(frame)) % CALL_ALIGNMENT == 0;
}

bool guesses_is_implausible(const struct shadow *shadow, const struct shadow_frame *frame)
{
	return frame->jump && frame->recorded.conjecture == UNLIKELY &&
	       ((shadow->context->machine->call_push && !is_aligned(frame)) ||
		address_distance(frame->callee_pc, frame->jump->pc) * FAR_NEARER <
			address_distance(frame_pc(frame), frame->jump->pc));
}

/*
 * The innermost frame's caller is found running. That alone does not refute a call,
 * whose callee may have left as longjmp does.
 */
static void drop_passed_guess(struct shadow *shadow)
{
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);

	drop_innermost(shadow, frame->jump ? guesses_is_implausible(shadow, frame)
					   : guesses_may_fetch_pc(frame));
}

/* Drops the guesses inside the frame of PC and SP, if there is one and nothing else lies between.
 */
static void drop_guesses_inside(struct shadow *shadow, uint64_t pc, uint64_t sp, bool is_tail_call)
{
	const struct shadow_frame *target = strand_innermost(&shadow->strand);

	while (is_guess(target) && (frame_pc(target) != pc || frame_sp(target) != sp))
		target = target->caller;
	if (!target || frame_pc(target) != pc || frame_sp(target) != sp)
		return;
	while (strand_innermost(&shadow->strand) != target) {
		if (is_tail_call)
			drop_innermost(shadow, true);
		else
			drop_passed_guess(shadow);
	}
}

/* Unlikely frames end when the function that they were guessed in goes on with SP above them. */
static void drop_guesses_below(struct shadow *shadow, uint64_t sp)
{
	for (struct shadow_frame *frame; (frame = strand_innermost(&shadow->strand)) &&
					 frame->recorded.conjecture == UNLIKELY &&
					 sp > frame_sp(frame) && stack_holds(&frame->stack, sp);) {
		const struct shadow_frame *real = frame_past_unlikely(frame);

		if (real && !real->recorded.interrupted && sp > frame_sp(real))
			return;
		drop_passed_guess(shadow);
	}
}

/* Whether ADDRESS was in place before JUMP, from another call by jumping or from a return. */
static bool is_left_over(const struct shadow *shadow, const struct site *jump, uint64_t address,
			 uint64_t sp)
{
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);
	const bool has_linked_it = jump->first_return == address;

	/* The function's own return address, unless this jump is a recursion. */
	if (frame && address == frame_pc(frame))
		return !has_linked_it || sp >= frame_sp(frame) ||
		       (frame->jump && frame->jump != jump);
	return address == shadow->clues.stale_link && !has_linked_it && !jump->makes_calls;
}

bool guesses_try(struct shadow *shadow, const struct block *from, struct site *to, uint64_t sp,
		 enum guess_scope scope)
{
	const struct machine *machine = shadow->context->machine;
	struct site *jump = from->last_site;
	const uint64_t pc = to->pc;
	const uint64_t address = shadow_return_address(shadow, sp) & ~machine->signature_mask;
	const bool is_next =
		address > from->last_pc && address - from->last_pc <= MAX_RETURN_DISTANCE;
	/* After `save`, sparc's link register holds whatever an earlier window left. */
	const bool looks_anywhere =
		scope == GUESS_FIRST || jump->may_make_calls ||
		(scope == GUESS_ANYWHERE && (!jump->has_jumped || to->is_called) &&
		 !machine->arch->has_register_windows);

	sp += machine->call_push;
	/* A tail call for an outer frame refutes the guesses since, as in mips's lazy binding. */
	if (from->last.kind != INSN_RETURN)
		drop_guesses_inside(shadow, address, sp, true);
	if (from->last.kind == INSN_PLAIN)
		drop_guesses_below(shadow, sp - machine->call_push);
	const struct shadow_frame *outer = strand_innermost(&shadow->strand);

	if ((!is_next && !looks_anywhere) || address == pc ||
	    !is_new_return_address(shadow->context, address, is_next)) {
		jump->has_jumped |= scope == GUESS_ANYWHERE;
		return false;
	}
	/* An earlier branch was taken for this call, and this one has the better claim. */
	if (is_next && outer && outer->jump && outer->recorded.conjecture == UNLIKELY &&
	    frame_pc(outer) == address && frame_sp(outer) == sp) {
		drop_innermost(shadow, true);
		outer = strand_innermost(&shadow->strand);
	}
	/* That says nothing for or against this jump, which is looked at again. */
	if (is_left_over(shadow, jump, address, sp))
		return false;
	jump->first_return = jump->first_return ?: address;
	jump->may_make_calls = true;
	const bool is_likely = is_next || jump->makes_calls || scope == GUESS_FIRST;

	if (!is_likely && !(outer && crossings_is_at_home(&shadow->strand, sp)))
		return false;
	const uint64_t settled = shadow->settled;
	struct shadow_frame *frame = is_likely ? crossings_push_caller(shadow, address, sp, pc)
					       : shadow_push_caller(shadow, address, sp, pc);

	/* A jump inside a routine that switches stacks settles nothing. */
	shadow->settled = settled;
	frame->jump = jump;
	frame->recorded.conjecture = is_likely ? CONJECTURED : UNLIKELY;
	jump->makes_calls |= is_next;
	shadow->clues.last_sp = sp - machine->call_push;
	shadow_note_callee(shadow, frame, to);
	if (is_likely)
		share_conjecture(shadow->context, frame);
	else if (is_called(shadow->context, address))
		discount(shadow->context, frame);
	return true;
}

void guesses_review_at_return(struct shadow *shadow, uint64_t pc, uint64_t sp)
{
	drop_guesses_inside(shadow, pc, sp, false);
}

void guesses_review_at_call(struct shadow *shadow, uint64_t pc, uint64_t sp)
{
	const unsigned pushed = shadow->context->machine->call_push;
	struct shadow_frame *frame = strand_innermost(&shadow->strand);

	if (!frame || (sp < frame_sp(frame) && frame->recorded.conjecture != UNLIKELY))
		return;
	/*
	 * The jump has stayed in its function if none has such an sp at its entry, or if the ABI
	 * lets none call without a frame.
	 */
	if (frame->jump && frame->recorded.conjecture == UNLIKELY &&
	    sp + pushed == frame_sp(frame) &&
	    (pushed ? !is_aligned(frame) : shadow->context->machine->lent_to_callee)) {
		drop_innermost(shadow, true);
		return;
	}
	/* Where a callee would have made a frame of its own, its caller need not. */
	if ((sp == frame_sp(frame) || guesses_may_fetch_pc(frame)) &&
	    frame->unsure_since != NEVER && frame->recorded.conjecture != UNLIKELY)
		guesses_suspect_left(shadow, frame);
	drop_guesses_below(shadow, sp);
	/* The call that made one of these frames is made again, so its caller is running. */
	for (frame = strand_innermost(&shadow->strand);
	     frame && frame->recorded.conjecture == UNLIKELY && frame_sp(frame) == sp;
	     frame = frame->caller) {
		if (frame_pc(frame) != pc)
			continue;
		while (shadow->strand.depth > frame->index)
			drop_passed_guess(shadow);
		return;
	}
}

void guesses_note_interruption(struct shadow *shadow, uint64_t pc)
{
	struct shadow_frame *frame = strand_innermost(&shadow->strand);

	/* A pushed return address is seen to be popped, and at the entry none can have been given
	 * up. */
	if (!frame || frame->unsure_since == NEVER || !guesses_may_fetch_pc(frame) ||
	    shadow->context->machine->call_push || pc == frame->callee_pc)
		return;
	guesses_suspect_left(shadow, frame);
}

void guesses_note_function(struct shadow *shadow, struct site *entry)
{
	entry->is_called = true;
	for (struct shadow_frame *frame = strand_innermost(&shadow->strand); frame;
	     frame = frame->caller) {
		if (frame->jump && frame->recorded.conjecture == UNLIKELY &&
		    frame_pc(frame) == entry->pc)
			discount(shadow->context, frame);
	}
}

void guesses_drop_passed(struct shadow *shadow, uint64_t pc, uint64_t sp)
{
	for (const struct shadow_frame *frame; (frame = strand_innermost(&shadow->strand)) &&
					       frame->recorded.conjecture == UNLIKELY &&
					       sp > frame_sp(frame) &&
					       stack_holds(&frame->stack, sp);) {
		/* A real call that is returned to has only removed its arguments. */
		if (frame->call && !frame->jump && frame_pc(frame) == pc &&
		    sp - frame_sp(frame) < STACKS_APART)
			return;
		shadow_pop(shadow, CONJECTURE_OPEN);
	}
}

void guesses_suspect_left_under_lock(struct shadow *shadow, struct shadow_frame *frame)
{
	shadow_amend_under_lock(shadow, frame, frame->unsure_since, TRUTH_SWITCHING);
	if (guesses_may_fetch_pc(frame))
		frame->call->may_fetch_pc = true;
	if (frame != strand_innermost(&shadow->strand))
		encoder_repeat_frames(shadow->context->encoder, shadow->tid);
	/* What refutes it from now on says nothing of the time before, so that stays open. */
	frame->recorded.conjecture = UNLIKELY;
	frame->recorded.conjecture_number = 0;
	frame->unsure_since = NEVER;
	frame->jump = NULL;
}

void guesses_suspect_left(struct shadow *shadow, struct shadow_frame *frame)
{
	g_mutex_lock(&shadow->context->lock);
	guesses_suspect_left_under_lock(shadow, frame);
	g_mutex_unlock(&shadow->context->lock);
}

/* The first sample in which the address that FROM has returned to was ready to be returned to. */
static uint64_t linked_since(struct shadow *shadow, const struct block *from, uint64_t pc,
			     uint64_t sp)
{
	const struct machine *machine = shadow->context->machine;

	if (machine->call_push)
		return overwrites_held_since(shadow, sp - machine->call_push - from->last.pops, pc);
	/* A function has just taken its frame down, and nothing says when it was entered. */
	if (sp > shadow->clues.last_sp)
		return 0;
	return arch_return_address(machine->arch,
				   shadow->sampled_link & ~machine->signature_mask) == pc
		       ? shadow->link_since
		       : NEVER;
}

void guesses_note_jump_past_call(struct shadow *shadow)
{
	struct shadow_frame *frame = frame_past_unlikely(strand_innermost(&shadow->strand));

	if (!frame || !frame->may_be_in_hook)
		return;
	frame->may_be_in_hook = false;
	shadow_amend(shadow, frame->landed_at, TRUTH_SWITCHING);
}

void guesses_note_stray_return(struct shadow *shadow, const struct block *from,
			       const struct site *to, uint64_t sp)
{
	const struct shadow_frame *frame = frame_past_unlikely(strand_innermost(&shadow->strand));
	uint64_t first = linked_since(shadow, from, to->pc, sp);

	if (frame && to->follows_call)
		first = MIN(first, frame->landed_at);
	if (frame)
		first = MAX(first, frame->entered_at);
	/* A return that is the only instruction to have seen its address is a jump. */
	if (first >= shadow->next_sample || shadow->next_sample - first == 1)
		return;
	shadow_amend(shadow, first, TRUTH_SWITCHING);
	/* The function that was landed in is another than was thought, and its callers are unknown.
	 */
	if (frame && frame->landed_at != NEVER)
		shadow_lose_truth(shadow);
}

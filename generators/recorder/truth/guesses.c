#include "generators/recorder/truth/guesses.h"

#include "generators/recorder/truth/crossings.h"

enum {
	/* From a jump to the label that it returns to: itself, a delay slot and padding. */
	MAX_RETURN_DISTANCE = 32
};

static uint64_t return_address_at(struct shadow *shadow, uint64_t sp)
{
	const struct machine *machine = shadow->context->machine;
	const struct arch *arch = machine->arch;

	/* This spares most jumps a search of the guest's mappings. */
	if (machine->call_push && stack_holds(&shadow->strand.stack, sp) &&
	    stack_holds(&shadow->strand.stack, sp + arch->word_size)) {
		const uint8_t *top = shadow->guest->view_memory(shadow->guest, sp, arch->word_size);

		return top ? load_uint(top, arch->word_size, arch->big_endian) : 0;
	}
	return shadow_return_address(shadow, sp) & ~machine->signature_mask;
}

/* Whether ADDRESS may be code, and is not merely left over from a real call. */
static bool is_new_return_address(struct shadow_context *context, uint64_t address, bool is_next)
{
	g_mutex_lock(&context->lock);
	const struct site *site = g_hash_table_lookup(context->sites, &address);
	const bool is_code =
		is_next ||
		g_hash_table_contains(context->code_pages, &(uint64_t){address / GUEST_PAGE_SIZE});
	const bool is_new = is_code && !(site && site->follows_call);

	g_mutex_unlock(&context->lock);
	return is_new;
}

/* One return confirms all the calls that a jump makes with that address, though others never
 * return. */
static void share_conjecture(struct shadow_context *context, struct shadow_frame *frame)
{
	struct site *jump = frame->jump;

	g_mutex_lock(&context->lock);
	if (!jump->first_conjecture) {
		jump->first_return = frame_pc(frame);
		jump->first_conjecture = encoder_new_conjecture(context->encoder);
	}
	if (jump->first_return == frame_pc(frame))
		frame->recorded.conjecture_number = jump->first_conjecture;
	g_mutex_unlock(&context->lock);
}

bool guesses_try(struct shadow *shadow, const struct block *from, uint64_t pc, uint64_t sp,
		 enum guess_scope scope)
{
	const struct machine *machine = shadow->context->machine;
	struct site *jump = from->last_site;
	const uint64_t address = return_address_at(shadow, sp);
	const bool is_next = address - from->last_pc - 1 < MAX_RETURN_DISTANCE;
	/* After `save`, sparc's link register holds whatever an earlier window left. */
	const bool looks_anywhere = scope == GUESS_FIRST || jump->makes_calls ||
				    (scope == GUESS_ANYWHERE && !jump->has_jumped &&
				     !machine->arch->has_register_windows);

	jump->has_jumped |= scope == GUESS_ANYWHERE;
	sp += machine->call_push;
	/* A tail call for an outer frame refutes the guesses since, as in mips's lazy binding. */
	guesses_review(shadow, address, sp);
	const struct shadow_frame *outer = strand_innermost(&shadow->strand);

	if ((!is_next && !looks_anywhere) || address == pc)
		return false;
	/* An earlier branch was taken for this call, and this one has the better claim. */
	if (is_next && outer && outer->recorded.conjecture == UNLIKELY) {
		shadow_drop_unlikely(shadow);
		outer = strand_innermost(&shadow->strand);
	}
	/* The function's own return address, unless this jump is a recursion. */
	if (outer && address == frame_pc(outer) && (outer->jump != jump || sp >= frame_sp(outer)))
		return false;
	if ((address == shadow->clues.last_return_pc && !jump->makes_calls) ||
	    !is_new_return_address(shadow->context, address, is_next))
		return false;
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
	if (is_likely)
		share_conjecture(shadow->context, frame);
	return true;
}

void guesses_review(struct shadow *shadow, uint64_t pc, uint64_t sp)
{
	for (struct shadow_frame *frame;
	     (frame = strand_innermost(&shadow->strand)) && frame->jump;) {
		const struct shadow_frame *real = frame->caller;

		while (real && real->jump && frame_pc(real) != pc)
			real = real->caller;
		const bool returns_past = real && frame_pc(real) == pc && frame_sp(real) == sp;

		if (!returns_past &&
		    !(frame->recorded.conjecture == UNLIKELY && sp > frame_sp(frame)))
			return;
		frame->jump->makes_calls = false;
		shadow_pop(shadow, CONJECTURE_REFUTED);
	}
}

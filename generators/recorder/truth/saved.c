#include "generators/recorder/truth/saved.h"

#include "generators/recorder/truth/guesses.h"
#include "generators/recorder/truth/memory.h"

enum {
	/* A link register is saved near one end of a frame, unless alloca has moved that end. */
	SEARCHED_AT_EACH_END = 1 << 13,
	/* Registers are looked for among this many words on each side of a return address. */
	NEIGHBOURS = 32,
	VIEW_SIZE = 1 << 12,
};

enum slot_state {
	SLOT_HOLDS,
	SLOT_UNSEEN,	  /* the address was never found: its function may keep it elsewhere */
	SLOT_HOOKED,	  /* it has given way to other code */
	SLOT_OVERWRITTEN, /* to data */
	SLOT_REPLACED,	  /* to the return address of another call */
};

/* Reads the stacks of a sample, or else the guest's. */
struct view {
	struct shadow *shadow;
	const struct encoder_sample *sample;
	struct segment nearby;
	const struct shadow_frame *landed_from; /* the innermost before a transfer, or NULL */
};

static bool move_view(struct view *view, uint64_t address, size_t size)
{
	struct shadow *shadow = view->shadow;
	const struct stack *own = &shadow->strand.stack;

	if (view->sample) {
		for (size_t i = 0; i < view->sample->segment_count; i++) {
			view->nearby = view->sample->segments[i];
			if (segment_covers(&view->nearby, address, size))
				return true;
		}
		return false;
	}
	/* The running function's stack needs no look at the mappings, unless it may be freed. */
	const uint64_t end = !own->shares_mapping && stack_holds(own, address + size) &&
					     stack_holds(own, address)
				     ? own->top
				     : memory_end_under_lock(shadow->context, address);

	view->nearby = (struct segment){.address = address, .size = MIN(end - address, VIEW_SIZE)};
	if (view->nearby.size >= size)
		view->nearby.bytes =
			shadow->guest->view_memory(shadow->guest, address, view->nearby.size);
	return view->nearby.bytes;
}

static inline bool read_word(struct view *view, uint64_t address, uint64_t *word)
{
	const struct arch *arch = view->shadow->context->machine->arch;

	if (!segment_covers(&view->nearby, address, arch->word_size) &&
	    !move_view(view, address, arch->word_size))
		return false;
	*word = load_uint(view->nearby.bytes + (address - view->nearby.address), arch->word_size,
			  arch->big_endian);
	return true;
}

/* The word at ADDRESS as a return address, or 0. */
static inline uint64_t address_at(struct view *view, uint64_t address)
{
	const struct machine *machine = view->shadow->context->machine;
	uint64_t word;

	return read_word(view, address, &word)
		       ? arch_return_address(machine->arch, word & ~machine->signature_mask)
		       : 0;
}

/* The highest word in [LOW, HIGH) that holds PC, or 0. Lower ones may be left from earlier calls.
 */
static uint64_t search(struct view *view, uint64_t low, uint64_t high, uint64_t pc)
{
	const unsigned word = view->shadow->context->machine->arch->word_size;
	uint64_t found = 0;

	for (uint64_t at = low; at + word <= high; at += word) {
		if (address_at(view, at) == pc)
			found = at;
	}
	return found;
}

/* Where the function that returns to FRAME has put that address when it made the call of INNER. */
static uint64_t find_slot(struct view *view, const struct shadow_frame *frame,
			  const struct shadow_frame *inner)
{
	const struct machine *machine = view->shadow->context->machine;
	const uint64_t high = frame_sp(frame) + machine->lent_to_callee;
	const uint64_t low =
		!inner ? shadow_reg(view->shadow, REG_SP)
		       : (inner->crosses ? inner->left_at : frame_sp(inner)) +
				 machine->lent_to_callee * !inner->recorded.interrupted;

	if (high <= low)
		return 0;
	const uint64_t part = MIN(high - low, SEARCHED_AT_EACH_END);

	return search(view, high - part, high, frame_pc(frame))
		       ?: search(view, low, MIN(low + part, high - part), frame_pc(frame));
}

/* INNER is NULL for the innermost frame. It looks again for one that was unseen only if KEENLY. */
static enum slot_state look_at(struct view *view, struct shadow_frame *frame,
			       const struct shadow_frame *inner, bool keenly)
{
	struct shadow_context *context = view->shadow->context;
	const unsigned pushed = context->machine->call_push;
	uint64_t *slot = &frame->saved.slot;

	if (frame->recorded.interrupted || (!inner && !pushed))
		return SLOT_HOLDS;
	if (frame->is_given_up && !keenly)
		return SLOT_UNSEEN;
	if (pushed && *slot <= NOT_ON_STACK)
		*slot = frame_sp(frame) - pushed;
	if (*slot > NOT_ON_STACK && address_at(view, *slot) == frame_pc(frame))
		return SLOT_HOLDS;
	/* A sample that lacks the stack does not list the frame either. */
	if (view->sample && !move_view(view, frame_sp(frame) - pushed, pushed))
		return SLOT_HOLDS;
	if (*slot == NOT_ON_STACK && !keenly)
		return SLOT_UNSEEN;
	/* A function may push its return address again below more arguments, as V8's do. */
	const uint64_t found = pushed && shadow_may_be_code(context, address_at(view, *slot))
				       ? 0
				       : find_slot(view, frame, inner);

	if (found) {
		frame->saved = (struct save_area){.slot = found};
		return SLOT_HOLDS;
	}
	/* A signal may come before the prologue, or after the epilogue. */
	if (!pushed && inner->recorded.interrupted)
		return SLOT_HOLDS;
	/* That a mere guess is not borne out says nothing against the stack. */
	if (*slot <= NOT_ON_STACK || frame->recorded.conjecture == UNLIKELY) {
		frame->saved = (struct save_area){.slot = NOT_ON_STACK};
		return frame->recorded.conjecture == UNLIKELY ? SLOT_HOLDS : SLOT_UNSEEN;
	}
	const uint64_t address = address_at(view, *slot);
	const struct site *site = g_hash_table_lookup(context->sites, &address);

	if (site && (site->follows_call || site->received_return))
		return SLOT_REPLACED;
	return shadow_may_be_code(context, address) ? SLOT_HOOKED : SLOT_OVERWRITTEN;
}

static uint64_t neighbour(const struct view *view, const struct save_area *area, unsigned index)
{
	const uint64_t word = view->shadow->context->machine->arch->word_size;

	return area->slot - NEIGHBOURS * word + index * word;
}

static uint64_t digest_of(struct view *view, const struct save_area *area)
{
	static const uint64_t ODD_FACTOR = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t digest = 0, word;

	for (uint64_t rest = area->words; rest; rest &= rest - 1) {
		if (!read_word(view, neighbour(view, area, (unsigned)__builtin_ctzll(rest)), &word))
			return ~area->digest;
		digest = (digest ^ digest >> 29 ^ word) * ODD_FACTOR;
	}
	return digest;
}

/* The words of the function's own frame that hold one of its caller's preserved registers. */
static struct save_area find_registers(struct view *view, const struct shadow_frame *frame,
				       const struct shadow_frame *inner)
{
	const struct shadow_context *context = view->shadow->context;
	const unsigned lent = context->machine->lent_to_callee;
	const uint64_t low = (inner->crosses ? inner->left_at : frame_sp(inner)) + lent;
	struct save_area area = {.slot = frame->saved.slot, .words = UINT64_C(1) << NEIGHBOURS};

	for (unsigned i = 0; i < 2 * NEIGHBOURS; i++) {
		const uint64_t at = neighbour(view, &area, i);
		uint64_t word;

		if (at < low || at >= frame_sp(frame) + lent || !read_word(view, at, &word))
			continue;
		regset_each_quickly (index, context->preserved) {
			if (frame->recorded.regs.value[index] != word)
				continue;
			area.words |= UINT64_C(1) << i;
			regset_add(&area.found, (int)index);
		}
	}
	area.digest = digest_of(view, &area);
	return area;
}

/* Whether the function that returns to FRAME can get a register back from the stack alone. */
static bool must_be_saved(struct view *view, const struct shadow_frame *frame,
			  const struct shadow_frame *inner, int index)
{
	const struct shadow_frame *innermost = view->landed_from;
	const uint64_t owed = frame->recorded.regs.value[index];

	return inner->recorded.regs.value[index] != owed ||
	       (innermost && innermost->recorded.regs.value[index] == owed &&
		shadow_reg(view->shadow, index) != owed);
}

/*
 * Brings FRAME's save area up to date, for a variable may have held a register's value by chance.
 * False if a register that was saved is gone; the area then stays as it was.
 */
static bool keeps_registers(struct view *view, struct shadow_frame *frame,
			    const struct shadow_frame *inner)
{
	const struct save_area *before = &frame->saved;

	if (!inner || before->slot <= NOT_ON_STACK || inner->recorded.interrupted ||
	    (before->words && digest_of(view, before) == before->digest))
		return true;
	const struct save_area now = find_registers(view, frame, inner);
	/* An unwinder puts those into the save slots of the frames that it leaves. */
	int spared = view->landed_from && frame_sp(frame) <= shadow_reg(view->shadow, REG_SP)
			     ? EXCEPTION_REGISTERS
			     : 0;

	regset_each (index, regset_minus(before->found, regset_or(now.found, frame->violated))) {
		if (must_be_saved(view, frame, inner, index) && !spared--)
			return false;
	}
	frame->saved = now;
	return true;
}

/* With register windows, only a trap or a flush puts anything on the stack. */
static bool keeps_nothing(const struct shadow *shadow)
{
	return shadow->context->machine->arch->has_register_windows;
}

bool saved_keeps_own_address(struct shadow *shadow)
{
	const struct shadow_frame *frame = frame_past_unlikely(strand_innermost(&shadow->strand));
	const unsigned pushed = shadow->context->machine->call_push;

	return !frame || !pushed || frame->recorded.interrupted ||
	       memory_frame_word(shadow, frame->saved.slot > NOT_ON_STACK
						 ? frame->saved.slot
						 : frame_sp(frame) - pushed) == frame_pc(frame);
}

void saved_give_up_passed(struct shadow *shadow, uint64_t sp, uint64_t signal_sp)
{
	struct shadow_frame *frame = strand_innermost(&shadow->strand);

	if (frame && stack_holds(&frame->stack, sp) &&
	    sp + shadow->context->machine->call_push <= frame_sp(frame))
		return;
	for (; frame && stack_holds(&frame->stack, signal_sp) &&
	       (!stack_holds(&frame->stack, sp) || frame_sp(frame) <= sp);
	     frame = frame->caller)
		frame->is_given_up = true;
}

void saved_note(struct shadow *shadow, const struct strand *strand)
{
	struct view view = {.shadow = shadow};

	for (struct shadow_frame *inner = strand_innermost(strand), *frame;
	     !keeps_nothing(shadow) && inner && (frame = inner->caller); inner = frame) {
		if (look_at(&view, frame, inner, true) == SLOT_HOLDS)
			keeps_registers(&view, frame, inner);
	}
}

static bool is_borne_out(struct view *view, struct shadow_frame *frame,
			 const struct shadow_frame *inner, enum rigour rigour)
{
	const struct save_area before = frame->saved;
	const enum slot_state state = look_at(view, frame, inner, true);
	bool holds = state <= SLOT_HOOKED && rigour == NOTHING_CHANGED;

	if (state == SLOT_HOLDS && rigour == SAME_REGISTERS)
		holds = frame->saved.slot <= NOT_ON_STACK || inner->recorded.interrupted ||
			(before.words && digest_of(view, &before) == before.digest);
	else if (state == SLOT_HOLDS)
		holds = keeps_registers(view, frame, inner);
	/* This may be another context's stack, which says nothing of where FRAME's things are. */
	if (!holds || rigour == SAME_REGISTERS)
		frame->saved = before;
	return holds;
}

bool saved_is_intact(struct shadow *shadow, const struct strand *strand, size_t depth,
		     enum rigour rigour)
{
	struct view view = {.shadow = shadow};

	if (keeps_nothing(shadow))
		return rigour != ALL_FOUND || depth == 0;
	for (size_t i = depth; i-- > 0;) {
		struct shadow_frame *frame = strand_frame(strand, i);

		if (is_borne_out(&view, frame, strand_frame(strand, i + 1), rigour))
			continue;
		/* The routine that switches may have put its own in the context that it saved. */
		if (i + 1 != depth || frame->saved.slot > NOT_ON_STACK ||
		    shadow->context->machine->call_push ||
		    shadow_return_address(shadow, 0) != frame_pc(frame))
			return false;
	}
	return true;
}

/*
 * The next frame outwards from FRAME that is worth a look, or NULL. A recording keeps the earlier
 * bytes of frames that rest further out than WATCHED_BYTES, so those always agree with their truth.
 */
static struct shadow_frame *next_watched(const struct shadow_frame *frame, uint64_t *watched)
{
	struct shadow_frame *caller = frame->caller;

	if (caller && frame->recorded.id && !frame->crosses && !caller->recorded.interrupted)
		*watched += frame_sp(caller) - MIN(frame_sp(frame), frame_sp(caller));
	else
		*watched += sizeof(uint64_t); /* so that a longjmp's cost has a bound too */
	return *watched <= WATCHED_BYTES ? caller : NULL;
}

uint64_t saved_overwritten_since(struct shadow *shadow)
{
	struct view view = {.shadow = shadow, .landed_from = strand_innermost(&shadow->strand)};
	/* Code that preserves nothing, as Go's, holds a caller's value only by chance. */
	const bool saves_registers = !shadow->strand.has_had_violations;
	uint64_t watched = 0, since = NEVER;

	for (struct shadow_frame *inner = strand_innermost(&shadow->strand), *frame;
	     !keeps_nothing(shadow) && inner && (frame = next_watched(inner, &watched));
	     inner = frame) {
		const enum slot_state state = look_at(&view, frame, inner, false);

		if (state >= SLOT_OVERWRITTEN)
			return MIN(since, MAX(shadow->intact_until, frame->entered_at));
		/* Samples do not watch registers, so that may have been at any time in this call.
		 */
		if (state != SLOT_UNSEEN && since == NEVER && saves_registers &&
		    !keeps_registers(&view, frame, inner))
			since = inner->entered_at;
	}
	return since;
}

bool saved_is_replaced(struct shadow *shadow)
{
	struct view view = {.shadow = shadow};
	uint64_t watched = 0;

	for (struct shadow_frame *inner = strand_innermost(&shadow->strand), *frame;
	     !keeps_nothing(shadow) && inner && (frame = next_watched(inner, &watched));
	     inner = frame) {
		if (look_at(&view, frame, inner, false) == SLOT_REPLACED)
			return true;
	}
	return false;
}

void saved_conjecture_unseen(struct shadow *shadow)
{
	struct view view = {.shadow = shadow};
	uint64_t watched = 0;

	for (struct shadow_frame *frame = strand_innermost(&shadow->strand), *inner = NULL;
	     frame && !keeps_nothing(shadow);
	     inner = frame, frame = next_watched(frame, &watched)) {
		if (frame->recorded.conjecture == SURE &&
		    ((!inner && frame->saved.slot == NOT_ON_STACK) ||
		     look_at(&view, frame, inner, false) != SLOT_HOLDS)) {
			frame->recorded.conjecture = CONJECTURED;
			encoder_repeat_frames(shadow->context->encoder, shadow->tid);
		}
	}
}

bool saved_bears_out(struct shadow *shadow, const struct encoder_sample *sample)
{
	struct view view = {.shadow = shadow, .sample = sample, .nearby = sample->segments[0]};
	struct shadow_frame *frame = strand_innermost(&shadow->strand), *inner = NULL;
	bool is_intact = true;

	if (!frame || keeps_nothing(shadow))
		return true;
	if (shadow->context->machine->call_push && !frame->recorded.interrupted &&
	    sample->regs->value[REG_SP] == frame_sp(frame) &&
	    frame->recorded.conjecture != UNLIKELY)
		guesses_suspect_left_under_lock(shadow, frame);
	for (uint64_t watched = 0; frame; inner = frame, frame = next_watched(frame, &watched)) {
		const enum slot_state state = look_at(&view, frame, inner, false);

		/* Between two calls, variables change that held a register's value by chance. */
		if ((state == SLOT_HOLDS || state == SLOT_HOOKED) && inner &&
		    (!frame->saved.words || !inner->recorded.id))
			keeps_registers(&view, frame, inner);
		if (state == SLOT_UNSEEN && frame->unsure_since != NEVER)
			guesses_suspect_left_under_lock(shadow, frame);
		if (state == SLOT_REPLACED) {
			shadow_amend_under_lock(shadow, frame,
						MAX(shadow->intact_until, frame->entered_at),
						TRUTH_SWITCHING);
			shadow->intact_until = shadow->next_sample;
			return false;
		}
		is_intact &= state != SLOT_OVERWRITTEN;
		/* Callers on another stack are a conjecture as it is, and may have run on
		 * elsewhere. */
		if (frame->crosses && frame->home.top != frame->stack.top)
			break;
	}
	if (is_intact)
		shadow->intact_until = shadow->settled;
	return true;
}

#include "generators/recorder/truth/arrivals.h"

#include "generators/recorder/truth/abandoned.h"
#include "generators/recorder/truth/guesses.h"
#include "generators/recorder/truth/overwrites.h"
#include "generators/recorder/truth/saved.h"
#include "generators/recorder/truth/suspended.h"
#include "generators/recorder/truth/violations.h"

void arrivals_mark_switch(struct shadow *shadow, uint64_t first, bool from_entry)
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

void arrivals_note_swapper(const struct arrival *at)
{
	const struct shadow_frame *frame = strand_innermost(&at->shadow->strand);

	if (frame && frame->callee)
		frame->callee->swaps_stacks = true;
	if (at->from)
		at->from->last_site->swaps_stacks = at->from->last_site->has_resumed = true;
}

void arrivals_mark_departure(const struct arrival *at)
{
	struct shadow *shadow = at->shadow;
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);

	arrivals_mark_switch(
		shadow, MIN(shadow->settled, frame ? overwrites_first_sample(shadow, NULL) : NEVER),
		false);
	/* By now, a routine that is known to swap may have put another stack in this one's place.
	 */
	if (frame && !frame->is_noted && !(at->from && at->from->last_site->swaps_stacks)) {
		g_mutex_lock(&shadow->context->lock);
		saved_note(shadow, &shadow->strand);
		g_mutex_unlock(&shadow->context->lock);
	}
	/* Otherwise sp was moved earlier, and this is a plain return that shows where to. */
	if (address_distance(at->sp, shadow->clues.last_sp) >= STACKS_APART ||
	    (at->from && at->from->last.kind != INSN_RETURN))
		arrivals_note_swapper(at);
}

void arrivals_conjecture_unseen(struct shadow *shadow)
{
	g_mutex_lock(&shadow->context->lock);
	saved_conjecture_unseen(shadow);
	g_mutex_unlock(&shadow->context->lock);
}

void arrivals_resume(const struct arrival *at, struct strand next, size_t depth, bool returns)
{
	struct shadow *shadow = at->shadow;

	arrivals_mark_departure(at);
	if (at->from)
		at->from->last_site->has_resumed = true;
	suspended_exchange(shadow, next);
	shadow->intact_until = shadow->next_sample;
	drop_frames(shadow, depth + returns);
	if (returns && next.shares_stack)
		violations_excuse_resumption(shadow);
	if (returns) {
		const struct shadow_frame *frame = strand_innermost(&shadow->strand);

		shadow_pop(shadow, frame->jump && !frame->has_strayed ? CONJECTURE_CONFIRMED
								      : CONJECTURE_OPEN);
	}
	arrivals_conjecture_unseen(shadow);
}

bool arrivals_resume_suspended(const struct arrival *at)
{
	struct strand next;
	const size_t depth =
		suspended_take(at->shadow, at->sp, landings_find_resumption, at, &next);

	if (depth == NOWHERE)
		return false;
	arrivals_resume(at, next, depth, frame_pc(strand_frame(&next, depth)) == at->site->pc);
	return true;
}

bool arrivals_resume_copy(const struct arrival *at, struct strand copy)
{
	struct shadow *shadow = at->shadow;

	g_mutex_lock(&shadow->context->lock);
	const bool is_intact = saved_is_intact(shadow, &copy, copy.depth - 1, ALL_FOUND);

	g_mutex_unlock(&shadow->context->lock);
	if (!is_intact) {
		strand_deinit(&copy);
		return false;
	}
	arrivals_resume(at, copy, copy.depth - 1, false);
	return true;
}

/* The first sample whose truth the landing at DEPTH puts in question. */
static uint64_t first_before_landing(const struct arrival *at, struct landing landing)
{
	struct shadow *shadow = at->shadow;
	const struct strand *strand = &shadow->strand;
	const struct shadow_frame *left = strand_frame(strand, landing.depth);
	uint64_t first = shadow->settled;

	/*
	 * To enter its own caller, a runtime changes only the return address, and does that last.
	 * An earlier write to it is a tracer's or an overflow, which `audit` must see.
	 */
	if ((landing.evidence == REGISTERS_MATCH || landing.evidence == SP_IS_SAME) &&
	    landing.depth + 1 != strand->depth)
		first = MIN(first, overwrites_first_sample(shadow, left));
	/* A return past frames: their functions may have been left long ago. */
	for (size_t i = landing.depth + 1; frame_pc(left) == at->site->pc && i < strand->depth; i++)
		first = MIN(first, strand_frame(strand, i)->unsure_since);
	return first;
}

/* Keeps the frames from DEPTH inwards that the arrival's sp allows, as guesses. */
static void suspect_all_left(const struct arrival *at, size_t depth)
{
	struct shadow *shadow = at->shadow;
	struct strand *strand = &shadow->strand;

	for (size_t i = depth; i < strand->depth; i++)
		guesses_suspect_left(shadow, strand_frame(strand, i));
	while (frame_sp(strand_innermost(strand)) != at->sp)
		shadow_pop(shadow, CONJECTURE_OPEN);
}

/* From now on, the function at DEPTH counts as having a caller only if it returns. */
static void conjecture_frame_at(struct shadow *shadow, size_t depth)
{
	if (!depth) {
		shadow->strand.partial = true;
		return;
	}
	g_mutex_lock(&shadow->context->lock);
	frame_conjecture(strand_frame(&shadow->strand, depth - 1));
	encoder_repeat_frames(shadow->context->encoder, shadow->tid);
	g_mutex_unlock(&shadow->context->lock);
}

/* Goes on in the function that LANDING names, or in its callee. */
static void land(const struct arrival *at, struct landing landing)
{
	struct shadow *shadow = at->shadow;
	struct strand *strand = &shadow->strand;
	/* A routine that swaps stacks may as well have started another context in this memory. */
	const bool is_weak = landing.evidence == SP_IS_NEAR || (landing.evidence != RETURNED_HERE &&
								at->from->last_site->swaps_stacks);

	if (landings_may_stay_in_callee(strand, at, landing)) {
		if (is_weak)
			conjecture_frame_at(shadow, landing.depth);
		suspect_all_left(at, landing.depth);
		arrivals_conjecture_unseen(shadow);
		return;
	}
	if (landing.evidence == REGISTERS_MATCH || landing.evidence == SP_IS_SAME)
		violations_excuse_landing(shadow, landing.depth);
	drop_frames(shadow, landing.depth);
	arrivals_conjecture_unseen(shadow);
	if (strand->depth && landing.evidence != RETURNED_HERE)
		strand_innermost(strand)->landed_at =
			MIN(strand_innermost(strand)->landed_at, shadow->next_sample);
	if (strand->depth && is_weak && at->from->last.kind == INSN_RETURN)
		strand_innermost(strand)->may_be_in_hook = true;
	if (is_weak)
		conjecture_frame_at(shadow, landing.depth);
}

bool arrivals_land_in_suspended(const struct arrival *at)
{
	struct strand next;

	if (suspended_take(at->shadow, at->sp, landings_find_sure, at, &next) == NOWHERE)
		return false;
	const struct landing landing = landings_find(&next, at);

	arrivals_resume(at, next, next.depth, false);
	land(at, landing);
	return true;
}

bool arrivals_land(const struct arrival *at)
{
	struct shadow *shadow = at->shadow;
	const struct landing landing = landings_find(&shadow->strand, at);

	if (landing.evidence == NO_EVIDENCE)
		return false;
	/* longjmp's CFI may describe the destination from its first instruction on. */
	arrivals_mark_switch(shadow, first_before_landing(at, landing),
			     landing.evidence == RETURNED_HERE &&
				     frame_sp(strand_innermost(&shadow->strand)) -
						     shadow->clues.last_sp <=
					     MOST_ARGUMENT_BYTES);
	land(at, landing);
	return true;
}

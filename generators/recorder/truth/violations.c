#include "generators/recorder/truth/violations.h"

#include "generators/recorder/truth/saved.h"
#include "generators/recorder/truth/vectors.h"

enum {
	FIRST_OTHER = MAX(REG_PC, REG_SP) + 1
};

/* The caller holds the lock. */
static void amend_frame(struct shadow *shadow, struct shadow_frame *frame)
{
	if (!frame->recorded.id || regset_equal(frame->violated, frame->amended))
		return;
	encoder_amend_frame(shadow->context->encoder, frame->recorded.id, frame->violated);
	frame->amended = frame->violated;
}

/*
 * A value that a callee destroyed is gone for the outer frames that held it too, unless one of them
 * saved it. That shows only when they return, which they may never do, so they are marked now.
 */
static void spread_violation(struct shadow *shadow, const struct shadow_frame *origin,
			     struct regset lost)
{
	for (size_t i = shadow->strand.depth - 1; i-- > 0 && regset_any(lost);) {
		struct shadow_frame *frame = strand_frame(&shadow->strand, i);

		lost = regset_minus(lost, frame->violated);
		regset_each (index, lost) {
			if (frame->recorded.regs.value[index] != origin->recorded.regs.value[index])
				regset_remove(&lost, index);
		}
		frame->violated = regset_or(frame->violated, lost);
		amend_frame(shadow, frame);
	}
	shadow->strand.has_had_violations = true;
}

/* One return can end the tail calls of many functions, so the entry counts too. */
static void report_violation(struct shadow *shadow, struct violation violation, bool is_passed_on)
{
	const uint64_t key[] = {violation.entry_pc, violation.return_pc, is_passed_on,
				violation.regs.bits[0], violation.regs.bits[1]};
	const struct regset regs = violation.regs;

	if (!regset_any(regs))
		return;
	g_autoptr(GBytes) bytes = g_bytes_new(key, sizeof(key));

	/* On a stack that was copied in, a function restores what another call of it had saved. */
	if (g_hash_table_contains(shadow->context->reported_violations, bytes) ||
	    saved_is_replaced(shadow))
		return;
	g_hash_table_add(shadow->context->reported_violations, g_steal_pointer(&bytes));
	if (!is_passed_on) {
		encoder_violation(shadow->context->encoder, &violation);
		return;
	}
	regset_each (index, regs) {
		violation.regs = regset_of(index);
		violation.inner_return_pc = shadow->changed_by[index];
		if (violation.inner_return_pc)
			encoder_violation(shadow->context->encoder, &violation);
	}
}

void violations_check(struct shadow *shadow, uint64_t return_pc)
{
	struct shadow_frame *frame = strand_frame(&shadow->strand, shadow->strand.depth - 1);
	struct regset changed = vectors_changed(shadow, frame);
	struct regs *now = &shadow->at_return;
	const uint64_t *before = frame->recorded.regs.value;

	now->known = (struct regset){0};
	shadow->guest->read_regs(shadow->guest, shadow->context->preserved, now);
	/* What is not preserved is 0 in both, unless a signal's frame has been here. */
	if (memcmp(now->value + FIRST_OTHER, before + FIRST_OTHER,
		   (shadow->context->machine->arch->reg_count - FIRST_OTHER) * sizeof(*before)) !=
	    0) {
		regset_each_quickly (index, now->known) {
			if (now->value[index] != before[index])
				regset_add(&changed, (int)index);
		}
	}
	if (!regset_any(regset_or(changed, frame->violated)))
		return;
	struct violation own = {shadow->tid, frame->callee_pc, return_pc,
				regset_minus(changed, frame->violated)};

	g_mutex_lock(&shadow->context->lock);
	report_violation(shadow, own, false);
	own.regs = regset_and(changed, frame->violated);
	report_violation(shadow, own, true);
	/* A register that a switch has changed is no violation, and none is passed on. */
	regset_each (index, changed) {
		if (shadow->changed_by[index] || !regset_has(frame->violated, index))
			shadow->changed_by[index] = return_pc;
	}
	frame->violated = changed;
	amend_frame(shadow, frame);
	spread_violation(shadow, frame, changed);
	g_mutex_unlock(&shadow->context->lock);
}

void violations_excuse_landing(struct shadow *shadow, size_t depth)
{
	const struct regs *before = &strand_frame(&shadow->strand, depth)->recorded.regs;
	struct regs now = {0};

	shadow->guest->read_regs(shadow->guest, shadow->context->preserved, &now);
	g_mutex_lock(&shadow->context->lock);
	for (size_t i = depth; i < shadow->strand.depth; i++) {
		struct shadow_frame *frame = strand_frame(&shadow->strand, i);

		regset_each (index, now.known) {
			if (now.value[index] != before->value[index] &&
			    frame->recorded.regs.value[index] == before->value[index])
				regset_add(&frame->violated, index);
		}
		amend_frame(shadow, frame);
	}
	g_mutex_unlock(&shadow->context->lock);
}

int violations_count(struct shadow *shadow, const struct shadow_frame *frame)
{
	struct regs now = {0};
	int count = 0;

	shadow->guest->read_regs(shadow->guest, shadow->context->preserved, &now);
	regset_each (index, now.known)
		count += now.value[index] != frame->recorded.regs.value[index];
	return count;
}

void violations_excuse_resumption(struct shadow *shadow)
{
	struct shadow_frame *frame = strand_innermost(&shadow->strand);
	struct regset lost = {0};
	struct regs now = {0};

	shadow->guest->read_regs(shadow->guest, shadow->context->preserved, &now);
	regset_each (index, now.known) {
		if (now.value[index] != frame->recorded.regs.value[index])
			regset_add(&lost, index);
	}
	if (!regset_any(lost))
		return;
	g_mutex_lock(&shadow->context->lock);
	spread_violation(shadow, frame, lost);
	g_mutex_unlock(&shadow->context->lock);
}

void violations_publish(struct shadow *shadow, size_t first)
{
	for (size_t i = first; shadow->strand.has_had_violations && i < shadow->strand.depth; i++)
		amend_frame(shadow, strand_frame(&shadow->strand, i));
}

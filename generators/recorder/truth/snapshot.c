/* A sample of a shadow stack, with the registers and the live part of each stack that it is on. */
#include "generators/recorder/truth/signals.h"
#include "generators/recorder/truth/violations.h"
#include "generators/recorder/truth/windows.h"

static bool add_segment(struct shadow *shadow, struct encoder_sample *sample,
			const struct stack *stack, uint64_t sp)
{
	const struct machine *machine = shadow->context->machine;

	if (!stack_holds(stack, sp) || stack->top - sp > FCR_MAX_SEGMENT / 2 ||
	    sample->segment_count == FCR_MAX_SEGMENTS)
		return false;
	struct segment *segment = &sample->segments[sample->segment_count];

	segment->address = sp - MIN(machine->arch->red_zone, sp - stack->low);
	segment->size = stack->top + machine->stack_reach - segment->address;
	segment->bytes = shadow->guest->view_memory(shadow->guest, segment->address, segment->size);
	sample->segment_count += segment->bytes != NULL;
	return segment->bytes;
}

static bool add_segments(struct shadow *shadow, struct encoder_sample *sample)
{
	const struct strand *strand = &shadow->strand;
	const struct stack *stack = &strand->stack;

	if (!add_segment(shadow, sample, stack, sample->regs->value[REG_SP]))
		return false;
	for (size_t i = strand->has_had_signals ? strand->depth : 0; i-- > 0;) {
		const struct shadow_frame *frame = strand_frame(strand, i);

		if (!frame->recorded.interrupted || frame->stack.top == stack->top)
			continue;
		stack = &frame->stack;
		/* After an overflow, sp is past the stack's end. */
		if (!add_segment(shadow, sample, stack, MAX(frame_sp(frame), stack->low)))
			return false;
	}
	return true;
}

void shadow_sample(struct shadow *shadow, uint64_t pc)
{
	struct shadow_context *context = shadow->context;
	struct regs regs = {0};
	struct encoder_sample sample = {
		.tid = shadow->tid,
		.regs = &regs,
		.frames = (struct encoder_frame **)shadow->strand.frames->pdata,
		.frame_count = shadow->strand.depth,
	};

	shadow->guest->read_regs(shadow->guest, context->sampled, &regs);
	regs_set(&regs, REG_PC, pc);
	shadow_raise_stack_top(shadow, regs.value[REG_SP]);
	/*
	 * While the truth is lost, even the stack may have been unmapped or
	 * given to another use.
	 */
	if (shadow->lost || !add_segments(shadow, &sample))
		sample.truth = TRUTH_LOST;
	else if (signals_context_changed(shadow, &sample))
		sample.truth = TRUTH_SWITCHING;
	g_autoptr(GPtrArray) flushed = windows_flush(context->machine->arch, &sample);

	encoder_sample(context->encoder, &sample);
	shadow->next_sample = encoder_sample_count(context->encoder);
	violations_publish(shadow);
}

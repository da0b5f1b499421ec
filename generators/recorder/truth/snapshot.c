/* A sample of a shadow stack, with the registers and the live part of each stack that it is on. */
#include "generators/recorder/truth/crossings.h"
#include "generators/recorder/truth/memory.h"
#include "generators/recorder/truth/overwrites.h"
#include "generators/recorder/truth/saved.h"
#include "generators/recorder/truth/signals.h"
#include "generators/recorder/truth/vectors.h"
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

/* A stack that has been left may have been unmapped since. */
static bool add_left_stack(struct shadow *shadow, struct encoder_sample *sample,
			   const struct stack *home, uint64_t lowest)
{
	const struct stack mapped = memory_stack_under_lock(shadow->context, home->top, 0);
	const struct stack stack = {.low = MAX(home->low, mapped.low), .top = home->top};

	return add_segment(shadow, sample, &stack, MAX(lowest, stack.low));
}

/* The stack that SP is on, and the running function's own if that is another. */
static bool add_own_segments(struct shadow *shadow, struct encoder_sample *sample, uint64_t sp)
{
	const struct strand *strand = &shadow->strand;

	if (!crossings_may_have_left(shadow, sp))
		return add_segment(shadow, sample, &strand->stack, sp);
	const struct stack away = memory_stack_under_lock(shadow->context, sp, FIRST_FRAME_REACH);

	/* An sp that is on no stack has overflowed its own. */
	if (!stack_holds(&away, sp))
		return false;
	crossings_conjecture_caller(shadow, sp);
	if (crossings_is_at_home(strand, sp))
		return add_segment(shadow, sample, &strand->stack, sp);
	return strand->depth && add_segment(shadow, sample, &away, sp) &&
	       add_left_stack(shadow, sample, &strand->stack, crossings_lowest_in_use(shadow));
}

/* Adds the stacks of the outer frames. How many of the outermost frames there is no room for. */
static size_t add_outer_segments(struct shadow *shadow, struct encoder_sample *sample)
{
	uint64_t top = shadow->strand.stack.top;

	for (const struct shadow_frame *frame = frame_boundary(strand_innermost(&shadow->strand));
	     frame; frame = frame->boundary) {
		const struct stack *stack = frame->crosses ? &frame->home : &frame->stack;

		if (stack->top == top)
			continue;
		top = stack->top;
		/* After an overflow, an interrupted sp is past the stack's end. */
		if (frame->crosses
			    ? !add_left_stack(shadow, sample, stack, frame->left_at)
			    : !add_segment(shadow, sample, stack, MAX(frame_sp(frame), stack->low)))
			return frame->index;
	}
	return 0;
}

/* The index of the outermost frame that no sample has held yet. */
static size_t first_unsampled(const struct strand *strand)
{
	size_t index = strand->depth;

	while (index && !strand_frame(strand, index - 1)->recorded.id)
		index--;
	return index;
}

enum truth shadow_sample(struct shadow *shadow, uint64_t pc)
{
	struct shadow_context *context = shadow->context;
	const struct strand *strand = &shadow->strand;
	struct regs regs = {0};
	struct encoder_sample sample = {
		.tid = shadow->tid,
		.regs = &regs,
		.observe = overwrites_observe,
		.observer = shadow,
	};

	shadow->guest->read_regs(shadow->guest, context->sampled, &regs);
	regs_set(&regs, REG_PC, pc);
	if (context->link >= 0 && regs.value[context->link] != shadow->sampled_link) {
		shadow->sampled_link = regs.value[context->link];
		shadow->link_since = shadow->next_sample;
	}
	shadow_raise_stack_top(shadow, regs.value[REG_SP]);
	/* With no frame to go by, even the stack may have been unmapped or given to another use. */
	const bool has_stack = !shadow_knows_nothing(shadow) &&
			       add_own_segments(shadow, &sample, regs.value[REG_SP]);
	const size_t unlisted = has_stack ? add_outer_segments(shadow, &sample) : 0;
	const size_t first_new = first_unsampled(strand);

	sample.frames = (struct encoder_frame **)strand->frames->pdata + unlisted;
	sample.frame_count = strand->depth - unlisted;
	if (!has_stack)
		sample.truth = TRUTH_LOST;
	else if (!saved_bears_out(shadow, &sample) || signals_context_changed(shadow, &sample))
		sample.truth = TRUTH_SWITCHING;
	else if (strand->partial || unlisted)
		sample.truth = TRUTH_PARTIAL;
	g_autoptr(GPtrArray) flushed = windows_flush(context->machine->arch, &sample);

	vectors_note_sample(shadow, &regs);
	encoder_sample(context->encoder, &sample);
	shadow->next_sample = encoder_sample_count(context->encoder);
	violations_publish(shadow, first_new);
	return sample.truth;
}

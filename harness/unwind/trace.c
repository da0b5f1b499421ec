#include "harness/unwind/trace.h"

#include <stdlib.h>

#include "harness/unwind/frame.h"

/* Neighbouring frames in one module share a reference to it, which the first of them holds. */
struct fc_trace {
	struct fc_frame *frames;
	uint64_t *values; /* the target's reg_count for each frame */
	size_t count, frame_capacity, value_capacity;
	enum fc_stop stop;
};

struct fc_trace *fc_trace_create(void)
{
	return calloc(1, sizeof(struct fc_trace));
}

void fc_trace_destroy(struct fc_trace *trace)
{
	if (!trace)
		return;
	trace_clear(trace);
	free(trace->frames);
	free(trace->values);
	free(trace);
}

static bool holds_reference(const struct fc_trace *trace, size_t i)
{
	const struct fc_module *module = trace->frames[i].module;

	return module && (i == 0 || trace->frames[i - 1].module != module);
}

void trace_clear(struct fc_trace *trace)
{
	for (; trace->count; trace->count--) {
		if (holds_reference(trace, trace->count - 1))
			unwind_module_unref(trace->frames[trace->count - 1].module);
	}
	trace->stop = FC_STOP_NONE;
}

/* Returns ARRAY with room for NEEDED items, or NULL and leaves it as it was. */
static void *reserve(void *array, size_t *capacity, size_t needed, size_t item_size)
{
	if (needed <= *capacity)
		return array;
	array = reallocarray(array, needed, 4 * item_size);
	if (array)
		*capacity = 4 * needed;
	return array;
}

static bool append(const struct fc_frame *frame, void *arg)
{
	struct fc_trace *trace = arg;
	const size_t count = trace->count, width = frame->target->arch->reg_count;
	struct fc_frame *frames =
		reserve(trace->frames, &trace->frame_capacity, count + 1, sizeof(*frames));

	if (!frames)
		return false;
	trace->frames = frames;
	uint64_t *values = reserve(trace->values, &trace->value_capacity, (count + 1) * width,
				   sizeof(*values));

	if (!values)
		return false;
	trace->values = values;
	frames[trace->count++] = *frame;
	memcpy(values + count * width, frame->values, width * sizeof(*values));
	if (holds_reference(trace, count))
		unwind_module_ref(frame->module);
	return true;
}

static enum fc_status finish(struct fc_trace *trace, enum fc_status status)
{
	if (status != FC_OK || trace->stop == FC_STOP_CALLBACK) {
		trace_clear(trace);
		return status ?: FC_ERROR_MEMORY;
	}
	/* Only now have the values stopped moving. */
	for (size_t i = 0; i < trace->count; i++)
		trace->frames[i].values =
			trace->values + i * trace->frames[i].target->arch->reg_count;
	return FC_OK;
}

enum fc_status fc_unwind_trace(struct fc_tracker *tracker, const struct fc_sample *sample,
			       struct fc_trace *trace)
{
	trace_clear(trace);
	return finish(trace, fc_unwind(tracker, sample, append, trace, &trace->stop));
}

/* The trace already has the first frame, and knows better how it was found. */
static bool append_callers(const struct fc_frame *frame, void *trace)
{
	return frame->method == FC_METHOD_REGISTERS || append(frame, trace);
}

enum fc_status trace_continue(struct fc_tracker *tracker, struct fc_sample sample,
			      struct fc_trace *trace)
{
	const struct fc_frame *last = &trace->frames[trace->count - 1];
	uint64_t regs[MAX_REGS];
	int numbers[MAX_REGS];

	sample.regs = regs;
	sample.regs_mapping = numbers;
	sample.n_regs = sample.n_regs_mapping = 0;
	regset_each (index, last->known) {
		numbers[sample.n_regs_mapping++] = last->target->arch->regs[index].dwarf;
		regs[sample.n_regs++] = last->values[index];
	}
	return finish(trace, fc_unwind(tracker, &sample, append_callers, trace, &trace->stop));
}

size_t fc_trace_count(const struct fc_trace *trace)
{
	return trace->count;
}

const struct fc_frame *fc_trace_frame(const struct fc_trace *trace, size_t index)
{
	return index < trace->count ? &trace->frames[index] : NULL;
}

enum fc_stop fc_trace_stop(const struct fc_trace *trace)
{
	return trace->stop;
}

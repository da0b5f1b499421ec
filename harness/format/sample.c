#include "harness/format/sample.h"

#include "harness/format/pool.h"

const char *const truth_names[TRUTH_COUNT] = {"known", "switching", "truth-lost", "partial"};

struct counted_frame {
	struct true_frame frame;
	gatomicrefcount references;
	uint32_t depth;
};

struct true_frame *true_frame_create(struct true_frame *caller)
{
	struct counted_frame *counted = g_new0(struct counted_frame, 1);

	g_atomic_ref_count_init(&counted->references);
	counted->frame.caller = true_frame_ref(caller);
	counted->depth = (uint32_t)true_frame_depth(caller) + 1;
	return &counted->frame;
}

size_t true_frame_depth(const struct true_frame *frame)
{
	return frame ? ((const struct counted_frame *)frame)->depth : 0;
}

struct true_frame *true_frame_ref(struct true_frame *frame)
{
	if (frame)
		g_atomic_ref_count_inc(&((struct counted_frame *)frame)->references);
	return frame;
}

/* A loop, since a chain of callers can be deeper than our own stack. */
void true_frame_unref(struct true_frame *frame)
{
	while (frame && g_atomic_ref_count_dec(&((struct counted_frame *)frame)->references)) {
		struct true_frame *caller = frame->caller;

		g_free(frame);
		frame = caller;
	}
}

struct sample *sample_create(const struct sample *draft)
{
	size_t frame_count = 1, stack_size = 0;

	for (const struct true_frame *frame = draft->sampled.caller; frame; frame = frame->caller)
		frame_count++;
	for (size_t i = 0; i < draft->segment_count; i++)
		stack_size += draft->segments[i].size;
	struct sample *sample =
		g_malloc(sizeof(*sample) + frame_count * sizeof(void *) + stack_size);

	*sample = *draft;
	sample->store = NULL;
	space_ref(sample->space);
	true_frame_ref(sample->sampled.caller);
	sample->frames = (const struct true_frame **)(sample + 1);
	sample->frame_count = 0;
	for (const struct true_frame *frame = &sample->sampled; frame; frame = frame->caller)
		sample->frames[sample->frame_count++] = frame;
	uint8_t *bytes = (uint8_t *)(sample->frames + frame_count);

	for (size_t i = 0; i < draft->segment_count; i++) {
		sample->segments[i].bytes =
			memcpy(bytes, draft->segments[i].bytes, draft->segments[i].size);
		bytes += draft->segments[i].size;
	}
	return sample;
}

void sample_destroy(struct sample *sample)
{
	if (!sample)
		return;
	space_unref(sample->space);
	true_frame_unref(sample->sampled.caller);
	sample_store_unref(sample->store);
	g_free(sample);
}

struct cursor sample_memory(const struct sample *sample, uint64_t address, bool big_endian)
{
	for (size_t i = 0; i < sample->segment_count; i++) {
		const struct segment *segment = &sample->segments[i];
		uint64_t offset = address - segment->address;

		if (offset < segment->size)
			return cursor_over(segment->bytes + offset, segment->size - offset,
					   big_endian);
	}
	return (struct cursor){.failed = true};
}

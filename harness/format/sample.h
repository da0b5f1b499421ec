/* One sample with its truth, as a reader yields it. Immutable, so threads may share it. */
#pragma once

#include "harness/format/records.h"
#include "harness/modules/space.h"

enum truth {
	TRUTH_KNOWN,
	TRUTH_SWITCHING,
	TRUTH_LOST,
	/* The listed frames are true, and the caller of the outermost of them is unknown. */
	TRUTH_PARTIAL,
	TRUTH_COUNT,
};

extern const char *const truth_names[TRUTH_COUNT];

struct true_frame {
	struct regs regs; /* an interrupted frame has all; another has pc, sp and the preserved */
	bool interrupted;
	struct regset violated; /* preserved registers that the callee never restored */
	/* Samples share their outer frames, which are reference-counted. */
	struct true_frame *caller;
};

struct segment {
	uint64_t address;
	size_t size;
	const uint8_t *bytes;
};

struct sample {
	uint64_t number; /* from 0 */
	uint32_t tid;	 /* from 1, in the order that threads start */
	enum truth truth;
	struct space *space;
	const struct true_frame **frames; /* innermost first; frame 0 is the sampled state */
	size_t frame_count;
	/* The live stack with its red zone, then any other stacks that outer frames are on. */
	struct segment segments[FCR_MAX_SEGMENTS];
	size_t segment_count;
	struct true_frame sampled;
	struct sample_store *store; /* holds `frames` and the bytes of a large sample; else NULL */
};

struct true_frame *true_frame_create(struct true_frame *caller);
struct true_frame *true_frame_ref(struct true_frame *frame);
void true_frame_unref(struct true_frame *frame);

/* How many frames there are from FRAME outwards. It is NULL or from true_frame_create(). */
size_t true_frame_depth(const struct true_frame *frame);

/* A sample that owns copies of DRAFT's segments; `frames` is derived from `sampled.caller`. */
struct sample *sample_create(const struct sample *draft);
void sample_destroy(struct sample *sample);
DEFINE_AUTO(sample, sample_destroy)

/* Whether each step from one of its frames to the next can be judged. */
static inline bool sample_has_truth(const struct sample *sample)
{
	return sample->truth == TRUTH_KNOWN || sample->truth == TRUTH_PARTIAL;
}

/* The recorded bytes from ADDRESS to the end of their segment; a failed cursor if none. */
struct cursor sample_memory(const struct sample *sample, uint64_t address, bool big_endian);

/* Where an unwinder looks up a frame's CFI: inside the call, for a return address. */
static inline uint64_t frame_lookup_pc(const struct true_frame *frame)
{
	return frame->regs.value[REG_PC] - !frame->interrupted;
}

/* No call leads to a signal trampoline, so what lies before it is another function. */
static inline bool frame_is_in_call(const struct true_frame *frame)
{
	return !frame->interrupted && !(frame->caller && frame->caller->interrupted);
}

/* An address in the function that a frame belongs to. */
static inline uint64_t frame_own_pc(const struct true_frame *frame)
{
	return frame->regs.value[REG_PC] - frame_is_in_call(frame);
}

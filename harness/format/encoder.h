/*
 * Turns what the recorder sees into records, each stored as a difference from the thread's previous
 * sample. It writes no file: it may run inside QEMU, and a writer elsewhere takes its output.
 * Not thread-safe.
 */
#pragma once

#include "harness/format/sample.h"

enum {
	/*
	 * A function saves registers in its own frame or just above it. This far into the frames
	 * that have not run since the previous sample, the stack is compared; the rest is taken as
	 * unchanged.
	 */
	WATCHED_BYTES = 1 << 16,
};

/* How sure the recorder is of a frame, until encoder_settle_conjecture() says more. */
enum conjecture {
	SURE,
	CONJECTURED, /* if never settled, samples end inside this frame and are partial */
	UNLIKELY,    /* the same; the recorder expects to refute it */
};

/* An outer frame. The encoder gives it an id when it first goes into a sample. */
struct encoder_frame {
	uint64_t id; /* 0 until then */
	bool interrupted;
	struct regs regs;
	enum conjecture conjecture; /* see encoder_repeat_frames() */
	uint64_t conjecture_number; /* 0 until it goes into a sample with that conjecture */
};

/* Told of aligned bytes in which the thread's previous sample differed: it held BEFORE. */
typedef void change_observer(void *context, const struct segment *now, const uint8_t *before);

struct encoder_sample {
	uint32_t tid;
	enum truth truth;
	const struct regs *regs;
	struct encoder_frame *const *frames; /* outermost first */
	size_t frame_count;
	struct segment segments[FCR_MAX_SEGMENTS];
	size_t segment_count;
	change_observer *observe; /* for the first segment; may be NULL */
	void *observer;
};

/* A return at which preserved registers differed from their values at the call. */
struct violation {
	uint32_t tid;
	uint64_t entry_pc, return_pc; /* the callee's first and last instruction */
	struct regset regs;
	/* If not 0, it only passed on what its own callee, which returned there, had changed. */
	uint64_t inner_return_pc;
};

/* A preserved vector register that has changed since the innermost call, but not in its value. */
struct second_half {
	uint32_t tid;
	int reg;
	uint64_t now, at_call;
};

/* Gets one whole record at a time. */
typedef void record_sink(void *context, const uint8_t *record, size_t size);

struct encoder *encoder_create(record_sink *sink, void *context);
void encoder_destroy(struct encoder *encoder);

/* The number that the next sample will get. */
uint64_t encoder_sample_count(const struct encoder *encoder);

void encoder_sample(struct encoder *encoder, const struct encoder_sample *sample);

/* The writer reads the ELF file at PATH, which is NULL for other code, and calls it NAME. */
void encoder_map(struct encoder *encoder, uint64_t start, uint64_t end, uint64_t offset,
		 const char *name, const char *path, const char *debug_path);
/* The bytes of the mapping that begins at START, which no file holds. */
void encoder_code(struct encoder *encoder, uint64_t start, const void *bytes, size_t size);
void encoder_unmap(struct encoder *encoder, uint64_t start, uint64_t end);
void encoder_thread_name(struct encoder *encoder, uint32_t tid, const char *name);
void encoder_property(struct encoder *encoder, const char *key, const char *value);
/* For the sample that comes next. */
void encoder_second_half(struct encoder *encoder, const struct second_half *half);
void encoder_thread_end(struct encoder *encoder, uint32_t tid);
void encoder_violation(struct encoder *encoder, const struct violation *violation);

/* Later amendments replace earlier ones. This is for the samples of TID from FIRST to the latest.
 */
void encoder_amend_samples(struct encoder *encoder, uint32_t tid, uint64_t first, enum truth truth);

/* The same for those before END. */
void encoder_amend_range(struct encoder *encoder, uint32_t tid, uint64_t first, uint64_t end,
			 enum truth truth);

/* A conjecture_number for several frames, which are then settled together. */
uint64_t encoder_new_conjecture(struct encoder *encoder);

/* Must follow a change to the conjecture of any of the thread's frames but the innermost. */
void encoder_repeat_frames(struct encoder *encoder, uint32_t tid);

/* Refutes the conjecture of FRAME, in later samples too, until it is settled otherwise. */
void encoder_discount_frame(struct encoder *encoder, struct encoder_frame *frame);

/* For the samples that have held FRAME with its present conjecture. It is sure from now on. */
void encoder_settle_conjecture(struct encoder *encoder, struct encoder_frame *frame,
			       enum conjecture_outcome outcome);
void encoder_amend_frame(struct encoder *encoder, uint64_t frame_id, struct regset violated);

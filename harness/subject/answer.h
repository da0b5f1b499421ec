/* What came back for one sample. It points into the message that it was read from. */
#pragma once

#include <glib.h>

#include "arch/arch.h"
#include "harness/adapters/protocol.h"
#include "harness/base/error.h"

enum answer_kind {
	ANSWER_FRAMES,
	ANSWER_CRASH,
	ANSWER_HANG,
	ANSWER_GARBAGE,
	ANSWER_NOT_ASKED,
};

struct answer_frame {
	uint64_t pc;
	enum frame_method method;
	bool interrupted;
	struct cursor regs; /* pairs of a DWARF number and a value, as they were sent */
};

struct answer {
	enum answer_kind kind;
	enum stop_reason stop;
	const char *detail; /* the adapter's words, or how it failed; never NULL */
	const struct answer_frame *frames;
	size_t frame_count;
	bool at_limit;	      /* it was allowed no more frames */
	uint64_t nanoseconds; /* the unwinder's own CPU time; 0 if it was not asked for, or not
				 known */
};

/* Reads a FRAMES message that must answer ID. STORAGE, of struct answer_frame, holds the frames. */
bool answer_read(struct answer *answer, struct cursor payload, uint32_t id, uint32_t frame_limit,
		 GArray *storage, struct fc_error *err);

/* The frame's pc, and those of its registers that ARCH has. */
void answer_frame_regs(const struct answer_frame *frame, const struct arch *arch,
		       struct regs *regs);

struct frame_match {
	struct regset given, wrong;
};

/* Holds the same to TRUTH, in the bits that MASKS has for each. Ignore those that TRUTH lacks. */
struct frame_match answer_frame_compare(const struct answer_frame *frame, const struct arch *arch,
					const struct regs *truth, const uint64_t *masks);

/* A copy in one allocation, which the caller frees with g_free(). NULL for NULL. */
struct answer *answer_copy(const struct answer *answer);

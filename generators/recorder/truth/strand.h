/* The frames of one context of execution: a thread's first, or one that makecontext made. */
#pragma once

#include "generators/recorder/truth/block.h"
#include "harness/format/encoder.h"

struct stack {
	uint64_t low, top;
	bool shares_mapping; /* nothing marks its real end: other stacks may lie above `low` */
};

/* What tells one kind of transfer from another. */
struct clues {
	uint64_t last_sp; /* after the latest transfer that was looked at */
	uint64_t last_return_pc;
	bool last_callee_was_empty, called_since_syscall;
};

/* What is kept of a signal's delivery until the handler returns. */
struct interruption {
	const struct signal_frame *layout;
	uint64_t entry_sp;
	uint64_t settled;	     /* the shadow's, when the signal came */
	struct clues clues;	     /* the same */
	const struct block *delayed; /* the transfer whose delay slot was interrupted, or NULL */
};

struct shadow_frame {
	struct encoder_frame recorded; /* the caller's pc, sp and preserved registers at the call */
	struct stack stack;	       /* the caller's */
	uint64_t callee_pc;
	bool callee_moves_sp;		 /* it is millicode, which builds its caller's frame */
	struct regset violated, amended; /* `amended` is what the recording has been told */
	uint64_t latest_calls[2]; /* the next sample when the callee made them, latest first */
	struct interruption interruption;
};

struct strand {
	GPtrArray *frames; /* outermost first; those past `depth` are kept for reuse */
	size_t depth;
	struct stack stack; /* the innermost frame's */
	bool has_had_violations, has_had_signals;
};

static const uint64_t NO_CALL = UINT64_MAX;

void strand_init(struct strand *strand, struct stack stack);
void strand_deinit(struct strand *strand);

/* A new innermost frame, of which only the pc and sp are known. */
struct shadow_frame *strand_push(struct strand *strand, uint64_t pc, uint64_t sp);

/* Drops the frames from DEPTH inwards, and goes back to the stack that they were called from. */
void strand_pop_to(struct strand *strand, size_t depth);

static inline bool stack_holds(const struct stack *stack, uint64_t sp)
{
	return sp >= stack->low && sp <= stack->top;
}

static inline struct shadow_frame *strand_frame(const struct strand *strand, size_t index)
{
	return strand->frames->pdata[index];
}

/* NULL if there is none. */
static inline struct shadow_frame *strand_innermost(const struct strand *strand)
{
	return strand->depth ? strand_frame(strand, strand->depth - 1) : NULL;
}

static inline uint64_t frame_pc(const struct shadow_frame *frame)
{
	return frame->recorded.regs.value[REG_PC];
}

static inline uint64_t frame_sp(const struct shadow_frame *frame)
{
	return frame->recorded.regs.value[REG_SP];
}

/* How far SP is below where it was when the function at DEPTH was called. */
static inline uint32_t strand_frame_size(const struct strand *strand, size_t depth, uint64_t sp)
{
	return depth ? (uint32_t)(frame_sp(strand_frame(strand, depth - 1)) - sp) : (uint32_t)sp;
}

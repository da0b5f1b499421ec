/* The frames of one context of execution: a thread's first, a coroutine's, or a part of one. */
#pragma once

#include "generators/recorder/truth/block.h"
#include "harness/format/encoder.h"

/* In place of a sample's number. */
static const uint64_t NEVER = UINT64_MAX;

struct stack {
	uint64_t low, top;
	bool shares_mapping; /* nothing marks its real end: other stacks may lie above `low` */
};

/* What tells one kind of transfer from another. */
struct clues {
	uint64_t last_sp;     /* after the latest transfer that was looked at */
	uint64_t stale_link;  /* what the latest return has left in the link register */
	uint64_t signal_mask; /* the address of the one that the latest system call set, or 0 */
};

/* What is kept of a signal's delivery until the handler returns. */
struct interruption {
	const struct signal_frame *layout;
	uint64_t entry_sp;
	uint64_t settled;	     /* the shadow's, when the signal came */
	struct clues clues;	     /* the same */
	const struct block *delayed; /* the transfer whose delay slot was interrupted, or NULL */
};

enum {
	NOT_ON_STACK = 1
};

/* Where a function keeps what it owes its caller; see saved.h. */
struct save_area {
	uint64_t slot; /* of the return address; 0 until it is looked for, or NOT_ON_STACK */
	uint64_t words,
		digest;	     /* a bit for each word around it that holds a register; their hash */
	struct regset found; /* those registers */
};

struct shadow_frame {
	struct shadow_frame *caller; /* the next frame outwards, or NULL */
	struct shadow_frame
		*boundary;  /* the next outwards that is interrupted or crosses, or NULL */
	size_t index;	    /* in its strand */
	struct stack stack; /* the one that the caller's sp is on */
	uint64_t callee_pc;
	struct site *callee; /* at callee_pc, if a call instruction led there; or NULL */
	struct site *call;   /* that instruction */
	/* The first sample after a transfer that may have left the callee, or NEVER. */
	uint64_t unsure_since;
	/* The same for one that was taken to have left the callee's own callees. */
	uint64_t landed_at;
	struct save_area saved;
	uint64_t entered_at;  /* the shadow's next sample at the call */
	struct site *jump;    /* where the call is guessed to have been made by jumping, or NULL */
	bool callee_moves_sp; /* it is millicode, which builds its caller's frame */
	bool has_strayed;     /* see frame_conjecture() */
	bool may_be_in_hook;  /* only sp spoke for the callee when a return landed in it */
	bool is_noted;	      /* the outer frames' save areas were noted at this call */
	bool crosses;	      /* the caller had taken sp away from its own frame */
	bool is_given_up;     /* sp had left it when a signal came, whose frame may lie over it */
	struct regset violated, amended; /* `amended` is what the recording has been told */
	struct encoder_frame recorded; /* the caller's pc, sp and preserved registers at the call */
	/* If it crosses: the stack that the caller was called on, and the lowest byte in use there.
	 */
	struct stack home;
	uint64_t left_at;
	struct interruption interruption;
	/* Of the vector registers at the call; see vectors.h. */
	bool has_second_halves;
	uint64_t second_halves[MAX_PRESERVED_VECTORS];
};

struct strand {
	GPtrArray
		*frames; /* each one's `recorded`, outermost first; past `depth`, kept for reuse */
	size_t depth;
	struct stack stack; /* the one that the running function was called on */
	bool partial;	    /* who called the function of its outermost frame is unknown */
	bool may_be_stale;  /* it was not suspended in good order, and may have run on unseen */
	bool shares_stack;  /* others run in the same memory while it is suspended */
	bool has_had_violations;
};

void strand_init(struct strand *strand, struct stack stack);
void strand_deinit(struct strand *strand);

/*
 * A partial strand with copies of INNERMOST and the frames outside it, up to the first that
 * crosses. Unless DISTANCE is 0, they are new frames, on a stack that far away, which the caller
 * must set.
 */
struct strand strand_copy(const struct shadow_frame *innermost, uint64_t distance);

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
	return (struct shadow_frame *)((char *)strand->frames->pdata[index] -
				       offsetof(struct shadow_frame, recorded));
}

/* NULL if there is none. */
static inline struct shadow_frame *strand_innermost(const struct strand *strand)
{
	return strand->depth ? strand_frame(strand, strand->depth - 1) : NULL;
}

/* The first from FRAME outwards that is interrupted or crosses. Either may be NULL. */
static inline struct shadow_frame *frame_boundary(struct shadow_frame *frame)
{
	return !frame || frame->recorded.interrupted || frame->crosses ? frame : frame->boundary;
}

/* The same for one that crosses. */
static inline struct shadow_frame *frame_crossing(struct shadow_frame *frame)
{
	frame = frame_boundary(frame);
	while (frame && !frame->crosses)
		frame = frame->boundary;
	return frame;
}

/* The first from FRAME outwards that is no mere guess. Either may be NULL. */
static inline struct shadow_frame *frame_past_unlikely(struct shadow_frame *frame)
{
	while (frame && frame->recorded.conjecture == UNLIKELY)
		frame = frame->caller;
	return frame;
}

/*
 * The function that would return to the innermost FRAME has taken sp elsewhere, so the frame counts
 * only if it does return. That the call was guessed rightly says nothing of this.
 */
static inline void frame_conjecture(struct shadow_frame *frame)
{
	if (frame->jump && frame->recorded.conjecture == CONJECTURED && !frame->has_strayed)
		frame->recorded.conjecture_number = 0;
	if (frame->recorded.conjecture == SURE)
		frame->recorded.conjecture = CONJECTURED;
	frame->has_strayed = true;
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
	while (depth && strand_frame(strand, depth - 1)->recorded.conjecture == UNLIKELY)
		depth--;
	return depth ? (uint32_t)(frame_sp(strand_frame(strand, depth - 1)) - sp) : (uint32_t)sp;
}

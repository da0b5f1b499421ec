/* Guest code as the tracer knows it. Sites and blocks live as long as their tracer. */
#pragma once

#include "arch/machine.h"

enum {
	MAX_FRAME_SIZES = 4
};

/* One instruction's address. */
struct site {
	uint64_t pc;
	bool sampled;	      /* with a truth, as far as is known yet */
	bool sampled_blindly; /* while its function's caller was not sure */
	uint8_t repeats;      /* how often it has been due again; see resampling.h */
	/* Of the function that begins here. */
	bool is_called, has_returned, has_switched, has_voided_code;
	bool swaps_stacks; /* it has been left for another stack; also of the instruction that left
			    */

	bool has_resumed;	   /* it is a transfer that has led to another context */
	bool may_fetch_pc;	   /* it is a call whose frame was once given up */
	bool fetches_pc;	   /* and that frame has been refuted */
	bool call_sampled;	   /* it is a call, and its callee has been sampled under it */
	bool follows_call;	   /* the instruction before it is a call that has run */
	bool follows_syscall;	   /* the same for a system call */
	bool received_return;	   /* a call has returned here */
	bool has_jumped;	   /* it has been looked at as a jump that might be a call */
	bool may_make_calls;	   /* a frame that was guessed of it has not been refuted */
	bool makes_calls;	   /* it is taken for a call */
	bool is_registrar;	   /* it begins a function that registers CFI */
	bool is_handler;	   /* the guest has named it to sigaction */
	bool interruption_sampled; /* a handler has been sampled with this as the interrupted pc */
	/* The return address with which this jump was first taken for a call, and the conjecture of
	 * that. */
	uint64_t first_return, first_conjecture;
	uint32_t refutations; /* of the frames that were guessed of this jump */
	uint32_t frame_size_at_return;
	uint8_t frame_size_count;
	uint32_t frame_sizes[MAX_FRAME_SIZES]; /* with which it has been sampled */
};

/* Instructions that run in a row. Only the last can transfer control. */
struct block {
	uint64_t start, last_pc;
	struct insn last; /* a transfer before a final delay slot counts as the last */
	struct insn
		alternate; /* the same in the other instruction set, until the block first runs */
	struct site *last_site; /* of `last` */
	uint64_t may_write;	/* see struct machine; only the plugin fills and reads it */
	unsigned count;
	/* While this is the tracer's generation, its code is mapped and none of it is new. */
	unsigned settled_in;
	unsigned settled_blindly_in; /* the same, for a thread that is not sure of its caller */
	struct site *sites[];
};

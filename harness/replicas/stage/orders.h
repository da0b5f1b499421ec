/*
 * What the adapter for in-process unwinders and its stage say to each other, over the stage's
 * standard input and output. All numbers are little-endian words of 64 bits.
 */
#pragma once

#include <stdint.h>

enum order {
	ORDER_COLUMNS, /* sp's column, the CFA's bias, a count, and the columns, the pc's first */
	ORDER_PLACE, /* address, size, and the word to fill those pages with. The reply is an errno,
			or 0 */
	ORDER_REMOVE,	/* address, size */
	ORDER_WRITE,	/* address, size, and so many bytes */
	ORDER_MODULE,	/* bias, a count, and the type, flags, address and size of each segment */
	ORDER_REGISTER, /* for __register_frame: a whole .eh_frame in libgcc, and one FDE in LLVM's
			 */
	/* A frame limit, a value for each column, a count, and the columns to report. */
	ORDER_UNWIND,
};

/* The reply to ORDER_UNWIND is a series of these, each with two words. */
enum event {
	EVENT_FRAME,	/* its pc, and whether it was interrupted */
	EVENT_REGISTER, /* a column and its value */
	/* Either ends it. The second word says whether the walk got past the stage's own frames. */
	EVENT_END,   /* what _Unwind_Backtrace returned */
	EVENT_FAULT, /* the address that it could not read */
};

enum {
	STAGE_COLUMNS = 128,
	/* The stage is linked here, and its heap follows. replicas.mk has the same number. */
	STAGE_START = 0x60000000,
	STAGE_SIZE = 0x50000000,
};

/* Stands for memory that the sample lacks. As a pointer it leads to nothing, but not to page 0. */
static const uint64_t STAGE_FILLER = 0x2d2d2d2d20;

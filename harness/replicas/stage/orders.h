/*
 * What an adapter and its stage say to each other, over the stage's standard input and output. All
 * numbers are little-endian words of 64 bits.
 */
#pragma once

#include <stdint.h>

enum order {
	ORDER_WRITE, /* address, size, and so many bytes */
	/*
	 * A frame limit, whether to time the walk, for local.c a value for each column, a count,
	 * and the columns to report.
	 */
	ORDER_UNWIND,

	/* For local.c. */
	ORDER_COLUMNS, /* sp's column, the CFA's bias, a count, and the columns, the pc's first */
	ORDER_PLACE,  /* address, size, and the word to fill those pages with. The reply is an errno
		       */
	ORDER_REMOVE, /* address, size */
	ORDER_MODULE, /* bias, a count, and the type, flags, address and size of each segment */
	ORDER_REGISTER, /* for __register_frame: a whole .eh_frame in libgcc, and one FDE in LLVM's
			 */

	ORDER_RENEW, /* a new process takes over, which has had no orders. The reply is a 0 */

	/* For remote.c. */
	ORDER_FORGET, /* all that was written, and the tables */
	ORDER_TABLE, /* its code's address and size, its kind, and its own base, address and size */
	ORDER_STACK, /* address, size, and so many bytes */
	/* The signature mask, whether there is a pc, the pc, a count, and pairs of column and
	 * value. */
	ORDER_REGISTERS,
};

enum remote_table {
	TABLE_OF_FDES, /* as in .eh_frame_hdr */
	TABLE_OF_EXIDX,
};

/* The reply to ORDER_UNWIND is a series of these, each with two words. */
enum event {
	EVENT_FRAME,	   /* its pc and its enum frame_method */
	EVENT_INTERRUPTED, /* that frame was */
	EVENT_REGISTER,	   /* a column and its value */
	EVENT_TIME,	   /* the nanoseconds of a walk that asked only for pcs */
	/* Either ends local.c's. The second word says whether the walk got past its own frames. */
	EVENT_END,   /* what _Unwind_Backtrace returned */
	EVENT_FAULT, /* the address that it could not read */
	/* This ends remote.c's: an enum stop_reason, and the size of a string, which follows. */
	EVENT_STOP,
};

enum {
	EVENT_WORDS = 3,
	STAGE_COLUMNS = 128,
	/* local.c is linked here, and its heap follows. replicas.mk has the same number. */
	STAGE_START = 0x60000000,
	STAGE_SIZE = 0x10000000,
	HEAP_SLIDE = 0x40000000, /* how far a kernel, unlike QEMU, may move the heap */
};

/* Stands for memory that the sample lacks. As a pointer it leads to nothing, but not to page 0. */
static const uint64_t STAGE_FILLER = 0x2d2d2d2d20;

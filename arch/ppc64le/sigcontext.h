/*
 * The signal frame of 64-bit Power, in either byte order. struct rt_sigframe lies above a dummy
 * frame, and its gp_regs start 232 bytes into it, right after a pointer to them.
 */
#pragma once

#include "arch/signal.h"

#define RUN(at, dwarf, count, offset, stride)                            \
	{                                                                \
		dwarf, count, (at) + (offset), stride, .mark = {(at)-8 } \
	}

/* r0-r31, nip, ctr, lr, the eight fields of cr, f0-f31, and v0-v31 behind v_regs. */
#define SIGCONTEXT(at, cr_low_word)                                                 \
	RUN(at, 0, 32, 0, 8), RUN(at, DWARF_PC, 1, 256, 0), RUN(at, 66, 1, 280, 0), \
		RUN(at, 65, 1, 288, 0), RUN(at, 68, 8, 304 + (cr_low_word), 0),     \
		RUN(at, 32, 32, 384, 8),                                            \
	{                                                                           \
		77, 32, 0, 16, .pointer = (at) + 648, .mark = {(at)-8 }             \
	}

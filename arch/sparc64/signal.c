/* struct rt_signal_frame lies at the biased sp: a register window, siginfo, then pt_regs. */
#include "arch/signal.h"

enum {
	BIAS = 2047
};

static const struct signal_slots rt[] = {
	{16, 16, BIAS, 8},	   /* l0-l7, i0-i7 */
	{0, 16, BIAS + 320, 8},	   /* g0-g7, o0-o7 */
	{DWARF_PC, 1, BIAS + 456}, /* tpc */
};

static const struct signal_frame frames[] = {
	/* libc's __rt_sigreturn_stub: mov 101, %g1; ta 0x6d */
	{SIGNAL_FRAME("\x82\x10\x20\x65\x91\xd0\x20\x6d", rt)},
};

const struct signal_abi signal_abi_sparc64 = {frames, ARRAY_LEN(frames)};

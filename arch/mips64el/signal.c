/* struct rt_sigframe, whose sigcontext starts at 192. */
#include "arch/signal.h"

static const struct signal_slots slots[] = {
	{1, 63, 200, 8},    /* r1-r31, f0-f31 */
	{DWARF_PC, 1, 768}, /* after the hi and lo registers */
};

static const struct signal_frame frames[] = {
	/* li v0, 5211; syscall */
	{SIGNAL_FRAME("\x5b\x14\x02\x24\x0c\x00\x00\x00", slots)},
};

const struct signal_abi signal_abi_mips64el = {frames, ARRAY_LEN(frames)};

/* struct rt_sigframe with SA_SIGINFO, and struct sigframe without. Slots have 64 bits. */
#include "arch/signal.h"

static const struct signal_slots rt[] = {
	{DWARF_PC, 1, 188}, /* pc */
	{1, 63, 204, 8},    /* r1-r31, f0-f31 */
};

static const struct signal_slots plain[] = {
	{DWARF_PC, 1, 36}, /* pc */
	{1, 63, 52, 8},	   /* r1-r31, f0-f31 */
};

static const struct signal_frame frames[] = {
	/* li v0, 4193; syscall */
	{SIGNAL_FRAME("\x24\x02\x10\x61\x00\x00\x00\x0c", rt)},
	/* li v0, 4119; syscall */
	{SIGNAL_FRAME("\x24\x02\x10\x17\x00\x00\x00\x0c", plain), .lacks_siginfo = true},
};

const struct signal_abi signal_abi_mips = {frames, ARRAY_LEN(frames)};

/* struct rt_sigframe: a siginfo, then a ucontext whose sigcontext starts at 288. */
#include "arch/signal.h"

static const struct signal_slots slots[] = {
	{DWARF_PC, 1, 288}, /* in the place of x0 */
	{1, 31, 292, 4},    /* x1-x31 */
	{32, 32, 416, 8},   /* f0-f31 */
};

static const struct signal_frame frames[] = {
	/* li a7, 139; ecall */
	{SIGNAL_FRAME("\x93\x08\xb0\x08\x73\x00\x00\x00", slots)},
};

const struct signal_abi signal_abi_riscv32 = {frames, ARRAY_LEN(frames)};

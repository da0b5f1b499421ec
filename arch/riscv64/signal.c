/* struct rt_sigframe: a siginfo, then a ucontext whose sigcontext starts at 304. */
#include "arch/signal.h"

static const struct signal_slots slots[] = {
	{DWARF_PC, 1, 304}, /* in the place of x0 */
	{1, 63, 312, 8},    /* x1-x31, f0-f31 */
};

static const struct signal_frame frames[] = {
	{SIGNAL_FRAME("\x93\x08\xb0\x08\x73\0\0\0", slots)}, /* li a7, 139; ecall */
};

const struct signal_abi signal_abi_riscv64 = {frames, ARRAY_LEN(frames)};

/* struct rt_sigframe: a siginfo, then a ucontext whose sigcontext starts at 304. */
#include "arch/signal.h"

static const struct signal_slots slots[] = {
	{DWARF_PC, 1, 304}, /* pc */
	{1, 31, 320, 8},    /* r1-r31 */
	/* f0-f31 are in the first extended context, which is that of the widest unit in use. */
	{32, 32, 592, 8, .mark = {576, 0x46505501}},  /* FPU */
	{32, 32, 592, 16, .mark = {576, 0x53580001}}, /* LSX */
	{32, 32, 592, 32, .mark = {576, 0x41535801}}, /* LASX */
};

static const struct signal_frame frames[] = {
	/* ori a7, zero, 139; syscall 0 */
	{SIGNAL_FRAME("\x0b\x2c\x82\x03\x00\x00\x2b\x00", slots)},
};

const struct signal_abi signal_abi_loongarch64 = {frames, ARRAY_LEN(frames)};

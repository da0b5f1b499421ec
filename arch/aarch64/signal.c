/* struct rt_sigframe: a siginfo, then a ucontext whose sigcontext starts at 304. */
#include "arch/signal.h"

static const struct signal_slots slots[] = {
	{0, 33, 312, 8}, /* x0-x30, sp, pc */
	{64, 32, 608, 16,
	 .mark = {592, 0x46508001}}, /* v0-v31: fpsimd_context is the first of the extra records */
};

static const struct signal_frame frames[] = {
	{SIGNAL_FRAME("\x68\x11\x80\xd2\x01\0\0\xd4", slots)}, /* mov x8, #139; svc #0 */
};

/* The extra records begin at 592, and have 4,096 bytes. */
const struct signal_abi signal_abi_aarch64 = {frames, ARRAY_LEN(frames), .frame_size = 592 + 4096};

/* struct rt_sigframe with SA_SIGINFO, and struct sigframe without. */
#include "arch/signal.h"

static const struct signal_slots rt[] = {
	{0, 16, 160, 4},	/* r0-r15 */
	{DWARF_STATUS, 1, 224}, /* cpsr */
	{256, 16, 368, 8},	/* d0-d15 */
};

static const struct signal_slots plain[] = {
	{0, 16, 32, 4},	       /* r0-r15 */
	{DWARF_STATUS, 1, 96}, /* cpsr */
	{256, 16, 240, 8},     /* d0-d15 */
};

static const struct signal_frame frames[] = {
	/* mov r7, #173; svc 0, in Thumb and in A32 */
	{SIGNAL_FRAME("\x4f\xf0\xad\x07\x00\xdf", rt)},
	{SIGNAL_FRAME("\xad\x70\xa0\xe3\x00\x00\x00\xef", rt)},
	/* the same with #119 */
	{SIGNAL_FRAME("\x4f\xf0\x77\x07\x00\xdf", plain), .lacks_siginfo = true},
	{SIGNAL_FRAME("\x77\x70\xa0\xe3\x00\x00\x00\xef", plain), .lacks_siginfo = true},
};

const struct signal_abi signal_abi_arm = {frames, ARRAY_LEN(frames)};

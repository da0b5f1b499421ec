/* struct rt_sigframe with SA_SIGINFO, and struct sigframe without. */
#include "arch/signal.h"

static const struct signal_slots rt[] = {
	{0, 16, 168, 4},    /* d0-d7, a0-a7 */
	{DWARF_PC, 1, 232}, /* pc */
	{16, 8, 252, 12},   /* fp0-fp7 */
};

static const struct signal_slots plain[] = {
	{15, 1, 24},	   /* sp; the handler itself keeps the preserved registers */
	{0, 2, 28, 4},	   /* d0, d1 */
	{8, 2, 36, 4},	   /* a0, a1 */
	{DWARF_PC, 1, 46}, /* pc */
};

static const struct signal_frame frames[] = {
	/* moveq #82, d0; not.b d0; trap #0 */
	{SIGNAL_FRAME("\x70\x52\x46\x00\x4e\x40", rt)},
	/* moveq #119, d0; trap #0 */
	{SIGNAL_FRAME("\x70\x77\x4e\x40", plain), .lacks_siginfo = true},
};

const struct signal_abi signal_abi_m68k = {frames, ARRAY_LEN(frames), .return_pops = 4};

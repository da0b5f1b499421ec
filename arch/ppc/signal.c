/* struct rt_sigframe with SA_SIGINFO, and struct sigframe without. Offsets as QEMU has them. */
#include "arch/signal.h"

static const struct signal_slots rt[] = {
	{0, 32, 400, 4},    /* r0-r31 */
	{DWARF_PC, 1, 528}, /* nip */
	{66, 1, 540},	    /* ctr */
	{65, 1, 544},	    /* lr */
	{68, 8, 552, 0},    /* cr */
	{32, 32, 592, 8},   /* f0-f31 */
};

static const struct signal_slots plain[] = {
	{0, 32, 96, 4},	    /* r0-r31 */
	{DWARF_PC, 1, 224}, /* nip */
	{66, 1, 236},	    /* ctr */
	{65, 1, 240},	    /* lr */
	{68, 8, 248, 0},    /* cr */
	{32, 32, 288, 8},   /* f0-f31 */
};

static const struct signal_frame frames[] = {
	/* li r0, 172; sc */
	{SIGNAL_FRAME("\x38\x00\x00\xac\x44\x00\x00\x02", rt)},
	/* li r0, 119; sc */
	{SIGNAL_FRAME("\x38\x00\x00\x77\x44\x00\x00\x02", plain), .lacks_siginfo = true},
};

const struct signal_abi signal_abi_ppc = {frames, ARRAY_LEN(frames)};

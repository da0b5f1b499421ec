/* struct rt_sigframe lies above a dummy frame, and its gp_regs start 232 bytes into it. */
#include "arch/signal.h"

static const struct signal_slots above_128[] = {
	{0, 32, 360, 8},		  /* r0-r31 */
	{DWARF_PC, 1, 616},		  /* nip */
	{66, 1, 640},			  /* ctr */
	{65, 1, 648},			  /* lr */
	{68, 8, 668, 0},		  /* the low word of cr's slot */
	{32, 32, 744, 8},		  /* f0-f31 */
	{77, 32, 0, 16, .pointer = 1008}, /* v0-v31 */
};

static const struct signal_slots above_144[] = {
	{0, 32, 376, 8},		  /* r0-r31 */
	{DWARF_PC, 1, 632},		  /* nip */
	{66, 1, 656},			  /* ctr */
	{65, 1, 664},			  /* lr */
	{68, 8, 684, 0},		  /* the low word of cr's slot */
	{32, 32, 760, 8},		  /* f0-f31 */
	{77, 32, 0, 16, .pointer = 1024}, /* v0-v31 */
};

static const struct signal_frame frames[] = {
	/* addi r1, r1, 128; li r0, 172; sc */
	{SIGNAL_FRAME("\x38\x21\x00\x80\x38\x00\x00\xac\x44\x00\x00\x02", above_128),
	 .popped_at = 4, .pops = 128},
	/* Emulators leave the dummy frame in place, and pad it as the 32-bit kernel does. */
	{SIGNAL_FRAME("\x38\x00\x00\xac\x44\x00\x00\x02", above_144)},
};

const struct signal_abi signal_abi_ppc64 = {frames, ARRAY_LEN(frames)};

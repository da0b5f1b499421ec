/* struct rt_sigframe lies above a dummy frame, and its gp_regs start 232 bytes into it. */
#include "arch/signal.h"

/* r0-r31, nip, ctr, lr, the eight fields of cr, f0-f31, and v0-v31 behind v_regs. */
#define SIGCONTEXT(at)                                                                         \
	{0, 32, (at), 8}, {DWARF_PC, 1, (at) + 256}, {66, 1, (at) + 280}, {65, 1, (at) + 288}, \
		{68, 8, (at) + 304, 0}, {32, 32, (at) + 384, 8},                               \
	{                                                                                      \
		77, 32, 0, 16, .pointer = (at) + 648                                           \
	}

static const struct signal_slots above_128[] = {SIGCONTEXT(128 + 232)};
static const struct signal_slots above_144[] = {SIGCONTEXT(144 + 232)};

static const struct signal_frame frames[] = {
	/* addi r1, r1, 128; li r0, 172; sc */
	{SIGNAL_FRAME("\x80\0\x21\x38\xac\0\0\x38\x02\0\0\x44", above_128), .popped_at = 4,
	 .pops = 128},
	/* Emulators leave the dummy frame in place, and pad it as the 32-bit kernel does. */
	{SIGNAL_FRAME("\xac\0\0\x38\x02\0\0\x44", above_144)},
};

const struct signal_abi signal_abi_ppc64le = {frames, ARRAY_LEN(frames)};

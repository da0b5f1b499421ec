#include "arch/ppc64le/sigcontext.h"

static const struct signal_slots kernel[] = {SIGCONTEXT(128 + 232, 4)};

/* Older releases of QEMU pad the dummy frame as the 32-bit kernel does. */
static const struct signal_slots emulator[] = {SIGCONTEXT(128 + 232, 4), SIGCONTEXT(144 + 232, 4)};

static const struct signal_frame frames[] = {
	/* addi r1, r1, 128; li r0, 172; sc */
	{SIGNAL_FRAME("\x38\x21\x00\x80\x38\x00\x00\xac\x44\x00\x00\x02", kernel), .popped_at = 4,
	 .pops = 128},
	/* Emulators leave the dummy frame in place. */
	{SIGNAL_FRAME("\x38\x00\x00\xac\x44\x00\x00\x02", emulator)},
};

const struct signal_abi signal_abi_ppc64 = {frames, ARRAY_LEN(frames)};

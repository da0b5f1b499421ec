#include "arch/ppc64le/sigcontext.h"

static const struct signal_slots kernel[] = {SIGCONTEXT(128 + 232, 0)};

/* Older releases of QEMU pad the dummy frame as the 32-bit kernel does. */
static const struct signal_slots emulator[] = {SIGCONTEXT(128 + 232, 0), SIGCONTEXT(144 + 232, 0)};

static const struct signal_frame frames[] = {
	/* addi r1, r1, 128; li r0, 172; sc */
	{SIGNAL_FRAME("\x80\0\x21\x38\xac\0\0\x38\x02\0\0\x44", kernel), .popped_at = 4,
	 .pops = 128},
	/* Emulators leave the dummy frame in place. */
	{SIGNAL_FRAME("\xac\0\0\x38\x02\0\0\x44", emulator)},
};

const struct signal_abi signal_abi_ppc64le = {frames, ARRAY_LEN(frames)};

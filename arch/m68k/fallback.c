/* The frame that `link %a6` makes. */
#include "arch/fallback.h"

const struct fallback fallback_m68k = {
	.chain = {CHAIN_FRAME_POINTER, .pointer = 14, .return_at = 4, .caller_sp = 8},
	FALLBACK_QEMU_SIGRETURN("\x70\x77\x4e\x40\x70\x52\x46\0\x4e\x40"),
};

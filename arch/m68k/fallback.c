/* The frame that `link %a6` makes. */
#include "arch/fallback.h"

const struct fallback fallback_m68k = {
	.chain = {CHAIN_FRAME_POINTER, .pointer = 14, .return_at = 4, .caller_sp = 8},
};

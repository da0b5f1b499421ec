/* The frame pointer, r22, holds the CFA. */
#include "arch/fallback.h"

/* clang-format off */
#define PAGE  4, 0x1c00000f, 0xfe00001f, 1 /* pcaddu12i t3 */
#define LOAD  4, 0x28c001ef, 0xffc003ff, 1 /* ld.d t3, t3, N */
#define LINK  4, 0x4c0001ed, 0xffffffff, 1 /* jirl t1, t3, 0 */

static const struct plt_stub stubs[] = {
	{{{PAGE}, {LOAD}, {LINK}}},
};

static const struct regset_run live_regs[] = {
	{NT_PRSTATUS, 0, 8, 0, 32},
	{NT_PRSTATUS, 264, 8, DWARF_PC, 1},
	{0},
};
/* clang-format on */

const struct fallback fallback_loongarch64 = {
	FALLBACK_STUBS(stubs),
	.chain = {CHAIN_FRAME_POINTER, .pointer = 22, .pointer_at = -16, .return_at = -8},
	.live_regs = live_regs,
	FALLBACK_QEMU_SIGRETURN("\x0b\x2c\x82\x03\0\0\x2b\0"),
};

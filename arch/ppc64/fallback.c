/* ELF V1. GNU ld gives its call stubs CFI. */
#include "arch/fallback.h"

/* clang-format off */
static const struct regset_run live_regs[] = {
	{NT_PRSTATUS, 0, 8, 0, 32},
	{NT_PRSTATUS, 256, 8, DWARF_PC, 1},
	{NT_PRSTATUS, 280, 8, 66, 1},
	{NT_PRSTATUS, 288, 8, 65, 1},
	{NT_PRFPREG, 0, 8, 32, 32},
	{0},
};
/* clang-format on */

const struct fallback fallback_ppc64 = {
	.chain = {CHAIN_BACK, .return_at = 16},
	.live_regs = live_regs,
	FALLBACK_QEMU_SIGRETURN("\x38\0\0\x77\x44\0\0\x02\x38\0\0\xac\x44\0\0\x02"),
};

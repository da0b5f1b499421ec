/* The secure PLT's call stubs. */
#include "arch/fallback.h"

/* clang-format off */
#define LOAD      4, 0x817e0000, 0xffff0000, 65 /* lwz r11, N(r30) */
#define HIGH      4, 0x3d7e0000, 0xffff0000, 65 /* addis r11, r30, N */
#define ABSOLUTE  4, 0x3d600000, 0xffff0000, 65 /* lis r11, N */
#define LOAD_FAR  4, 0x816b0000, 0xffff0000, 65 /* lwz r11, N(r11) */
#define TARGET    4, 0x7d6903a6, 0xffffffff, 65 /* mtctr r11 */
#define JUMP      4, 0x4e800420, 0xffffffff, 65 /* bctr */

static const struct plt_stub stubs[] = {
	{{{LOAD}, {TARGET}, {JUMP}}},
	{{{HIGH}, {LOAD_FAR}, {TARGET}, {JUMP}}},
	{{{ABSOLUTE}, {LOAD_FAR}, {TARGET}, {JUMP}}},
};

static const struct regset_run live_regs[] = {
	{NT_PRSTATUS, 0, 4, 0, 32},
	{NT_PRSTATUS, 128, 4, DWARF_PC, 1},
	{NT_PRSTATUS, 140, 4, 66, 1},
	{NT_PRSTATUS, 144, 4, 65, 1},
	{NT_PRFPREG, 0, 8, 32, 32},
	{0},
};
/* clang-format on */

const struct fallback fallback_ppc = {
	FALLBACK_STUBS(stubs),
	.chain = {CHAIN_BACK, .return_at = 4},
	.live_regs = live_regs,
	FALLBACK_QEMU_SIGRETURN("\x38\0\0\x77\x44\0\0\x02\x38\0\0\xac\x44\0\0\x02"),
};

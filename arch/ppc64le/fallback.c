/* Call stubs lie in .text, so they are known by the store of the caller's TOC pointer. */
#include "arch/fallback.h"

/* clang-format off */
#define SAVE_TOC  4, 0xf8410018, 0xffffffff, 65 /* std r2, 24(r1) */
#define HIGH      4, 0x3d820000, 0xffff0000, 65 /* addis r12, r2, N */
#define LOAD_FAR  4, 0xe98c0000, 0xffff0003, 65 /* ld r12, N(r12) */
#define LOAD      4, 0xe9820000, 0xffff0003, 65 /* ld r12, N(r2) */
#define TARGET    4, 0x7d8903a6, 0xffffffff, 65 /* mtctr r12 */
#define JUMP      4, 0x4e800420, 0xffffffff, 65 /* bctr */

static const struct plt_stub stubs[] = {
	{{{SAVE_TOC}, {LOAD}, {TARGET}, {JUMP}}},
	{{{SAVE_TOC}, {HIGH}, {LOAD_FAR}, {TARGET}, {JUMP}}},
};

static const struct regset_run live_regs[] = {
	{NT_PRSTATUS, 0, 8, 0, 32},
	{NT_PRSTATUS, 256, 8, DWARF_PC, 1},
	{NT_PRSTATUS, 280, 8, 66, 1},
	{NT_PRSTATUS, 288, 8, 65, 1},
	{NT_PRFPREG, 0, 8, 32, 32},
	{0},
};
/* clang-format on */

const struct fallback fallback_ppc64le = {
	FALLBACK_STUBS(stubs),
	.chain = {CHAIN_BACK, .return_at = 16},
	FALLBACK_QEMU_SIGRETURN("\x77\0\0\x38\x02\0\0\x44\xac\0\0\x38\x02\0\0\x44"),
	.live_regs = live_regs,
};

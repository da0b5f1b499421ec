/* The back chain exists only in code built with -mbackchain. */
#include "arch/fallback.h"

/* clang-format off */
#define SLOT     6, 0xc01000000000, 0xffff00000000, 14 /* larl %r1 */
#define LOAD     6, 0xe31010000004, 0xfffff000ffff, 14 /* lg %r1, N(%r1) */
#define JUMP     2, 0x000007f1, 0x0000ffff, 14 /* br %r1 */
#define HERE     2, 0x00000d10, 0x0000ffff, 14 /* basr %r1, 0 */
#define INDEX    6, 0xe310100c0014, 0xffffffffffff, 14 /* lgf %r1, 12(%r1) */
#define RESOLVE  6, 0xc0f400000000, 0xffff00000000, 14 /* jg */
#define SAVE     6, 0xe310f0380024, 0xffffffffffff, 14 /* stg %r1, 56(%r15) */
#define COPY     6, 0xd207f0301008, 0xffffffffffff, 14 /* mvc 48(8,%r15), 8(%r1) */

static const struct plt_stub stubs[] = {
	{{{SLOT}, {LOAD}, {JUMP}, {HERE}, {INDEX}, {RESOLVE}}},
	{{{SAVE}, {SLOT}, {COPY}, {LOAD}, {JUMP}}},
};

static const struct regset_run live_regs[] = {
	{NT_PRSTATUS, 8, 8, DWARF_PC, 1},
	{NT_PRSTATUS, 16, 8, 0, 16},
	{NT_PRFPREG, 8, 16, 16, 4},
	{NT_PRFPREG, 16, 16, 20, 4},
	{NT_PRFPREG, 72, 16, 24, 4},
	{NT_PRFPREG, 80, 16, 28, 4},
	{0},
};
/* clang-format on */

const struct fallback fallback_s390x = {
	FALLBACK_STUBS(stubs),
	.chain = {CHAIN_BACK, .return_at = 112},
	FALLBACK_QEMU_SIGRETURN("\x0a\x77\x0a\xad"),
	.live_regs = live_regs,
};

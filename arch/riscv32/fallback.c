/* The psABI's PLT. The frame pointer, s0, holds the CFA. */
#include "arch/fallback.h"

/* clang-format off */
#define PAGE      4, 0x00000e17, 0x00000fff, 1 /* auipc t3 */
#define LOAD      4, 0x000e2e03, 0x000fffff, 1 /* lw t3, N(t3) */
#define LINK      4, 0x000e0367, 0xffffffff, 1 /* jalr t1, t3 */
#define GOT       4, 0x00000397, 0x00000fff, 1 /* auipc t2 */
#define SUBTRACT  4, 0x41c30333, 0xffffffff, 1 /* sub t1, t1, t3 */
#define RESOLVER  4, 0x0003ae03, 0x000fffff, 1 /* lw t3, N(t2) */
#define REBASE    4, 0xfd430313, 0xffffffff, 1 /* addi t1, t1, -44 */
#define TABLE     4, 0x00038293, 0x000fffff, 1 /* addi t0, t2, N */
#define SCALE     4, 0x00035313, 0x000fffff, 1 /* srli t1, t1, N */
#define MAP       4, 0x0002a283, 0x000fffff, 1 /* lw t0, N(t0) */
#define JUMP      4, 0x000e0067, 0xffffffff, 1 /* jr t3 */

static const struct plt_stub stubs[] = {
	{{{PAGE}, {LOAD}, {LINK}}},
	{{{GOT}, {SUBTRACT}, {RESOLVER}, {REBASE}, {TABLE}, {SCALE}, {MAP}, {JUMP}}},
};

static const struct regset_run live_regs[] = {
	{NT_PRSTATUS, 0, 4, DWARF_PC, 1},
	{NT_PRSTATUS, 4, 4, 1, 31},
	{NT_PRFPREG, 0, 8, 32, 32},
	{0},
};
/* clang-format on */

const struct fallback fallback_riscv32 = {
	FALLBACK_STUBS(stubs),
	.chain = {CHAIN_FRAME_POINTER, .pointer = 8, .pointer_at = -8, .return_at = -4},
	FALLBACK_QEMU_SIGRETURN("\x93\x08\xb0\x08\x73\0\0\0"),
	.live_regs = live_regs,
};

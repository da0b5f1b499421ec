/* The PLT of an executable, and that of position-independent code, which goes through ebx. */
#include "arch/fallback.h"

/* clang-format off */
#define JUMP_SLOT   6, 0x000025ff, 0x0000ffff, LINK_ON_STACK /* jmp *N */
#define JUMP_GOT    6, 0x0000a3ff, 0x0000ffff, LINK_ON_STACK /* jmp *N(%ebx) */
#define PUSH_GOT    6, 0x0004b3ff, 0xffffffffffff, LINK_ON_STACK /* push 4(%ebx) */
#define PUSH_INDEX  5, 0x00000068, 0x000000ff, LINK_ON_STACK /* push $N */
#define JUMP        5, 0x000000e9, 0x000000ff, LINK_ON_STACK /* jmp */

static const struct plt_stub stubs[] = {
	{{{JUMP_SLOT, 0}, {PUSH_INDEX, 0}, {JUMP, 4}}},
	{{{JUMP_GOT, 0}, {PUSH_INDEX, 0}, {JUMP, 4}}},
	{{{PUSH_GOT, 4}, {JUMP_GOT, 8}}},
};

static const struct regset_run live_regs[] = {
	{NT_PRSTATUS, 0, 4, 3, 1},
	{NT_PRSTATUS, 4, 4, 1, 2},
	{NT_PRSTATUS, 12, 4, 6, 2},
	{NT_PRSTATUS, 20, 4, 5, 1},
	{NT_PRSTATUS, 24, 4, 0, 1},
	{NT_PRSTATUS, 48, 4, 8, 1},
	{NT_PRSTATUS, 60, 4, 4, 1},
	{0},
};
/* clang-format on */

const struct fallback fallback_i386 = {
	FALLBACK_STUBS(stubs),
	.chain = {CHAIN_FRAME_POINTER, .pointer = 5, .return_at = 4, .caller_sp = 8},
	.live_regs = live_regs,
};

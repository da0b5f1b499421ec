/* The PLT forms of GNU ld and lld, with and without indirect branch tracking. */
#include "arch/fallback.h"

/* clang-format off */
#define ENDBR		4, 0xfa1e0ff3, 0xffffffff, LINK_ON_STACK
#define JUMP_SLOT	6, 0x25ff, 0xffff, LINK_ON_STACK
#define PUSH_SLOT	6, 0x35ff, 0xffff, LINK_ON_STACK
#define PUSH_INDEX	5, 0x68, 0xff, LINK_ON_STACK
#define JUMP		5, 0xe9, 0xff, LINK_ON_STACK
#define NOP2		2, 0x9066, 0xffff, LINK_ON_STACK
#define NOP4		4, 0x00401f0f, 0xffffffff, LINK_ON_STACK
#define NOP6		6, 0x441f0f66, 0xffffffffffff, LINK_ON_STACK

static const struct plt_stub stubs[] = {
	{{{JUMP_SLOT, 0}, {PUSH_INDEX, 0}, {JUMP, 8}}},
	{{{PUSH_SLOT, 8}, {JUMP_SLOT, 16}, {NOP4, 16}}},
	{{{JUMP_SLOT, 0}, {NOP2, 0}}},
	{{{ENDBR, 0}, {JUMP_SLOT, 0}, {NOP6, 0}}},
	{{{ENDBR, 0}, {PUSH_INDEX, 0}, {JUMP, 8}, {NOP2, 8}}},
};

/* struct user_regs_struct, and the xmm registers of struct user_fpregs_struct. */
static const struct regset_run live_regs[] = {
	{NT_PRSTATUS, 0, 8, 15, 1},   {NT_PRSTATUS, 8, 8, 14, 1},  {NT_PRSTATUS, 16, 8, 13, 1},
	{NT_PRSTATUS, 24, 8, 12, 1},  {NT_PRSTATUS, 32, 8, 6, 1},  {NT_PRSTATUS, 40, 8, 3, 1},
	{NT_PRSTATUS, 48, 8, 11, 1},  {NT_PRSTATUS, 56, 8, 10, 1}, {NT_PRSTATUS, 64, 8, 9, 1},
	{NT_PRSTATUS, 72, 8, 8, 1},   {NT_PRSTATUS, 80, 8, 0, 1},  {NT_PRSTATUS, 88, 8, 2, 1},
	{NT_PRSTATUS, 96, 8, 1, 1},   {NT_PRSTATUS, 104, 8, 4, 2}, {NT_PRSTATUS, 128, 8, 16, 1},
	{NT_PRSTATUS, 152, 8, 7, 1},  {NT_PRFPREG, 160, 16, 17, 16}, {0},
};
/* clang-format on */

const struct fallback fallback_x86_64 = {
	FALLBACK_STUBS(stubs),
	.chain = {CHAIN_FRAME_POINTER, .pointer = 6, .return_at = 8, .caller_sp = 16},
	.live_regs = live_regs,
};

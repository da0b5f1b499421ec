/* A frame record may lie anywhere in its frame (AAPCS64), so it does not give sp. */
#include "arch/fallback.h"

/* clang-format off */
#define BTI    4, 0xd503245f, 0xffffffff, 30 /* bti c */
#define PUSH   4, 0xa9bf7bf0, 0xffffffff, 30 /* stp x16, x30, [sp, #-16]! */
#define PAGE   4, 0x90000010, 0x9f00001f, 30 /* adrp x16 */
#define LOAD   4, 0xf9400211, 0xffc003ff, 30 /* ldr x17, [x16, #N] */
#define ADD    4, 0x91000210, 0xffc003ff, 30 /* add x16, x16, #N */
#define CHECK  4, 0xd503219f, 0xffffffff, 30 /* autia1716 */
#define JUMP   4, 0xd61f0220, 0xffffffff, 30 /* br x17 */

static const struct plt_stub stubs[] = {
	/* The header ends as an entry does, so it comes first. */
	{{{PUSH, 0}, {PAGE, 16}, {LOAD, 16}, {ADD, 16}, {JUMP, 16}}},
	{{{PAGE}, {LOAD}, {ADD}, {JUMP}}},
	{{{PAGE}, {LOAD}, {ADD}, {CHECK}, {JUMP}}},
	{{{BTI}, {PUSH}, {PAGE, 16}, {LOAD, 16}}},
	{{{BTI}, {PAGE}, {LOAD}, {ADD}, {JUMP}}},
	{{{BTI}, {PAGE}, {LOAD}, {ADD}, {CHECK}, {JUMP}}},
};

static const struct regset_run live_regs[] = {
	{NT_PRSTATUS, 0, 8, 0, 33},
	{NT_PRFPREG, 0, 16, 64, 32},
	{0},
};
/* clang-format on */

const struct fallback fallback_aarch64 = {
	FALLBACK_STUBS(stubs),
	.chain = {CHAIN_FRAME_POINTER, .pointer = 29, .return_at = 8, .caller_sp = 16,
		  .caller_sp_is_bound = true},
	FALLBACK_QEMU_SIGRETURN("\x68\x11\x80\xd2\x01\0\0\xd4"),
	.signature_note = NT_ARM_PAC_MASK,
	.live_regs = live_regs,
};

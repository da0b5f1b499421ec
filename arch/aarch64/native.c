/* struct user_pt_regs, struct user_fpsimd_state, and the header of the SVE state. */
#include "arch/native.h"

#include <signal.h>

static const struct native_bank banks[] = {
	{NT_PRSTATUS, 0, 33, 0, 8}, /* x0-x30, sp, pc */
	{NT_PRFPREG, 64, 32, 0, 16},
	{NT_ARM_SVE, 46, 1, 8, .size = 2, .shift = 3}, /* vg, from the vector's bytes */
	{0},
};

static int64_t branch_offset(const uint8_t *code)
{
	const uint32_t word = (uint32_t)load_uint(code, 4, false);

	if ((word & 0x7c000000) == 0x14000000) /* b, bl */
		return 4 * signed_field(word, 0, 26);
	if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz, cbnz */
		return 4 * signed_field(word, 5, 19);
	return (word & 0x7e000000) == 0x36000000 ? 4 * signed_field(word, 5, 14)
						 : 0; /* tbz, tbnz */
}

const struct native native_aarch64 = {
#ifdef __AARCH64EL__
	.is_host = true,
#endif
	.banks = banks,
	.breakpoint = PATCH("\0\0\x20\xd4"), /* brk #0 */
	.breakpoint_code = TRAP_BRKPT,
	.syscall = PATCH("\x01\0\0\xd4"),
	.mprotect = 226,
	.branch_offset = branch_offset,
};

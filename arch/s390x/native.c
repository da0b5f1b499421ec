/* s390_regs, and s390_fp_regs in the four runs in which DWARF numbers them. */
#include "arch/native.h"

#include <signal.h>

static const struct native_bank banks[] = {
	{NT_PRSTATUS, DWARF_PC, 1, 8}, {NT_PRSTATUS, 0, 16, 16, 8},
	{NT_PRSTATUS, 48, 16, 144, 4}, {NT_PRFPREG, 16, 4, 8, 16},
	{NT_PRFPREG, 20, 4, 16, 16},   {NT_PRFPREG, 24, 4, 72, 16},
	{NT_PRFPREG, 28, 4, 80, 16},   {0},
};

/* Only calls: no sequence here has to run unstepped. */
static int64_t branch_offset(const uint8_t *code)
{
	const uint32_t operand = (uint32_t)load_uint(code + 2, 4, true);

	if ((code[1] & 15) != 5)
		return 0;
	return code[0] == 0xc0	 ? 2 * signed_field(operand, 0, 32)  /* brasl */
	       : code[0] == 0xa7 ? 2 * signed_field(operand, 16, 16) /* bras */
				 : 0;
}

const struct native native_s390x = {
	.no_canary = {6, 1}, /* the fifth argument */
#ifdef __s390x__
	.is_host = true,
#endif
	.banks = banks,
	.breakpoint = PATCH("\0\x01"),
	.stops_past_breakpoint = true,
	.breakpoint_code = TRAP_BRKPT,
	.syscall = PATCH("\x0a\0"),
	.mprotect = 125,
	.branch_offset = branch_offset,
};

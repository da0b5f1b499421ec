/* struct pt_regs, then the floating-point and the vector registers. */
#include "arch/native.h"

#include <signal.h>

static const struct native_bank banks[] = {
	{NT_PRSTATUS, 0, 32, 0, 8},
	{NT_PRSTATUS, DWARF_PC, 1, 256},
	{NT_PRSTATUS, 66, 1, 280},    /* ctr */
	{NT_PRSTATUS, 65, 1, 288},    /* lr */
	{NT_PRSTATUS, 68, 8, 304, 0}, /* the fields of cr */
	{NT_PRFPREG, 32, 32, 0, 8},
	{NT_PPC_VMX, 77, 32, 0, 16},
	{0},
};

static int64_t branch_offset(const uint8_t *code)
{
	const uint32_t word = (uint32_t)load_uint(code, 4, false);

	if (word & 2) /* to an absolute address */
		return 0;
	return word >> 26 == 18	  ? 4 * signed_field(word, 2, 24)
	       : word >> 26 == 16 ? 4 * signed_field(word, 2, 14)
				  : 0;
}

/* Callers that share the TOC skip two instructions: addis r2, r12 or lis r2, and addi r2, r2. */
static unsigned second_entry(const uint8_t *code)
{
	const uint64_t first = load_uint(code + 2, 2, false);

	return (first == 0x3c4c || first == 0x3c40) && load_uint(code + 6, 2, false) == 0x3842 ? 8
											       : 0;
}

const struct native native_ppc64le = {
#if defined __powerpc64__ && defined __LITTLE_ENDIAN__
	.is_host = true,
#endif
	.banks = banks,
	.breakpoint = PATCH("\x08\0\xe0\x7f"), /* trap */
	.breakpoint_code = TRAP_BRKPT,
	.syscall = PATCH("\x02\0\0\x44"),
	.mprotect = 125,
	.vdso_calls_handler = true,
	.branch_offset = branch_offset,
	.second_entry = second_entry,
};

/* struct user_regs_struct, and the fxsave area. */
#include "arch/x86_64/native.h"

static const struct native_bank banks[] = {
	{NT_PRSTATUS, 15, 1, 0},  {NT_PRSTATUS, 14, 1, 8},	 {NT_PRSTATUS, 13, 1, 16},
	{NT_PRSTATUS, 12, 1, 24}, {NT_PRSTATUS, 6, 1, 32},	 {NT_PRSTATUS, 3, 1, 40},
	{NT_PRSTATUS, 11, 1, 48}, {NT_PRSTATUS, 10, 1, 56},	 {NT_PRSTATUS, 9, 1, 64},
	{NT_PRSTATUS, 8, 1, 72},  {NT_PRSTATUS, 0, 1, 80},	 {NT_PRSTATUS, 2, 1, 88},
	{NT_PRSTATUS, 1, 1, 96},  {NT_PRSTATUS, 4, 2, 104, 8},	 {NT_PRSTATUS, DWARF_PC, 1, 128},
	{NT_PRSTATUS, 7, 1, 152}, {NT_PRFPREG, 17, 16, 160, 16}, {0},
};

/* Only calls: no sequence here has to run unstepped. */
int64_t x86_branch_offset(const uint8_t *code)
{
	return code[0] == 0xe8 ? 5 + signed_field((uint32_t)load_uint(code + 1, 4, false), 0, 32)
			       : 0;
}

/* rep or repne, an operand-size prefix before or after it, and movs, cmps, stos, lods or scas. */
unsigned x86_repeating_size(const uint8_t *code)
{
	unsigned at = code[0] == 0x66;

	if (code[at] != 0xf2 && code[at] != 0xf3)
		return 0;
	at += code[at + 1] == 0x66 || code[at + 1] == 0x48 ? 2 : 1;
	return code[at] >= 0xa4 && code[at] <= 0xaf && (code[at] & 0xfe) != 0xa8 ? at + 1 : 0;
}

const struct native native_x86_64 = {
#ifdef __x86_64__
	.is_host = true,
#endif
	.banks = banks,
	X86_NATIVE(144),
	.syscall = PATCH("\x0f\x05"),
	.mprotect = 10,
};

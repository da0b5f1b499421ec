/* struct user_regs_struct, which a 64-bit kernel gives in this form too. */
#include "arch/x86_64/native.h"

static const struct native_bank banks[] = {
	{NT_PRSTATUS, 3, 1, 0},	    {NT_PRSTATUS, 1, 2, 4, 4},
	{NT_PRSTATUS, 6, 2, 12, 4}, {NT_PRSTATUS, 5, 1, 20},
	{NT_PRSTATUS, 0, 1, 24},    {NT_PRSTATUS, DWARF_PC, 1, 48},
	{NT_PRSTATUS, 4, 1, 60},    {0},
};

const struct native native_i386 = {
#if defined __x86_64__ || defined __i386__
	.is_host = true,
#endif
	.banks = banks,
	X86_NATIVE(56),
	.syscall = PATCH("\xcd\x80"),
	.mprotect = 125,
};

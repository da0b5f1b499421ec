/* The m68k System V ABI as GCC has it. The return address column, 24, doubles as the pc. */
#include "arch/arch.h"

static const struct reg regs[] = {
	{"pc", 24, 4, ROLE_PC, 0},	   {"sp", 15, 4, ROLE_SP, 0},
	{"d0", 0, 4, ROLE_SCRATCH, 0},	   {"d1", 1, 4, ROLE_SCRATCH, 0},
	{"d2", 2, 4, ROLE_PRESERVED, 0},   {"d3", 3, 4, ROLE_PRESERVED, 0},
	{"d4", 4, 4, ROLE_PRESERVED, 0},   {"d5", 5, 4, ROLE_PRESERVED, 0},
	{"d6", 6, 4, ROLE_PRESERVED, 0},   {"d7", 7, 4, ROLE_PRESERVED, 0},
	{"a0", 8, 4, ROLE_SCRATCH, 0},	   {"a1", 9, 4, ROLE_SCRATCH, 0},
	{"a2", 10, 4, ROLE_PRESERVED, 0},  {"a3", 11, 4, ROLE_PRESERVED, 0},
	{"a4", 12, 4, ROLE_PRESERVED, 0},  {"a5", 13, 4, ROLE_PRESERVED, 0},
	{"a6", 14, 4, ROLE_PRESERVED, 0},  {"fp0", 16, 8, ROLE_SCRATCH, 0},
	{"fp1", 17, 8, ROLE_SCRATCH, 0},   {"fp2", 18, 8, ROLE_PRESERVED, 0},
	{"fp3", 19, 8, ROLE_PRESERVED, 0}, {"fp4", 20, 8, ROLE_PRESERVED, 0},
	{"fp5", 21, 8, ROLE_PRESERVED, 0}, {"fp6", 22, 8, ROLE_PRESERVED, 0},
	{"fp7", 23, 8, ROLE_PRESERVED, 0},
};

const struct arch arch_m68k = {
	.name = "m68k",
	.elf_machine = EM_68K,
	.big_endian = true,
	.word_size = 4,
	.regs = regs,
	.reg_count = ARRAY_LEN(regs),
	.first_float = 16,
};

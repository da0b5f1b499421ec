/* The System V i386 psABI. The return address column, 8, doubles as the pc. */
#include "arch/arch.h"

static const struct reg regs[] = {
	{"eip", 8, 4, ROLE_PC, 0},	  {"esp", 4, 4, ROLE_SP, 0},
	{"eax", 0, 4, ROLE_SCRATCH, 0},	  {"ecx", 1, 4, ROLE_SCRATCH, 0},
	{"edx", 2, 4, ROLE_SCRATCH, 0},	  {"ebx", 3, 4, ROLE_PRESERVED, 0},
	{"ebp", 5, 4, ROLE_PRESERVED, 0}, {"esi", 6, 4, ROLE_PRESERVED, 0},
	{"edi", 7, 4, ROLE_PRESERVED, 0},
};

/* ax bx cx dx si di bp sp ip, flags and six segment registers */
static const int perf_regs[] = {
	0, 3,	       1,	   2,	       6,	   7,	       5,	   4,
	8, DWARF_NONE, DWARF_NONE, DWARF_NONE, DWARF_NONE, DWARF_NONE, DWARF_NONE, DWARF_NONE};

const struct arch arch_i386 = {
	.name = "i386",
	.elf_machine = EM_386,
	.word_size = 4,
	.regs = regs,
	.reg_count = ARRAY_LEN(regs),
	.perf_regs = perf_regs,
	.perf_reg_count = ARRAY_LEN(perf_regs),
};

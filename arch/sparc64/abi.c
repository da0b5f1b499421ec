/* The SPARC V9 ABI. sp is 2,047 below its frame, and o7 holds the address of the call itself. */
#include "arch/arch.h"

static const struct reg regs[] = {
	{"pc", DWARF_PC, 8, ROLE_PC, 0},  {"sp", 14, 8, ROLE_SP, 0},
	{"g0", 0, 8, ROLE_SCRATCH, 0},	  {"g1", 1, 8, ROLE_SCRATCH, 0},
	{"g2", 2, 8, ROLE_SCRATCH, 0},	  {"g3", 3, 8, ROLE_SCRATCH, 0},
	{"g4", 4, 8, ROLE_SCRATCH, 0},	  {"g5", 5, 8, ROLE_SCRATCH, 0},
	{"g6", 6, 8, ROLE_SCRATCH, 0},	  {"g7", 7, 8, ROLE_SCRATCH, 0},
	{"o0", 8, 8, ROLE_SCRATCH, 0},	  {"o1", 9, 8, ROLE_SCRATCH, 0},
	{"o2", 10, 8, ROLE_SCRATCH, 0},	  {"o3", 11, 8, ROLE_SCRATCH, 0},
	{"o4", 12, 8, ROLE_SCRATCH, 0},	  {"o5", 13, 8, ROLE_SCRATCH, 0},
	{"o7", 15, 8, ROLE_LINK, 0},	  {"l0", 16, 8, ROLE_PRESERVED, 0},
	{"l1", 17, 8, ROLE_PRESERVED, 0}, {"l2", 18, 8, ROLE_PRESERVED, 0},
	{"l3", 19, 8, ROLE_PRESERVED, 0}, {"l4", 20, 8, ROLE_PRESERVED, 0},
	{"l5", 21, 8, ROLE_PRESERVED, 0}, {"l6", 22, 8, ROLE_PRESERVED, 0},
	{"l7", 23, 8, ROLE_PRESERVED, 0}, {"i0", 24, 8, ROLE_PRESERVED, 0},
	{"i1", 25, 8, ROLE_PRESERVED, 0}, {"i2", 26, 8, ROLE_PRESERVED, 0},
	{"i3", 27, 8, ROLE_PRESERVED, 0}, {"i4", 28, 8, ROLE_PRESERVED, 0},
	{"i5", 29, 8, ROLE_PRESERVED, 0}, {"i6", 30, 8, ROLE_PRESERVED, 0},
	{"i7", 31, 8, ROLE_PRESERVED, 0},
};

const struct arch arch_sparc64 = {
	.name = "sparc64",
	.elf_machine = EM_SPARCV9,
	.big_endian = true,
	.cfa_bias = 2047,
	.has_register_windows = true,
	.return_offset = 8,
	.word_size = 8,
	.regs = regs,
	.reg_count = ARRAY_LEN(regs),
	.reserved = (const char *const[]){"g0", "g2", "g3", "g6", "g7", NULL},
};

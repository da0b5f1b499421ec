/* The LoongArch psABI, LP64D. */
#include "arch/arch.h"

static const struct reg regs[] = {
	{"pc", DWARF_PC, 8, ROLE_PC, 0},   {"sp", 3, 8, ROLE_SP, 0},
	{"zero", 0, 8, ROLE_SCRATCH, 0},   {"ra", 1, 8, ROLE_LINK, 0},
	{"tp", 2, 8, ROLE_SCRATCH, 0},	   {"a0", 4, 8, ROLE_SCRATCH, 0},
	{"a1", 5, 8, ROLE_SCRATCH, 0},	   {"a2", 6, 8, ROLE_SCRATCH, 0},
	{"a3", 7, 8, ROLE_SCRATCH, 0},	   {"a4", 8, 8, ROLE_SCRATCH, 0},
	{"a5", 9, 8, ROLE_SCRATCH, 0},	   {"a6", 10, 8, ROLE_SCRATCH, 0},
	{"a7", 11, 8, ROLE_SCRATCH, 0},	   {"t0", 12, 8, ROLE_SCRATCH, 0},
	{"t1", 13, 8, ROLE_SCRATCH, 0},	   {"t2", 14, 8, ROLE_SCRATCH, 0},
	{"t3", 15, 8, ROLE_SCRATCH, 0},	   {"t4", 16, 8, ROLE_SCRATCH, 0},
	{"t5", 17, 8, ROLE_SCRATCH, 0},	   {"t6", 18, 8, ROLE_SCRATCH, 0},
	{"t7", 19, 8, ROLE_SCRATCH, 0},	   {"t8", 20, 8, ROLE_SCRATCH, 0},
	{"r21", 21, 8, ROLE_SCRATCH, 0},   {"fp", 22, 8, ROLE_PRESERVED, 0},
	{"s0", 23, 8, ROLE_PRESERVED, 0},  {"s1", 24, 8, ROLE_PRESERVED, 0},
	{"s2", 25, 8, ROLE_PRESERVED, 0},  {"s3", 26, 8, ROLE_PRESERVED, 0},
	{"s4", 27, 8, ROLE_PRESERVED, 0},  {"s5", 28, 8, ROLE_PRESERVED, 0},
	{"s6", 29, 8, ROLE_PRESERVED, 0},  {"s7", 30, 8, ROLE_PRESERVED, 0},
	{"s8", 31, 8, ROLE_PRESERVED, 0},  {"fa0", 32, 8, ROLE_SCRATCH, 0},
	{"fa1", 33, 8, ROLE_SCRATCH, 0},   {"fa2", 34, 8, ROLE_SCRATCH, 0},
	{"fa3", 35, 8, ROLE_SCRATCH, 0},   {"fa4", 36, 8, ROLE_SCRATCH, 0},
	{"fa5", 37, 8, ROLE_SCRATCH, 0},   {"fa6", 38, 8, ROLE_SCRATCH, 0},
	{"fa7", 39, 8, ROLE_SCRATCH, 0},   {"ft0", 40, 8, ROLE_SCRATCH, 0},
	{"ft1", 41, 8, ROLE_SCRATCH, 0},   {"ft2", 42, 8, ROLE_SCRATCH, 0},
	{"ft3", 43, 8, ROLE_SCRATCH, 0},   {"ft4", 44, 8, ROLE_SCRATCH, 0},
	{"ft5", 45, 8, ROLE_SCRATCH, 0},   {"ft6", 46, 8, ROLE_SCRATCH, 0},
	{"ft7", 47, 8, ROLE_SCRATCH, 0},   {"ft8", 48, 8, ROLE_SCRATCH, 0},
	{"ft9", 49, 8, ROLE_SCRATCH, 0},   {"ft10", 50, 8, ROLE_SCRATCH, 0},
	{"ft11", 51, 8, ROLE_SCRATCH, 0},  {"ft12", 52, 8, ROLE_SCRATCH, 0},
	{"ft13", 53, 8, ROLE_SCRATCH, 0},  {"ft14", 54, 8, ROLE_SCRATCH, 0},
	{"ft15", 55, 8, ROLE_SCRATCH, 0},  {"fs0", 56, 8, ROLE_PRESERVED, 0},
	{"fs1", 57, 8, ROLE_PRESERVED, 0}, {"fs2", 58, 8, ROLE_PRESERVED, 0},
	{"fs3", 59, 8, ROLE_PRESERVED, 0}, {"fs4", 60, 8, ROLE_PRESERVED, 0},
	{"fs5", 61, 8, ROLE_PRESERVED, 0}, {"fs6", 62, 8, ROLE_PRESERVED, 0},
	{"fs7", 63, 8, ROLE_PRESERVED, 0},
};

/* pc, r1-r31 */
static const int perf_regs[] = {DWARF_PC, 1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
				11,	  12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
				22,	  23, 24, 25, 26, 27, 28, 29, 30, 31};

const struct arch arch_loongarch64 = {
	.name = "loongarch64",
	.elf_machine = EM_LOONGARCH,
	.word_size = 8,
	.regs = regs,
	.reg_count = ARRAY_LEN(regs),
	.reserved = (const char *const[]){"zero", "tp", "r21", NULL},
	.first_float = 32,
	.perf_regs = perf_regs,
	.perf_reg_count = ARRAY_LEN(perf_regs),
};

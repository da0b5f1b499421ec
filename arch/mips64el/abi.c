/* The MIPS n64 ABI. */
#include "arch/arch.h"

static const struct reg regs[] = {
	{"pc", DWARF_PC, 8, ROLE_PC, 0},   {"sp", 29, 8, ROLE_SP, 0},
	{"zero", 0, 8, ROLE_SCRATCH, 0},   {"at", 1, 8, ROLE_SCRATCH, 0},
	{"v0", 2, 8, ROLE_SCRATCH, 0},	   {"v1", 3, 8, ROLE_SCRATCH, 0},
	{"a0", 4, 8, ROLE_SCRATCH, 0},	   {"a1", 5, 8, ROLE_SCRATCH, 0},
	{"a2", 6, 8, ROLE_SCRATCH, 0},	   {"a3", 7, 8, ROLE_SCRATCH, 0},
	{"a4", 8, 8, ROLE_SCRATCH, 0},	   {"a5", 9, 8, ROLE_SCRATCH, 0},
	{"a6", 10, 8, ROLE_SCRATCH, 0},	   {"a7", 11, 8, ROLE_SCRATCH, 0},
	{"t0", 12, 8, ROLE_SCRATCH, 0},	   {"t1", 13, 8, ROLE_SCRATCH, 0},
	{"t2", 14, 8, ROLE_SCRATCH, 0},	   {"t3", 15, 8, ROLE_SCRATCH, 0},
	{"s0", 16, 8, ROLE_PRESERVED, 0},  {"s1", 17, 8, ROLE_PRESERVED, 0},
	{"s2", 18, 8, ROLE_PRESERVED, 0},  {"s3", 19, 8, ROLE_PRESERVED, 0},
	{"s4", 20, 8, ROLE_PRESERVED, 0},  {"s5", 21, 8, ROLE_PRESERVED, 0},
	{"s6", 22, 8, ROLE_PRESERVED, 0},  {"s7", 23, 8, ROLE_PRESERVED, 0},
	{"t8", 24, 8, ROLE_SCRATCH, 0},	   {"t9", 25, 8, ROLE_SCRATCH, 0},
	{"k0", 26, 8, ROLE_SCRATCH, 0},	   {"k1", 27, 8, ROLE_SCRATCH, 0},
	{"gp", 28, 8, ROLE_PRESERVED, 0},  {"s8", 30, 8, ROLE_PRESERVED, 0},
	{"ra", 31, 8, ROLE_LINK, 0},	   {"f0", 32, 8, ROLE_SCRATCH, 0},
	{"f1", 33, 8, ROLE_SCRATCH, 0},	   {"f2", 34, 8, ROLE_SCRATCH, 0},
	{"f3", 35, 8, ROLE_SCRATCH, 0},	   {"f4", 36, 8, ROLE_SCRATCH, 0},
	{"f5", 37, 8, ROLE_SCRATCH, 0},	   {"f6", 38, 8, ROLE_SCRATCH, 0},
	{"f7", 39, 8, ROLE_SCRATCH, 0},	   {"f8", 40, 8, ROLE_SCRATCH, 0},
	{"f9", 41, 8, ROLE_SCRATCH, 0},	   {"f10", 42, 8, ROLE_SCRATCH, 0},
	{"f11", 43, 8, ROLE_SCRATCH, 0},   {"f12", 44, 8, ROLE_SCRATCH, 0},
	{"f13", 45, 8, ROLE_SCRATCH, 0},   {"f14", 46, 8, ROLE_SCRATCH, 0},
	{"f15", 47, 8, ROLE_SCRATCH, 0},   {"f16", 48, 8, ROLE_SCRATCH, 0},
	{"f17", 49, 8, ROLE_SCRATCH, 0},   {"f18", 50, 8, ROLE_SCRATCH, 0},
	{"f19", 51, 8, ROLE_SCRATCH, 0},   {"f20", 52, 8, ROLE_SCRATCH, 0},
	{"f21", 53, 8, ROLE_SCRATCH, 0},   {"f22", 54, 8, ROLE_SCRATCH, 0},
	{"f23", 55, 8, ROLE_SCRATCH, 0},   {"f24", 56, 8, ROLE_PRESERVED, 0},
	{"f25", 57, 8, ROLE_PRESERVED, 0}, {"f26", 58, 8, ROLE_PRESERVED, 0},
	{"f27", 59, 8, ROLE_PRESERVED, 0}, {"f28", 60, 8, ROLE_PRESERVED, 0},
	{"f29", 61, 8, ROLE_PRESERVED, 0}, {"f30", 62, 8, ROLE_PRESERVED, 0},
	{"f31", 63, 8, ROLE_PRESERVED, 0},
};

/* pc, r1-r31 */
static const int perf_regs[] = {DWARF_PC, 1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
				11,	  12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
				22,	  23, 24, 25, 26, 27, 28, 29, 30, 31};

const struct arch arch_mips64el = {
	.name = "mips64el",
	.elf_machine = EM_MIPS,
	.word_size = 8,
	.regs = regs,
	.reg_count = ARRAY_LEN(regs),
	.reserved = (const char *const[]){"zero", "k0", "k1", NULL},
	.first_float = 32,
	.perf_regs = perf_regs,
	.perf_reg_count = ARRAY_LEN(perf_regs),
	.perf_unavailable = 3 << 26, /* k0 and k1, for which the kernel logs a warning */
};

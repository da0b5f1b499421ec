/*
 * The MIPS o32 ABI. CFI describes a double as two words. QEMU shows only the low one, the even
 * column, of a register in 64-bit mode, so the odd columns are left out.
 */
#include "arch/arch.h"

static const struct reg regs[] = {
	{"pc", DWARF_PC, 4, ROLE_PC, 0},   {"sp", 29, 4, ROLE_SP, 0},
	{"zero", 0, 4, ROLE_SCRATCH, 0},   {"at", 1, 4, ROLE_SCRATCH, 0},
	{"v0", 2, 4, ROLE_SCRATCH, 0},	   {"v1", 3, 4, ROLE_SCRATCH, 0},
	{"a0", 4, 4, ROLE_SCRATCH, 0},	   {"a1", 5, 4, ROLE_SCRATCH, 0},
	{"a2", 6, 4, ROLE_SCRATCH, 0},	   {"a3", 7, 4, ROLE_SCRATCH, 0},
	{"t0", 8, 4, ROLE_SCRATCH, 0},	   {"t1", 9, 4, ROLE_SCRATCH, 0},
	{"t2", 10, 4, ROLE_SCRATCH, 0},	   {"t3", 11, 4, ROLE_SCRATCH, 0},
	{"t4", 12, 4, ROLE_SCRATCH, 0},	   {"t5", 13, 4, ROLE_SCRATCH, 0},
	{"t6", 14, 4, ROLE_SCRATCH, 0},	   {"t7", 15, 4, ROLE_SCRATCH, 0},
	{"s0", 16, 4, ROLE_PRESERVED, 0},  {"s1", 17, 4, ROLE_PRESERVED, 0},
	{"s2", 18, 4, ROLE_PRESERVED, 0},  {"s3", 19, 4, ROLE_PRESERVED, 0},
	{"s4", 20, 4, ROLE_PRESERVED, 0},  {"s5", 21, 4, ROLE_PRESERVED, 0},
	{"s6", 22, 4, ROLE_PRESERVED, 0},  {"s7", 23, 4, ROLE_PRESERVED, 0},
	{"t8", 24, 4, ROLE_SCRATCH, 0},	   {"t9", 25, 4, ROLE_SCRATCH, 0},
	{"k0", 26, 4, ROLE_SCRATCH, 0},	   {"k1", 27, 4, ROLE_SCRATCH, 0},
	{"gp", 28, 4, ROLE_SCRATCH, 0},	   {"s8", 30, 4, ROLE_PRESERVED, 0},
	{"ra", 31, 4, ROLE_LINK, 0},	   {"f0", 32, 4, ROLE_SCRATCH, 0},
	{"f2", 34, 4, ROLE_SCRATCH, 0},	   {"f4", 36, 4, ROLE_SCRATCH, 0},
	{"f6", 38, 4, ROLE_SCRATCH, 0},	   {"f8", 40, 4, ROLE_SCRATCH, 0},
	{"f10", 42, 4, ROLE_SCRATCH, 0},   {"f12", 44, 4, ROLE_SCRATCH, 0},
	{"f14", 46, 4, ROLE_SCRATCH, 0},   {"f16", 48, 4, ROLE_SCRATCH, 0},
	{"f18", 50, 4, ROLE_SCRATCH, 0},   {"f20", 52, 4, ROLE_PRESERVED, 0},
	{"f22", 54, 4, ROLE_PRESERVED, 0}, {"f24", 56, 4, ROLE_PRESERVED, 0},
	{"f26", 58, 4, ROLE_PRESERVED, 0}, {"f28", 60, 4, ROLE_PRESERVED, 0},
	{"f30", 62, 4, ROLE_PRESERVED, 0},
};

/* pc, r1-r31 */
static const int perf_regs[] = {DWARF_PC, 1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
				11,	  12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
				22,	  23, 24, 25, 26, 27, 28, 29, 30, 31};

const struct arch arch_mips = {
	.name = "mips",
	.elf_machine = EM_MIPS,
	.big_endian = true,
	.word_size = 4,
	.regs = regs,
	.reg_count = ARRAY_LEN(regs),
	.reserved = (const char *const[]){"zero", "k0", "k1", "gp", NULL},
	.first_float = 32,
	.perf_regs = perf_regs,
	.perf_reg_count = ARRAY_LEN(perf_regs),
	.perf_unavailable = 3 << 26, /* k0 and k1, for which the kernel logs a warning */
};

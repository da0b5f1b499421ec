/* The s390x ELF ABI. DWARF numbers the floating-point registers out of order. */
#include "arch/arch.h"

static const struct reg regs[] = {
	{"pswa", 65, 8, ROLE_PC, 0},	   {"r15", 15, 8, ROLE_SP, 0},
	{"r0", 0, 8, ROLE_SCRATCH, 0},	   {"r1", 1, 8, ROLE_SCRATCH, 0},
	{"r2", 2, 8, ROLE_SCRATCH, 0},	   {"r3", 3, 8, ROLE_SCRATCH, 0},
	{"r4", 4, 8, ROLE_SCRATCH, 0},	   {"r5", 5, 8, ROLE_SCRATCH, 0},
	{"r6", 6, 8, ROLE_PRESERVED, 0},   {"r7", 7, 8, ROLE_PRESERVED, 0},
	{"r8", 8, 8, ROLE_PRESERVED, 0},   {"r9", 9, 8, ROLE_PRESERVED, 0},
	{"r10", 10, 8, ROLE_PRESERVED, 0}, {"r11", 11, 8, ROLE_PRESERVED, 0},
	{"r12", 12, 8, ROLE_PRESERVED, 0}, {"r13", 13, 8, ROLE_PRESERVED, 0},
	{"r14", 14, 8, ROLE_LINK, 0},	   {"f0", 16, 8, ROLE_SCRATCH, 0},
	{"f2", 17, 8, ROLE_SCRATCH, 0},	   {"f4", 18, 8, ROLE_SCRATCH, 0},
	{"f6", 19, 8, ROLE_SCRATCH, 0},	   {"f1", 20, 8, ROLE_SCRATCH, 0},
	{"f3", 21, 8, ROLE_SCRATCH, 0},	   {"f5", 22, 8, ROLE_SCRATCH, 0},
	{"f7", 23, 8, ROLE_SCRATCH, 0},	   {"f8", 24, 8, ROLE_PRESERVED, 0},
	{"f10", 25, 8, ROLE_PRESERVED, 0}, {"f12", 26, 8, ROLE_PRESERVED, 0},
	{"f14", 27, 8, ROLE_PRESERVED, 0}, {"f9", 28, 8, ROLE_PRESERVED, 0},
	{"f11", 29, 8, ROLE_PRESERVED, 0}, {"f13", 30, 8, ROLE_PRESERVED, 0},
	{"f15", 31, 8, ROLE_PRESERVED, 0}, {"a0", 48, 4, ROLE_SCRATCH, 0},
	{"a1", 49, 4, ROLE_SCRATCH, 0},	   {"a2", 50, 4, ROLE_SCRATCH, 0},
	{"a3", 51, 4, ROLE_SCRATCH, 0},	   {"a4", 52, 4, ROLE_SCRATCH, 0},
	{"a5", 53, 4, ROLE_SCRATCH, 0},	   {"a6", 54, 4, ROLE_SCRATCH, 0},
	{"a7", 55, 4, ROLE_SCRATCH, 0},	   {"a8", 56, 4, ROLE_SCRATCH, 0},
	{"a9", 57, 4, ROLE_SCRATCH, 0},	   {"a10", 58, 4, ROLE_SCRATCH, 0},
	{"a11", 59, 4, ROLE_SCRATCH, 0},   {"a12", 60, 4, ROLE_SCRATCH, 0},
	{"a13", 61, 4, ROLE_SCRATCH, 0},   {"a14", 62, 4, ROLE_SCRATCH, 0},
	{"a15", 63, 4, ROLE_SCRATCH, 0},
};

/* r0-r15, f0-f15, the PSW mask, the PSW address */
static const int perf_regs[] = {0,  1,	2,  3,	4,  5,	6,  7,	8,	    9,	10, 11,
				12, 13, 14, 15, 16, 20, 17, 21, 18,	    22, 19, 23,
				24, 28, 25, 29, 26, 30, 27, 31, DWARF_NONE, 65};

const struct arch arch_s390x = {
	.name = "s390x",
	.elf_machine = EM_S390,
	.word_size = 8,
	.big_endian = true,
	.cfa_bias = 160,
	.sframe = {.id = 4,
		   .frame_pointer = 11,
		   .link = 14,
		   .cfa_shift = 3,
		   .has_register_in_offsets = true},
	.regs = regs,
	.reg_count = ARRAY_LEN(regs),
	.reserved = (const char *const[]){"a0", "a1", NULL},
	.first_float = 16,
	.perf_regs = perf_regs,
	.perf_reg_count = ARRAY_LEN(perf_regs),
};

/* AAPCS with VFP, and its DWARF supplement. Thumb-2 and A32 code may be mixed. */
#include "arch/arch.h"

static const struct reg regs[] = {
	{"pc", 15, 4, ROLE_PC, 0},
	{"sp", 13, 4, ROLE_SP, 0},
	{"r0", 0, 4, ROLE_SCRATCH, 0},
	{"r1", 1, 4, ROLE_SCRATCH, 0},
	{"r2", 2, 4, ROLE_SCRATCH, 0},
	{"r3", 3, 4, ROLE_SCRATCH, 0},
	{"r4", 4, 4, ROLE_PRESERVED, 0},
	{"r5", 5, 4, ROLE_PRESERVED, 0},
	{"r6", 6, 4, ROLE_PRESERVED, 0},
	{"r7", 7, 4, ROLE_PRESERVED, 0},
	{"r8", 8, 4, ROLE_PRESERVED, 0},
	{"r9", 9, 4, ROLE_PRESERVED, 0},
	{"r10", 10, 4, ROLE_PRESERVED, 0},
	{"r11", 11, 4, ROLE_PRESERVED, 0},
	{"r12", 12, 4, ROLE_SCRATCH, 0},
	{"lr", 14, 4, ROLE_LINK, 0},
	{"d0", 256, 8, ROLE_SCRATCH, 0},
	{"d1", 257, 8, ROLE_SCRATCH, 0},
	{"d2", 258, 8, ROLE_SCRATCH, 0},
	{"d3", 259, 8, ROLE_SCRATCH, 0},
	{"d4", 260, 8, ROLE_SCRATCH, 0},
	{"d5", 261, 8, ROLE_SCRATCH, 0},
	{"d6", 262, 8, ROLE_SCRATCH, 0},
	{"d7", 263, 8, ROLE_SCRATCH, 0},
	{"d8", 264, 8, ROLE_PRESERVED, 0},
	{"d9", 265, 8, ROLE_PRESERVED, 0},
	{"d10", 266, 8, ROLE_PRESERVED, 0},
	{"d11", 267, 8, ROLE_PRESERVED, 0},
	{"d12", 268, 8, ROLE_PRESERVED, 0},
	{"d13", 269, 8, ROLE_PRESERVED, 0},
	{"d14", 270, 8, ROLE_PRESERVED, 0},
	{"d15", 271, 8, ROLE_PRESERVED, 0},
	/* The flags and the Thumb bit. QEMU hides the IT bits from a plugin. */
	{"cpsr", DWARF_STATUS, 4, ROLE_SCRATCH, 0xf8000020},
};

/* GCC describes a saved d8 as s16 and s17, by numbers that the supplement calls obsolete. */
static const struct column_alias aliases[] = {{80, 264}, {82, 265}, {84, 266}, {86, 267},
					      {88, 268}, {90, 269}, {92, 270}, {94, 271}};

/* r0-r10, fp, ip, sp, lr, pc */
static const int perf_regs[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

const struct arch arch_arm = {
	.name = "arm",
	.elf_machine = EM_ARM,
	.mode_bits = 1,
	.word_size = 4,
	.regs = regs,
	.reg_count = ARRAY_LEN(regs),
	.first_float = 256,
	.aliases = aliases,
	.alias_count = ARRAY_LEN(aliases),
	.perf_regs = perf_regs,
	.perf_reg_count = ARRAY_LEN(perf_regs),
};

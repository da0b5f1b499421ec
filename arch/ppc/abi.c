/* The 32-bit PowerPC System V ABI, on a CPU without AltiVec. */
#define WORD 4
#include "arch/ppc/registers.h"

/* GCC describes the whole saved condition register by the column of cr2. */
static const struct column_alias aliases[] = {{70, 71}, {70, 72}};

const struct arch arch_ppc = {
	.name = "ppc",
	.elf_machine = EM_PPC,
	.big_endian = true,
	.word_size = WORD,
	.regs = regs,
	.reg_count = ARRAY_LEN(regs),
	.reserved = (const char *const[]){"r2", "r13", NULL},
	.first_float = 32,
	.first_vector = 77,
	.aliases = aliases,
	.alias_count = ARRAY_LEN(aliases),
	.perf_regs = perf_regs,
	.perf_reg_count = ARRAY_LEN(perf_regs),
	.perf_optional = PERF_SIER_MMCRA,
	.perf_fields_bit = PERF_CCR,
};

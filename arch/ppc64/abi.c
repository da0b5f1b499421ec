/* The 64-bit PowerPC ELF ABI, version 1. r2 is not preserved: the caller reloads it. */
#define WORD 8
#include "arch/ppc/registers.h"

/* GCC describes the whole saved condition register by the column of cr2. */
static const struct column_alias aliases[] = {{70, 71}, {70, 72}};

const struct arch arch_ppc64 = {
	.name = "ppc64",
	.elf_machine = EM_PPC64,
	.big_endian = true,
	.red_zone = 288,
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

/* The 64-bit Power ELF V2 ABI. r2 is not preserved: the caller reloads it after a call. */
#define WORD 8
#include "arch/ppc/registers.h"

const struct arch arch_ppc64le = {
	.name = "ppc64le",
	.elf_machine = EM_PPC64,
	.word_size = WORD,
	.red_zone = 288,
	.regs = regs,
	.reg_count = ARRAY_LEN(regs),
	.reserved = (const char *const[]){"r2", "r13", NULL},
	.first_float = 32,
	.first_vector = 77,
	.perf_regs = perf_regs,
	.perf_reg_count = ARRAY_LEN(perf_regs),
	.perf_optional = PERF_SIER_MMCRA,
	.perf_fields_bit = PERF_CCR,
};

/* The RISC-V psABI, ILP32D. Start-up code sets gp and tp, so they do not count as preserved. */
#define WORD 4
#include "arch/riscv64/registers.h"

const struct arch arch_riscv32 = {
	.name = "riscv32",
	.elf_machine = EM_RISCV,
	.word_size = WORD,
	.regs = regs,
	.reg_count = ARRAY_LEN(regs),
	.reserved = (const char *const[]){"zero", "gp", "tp", NULL},
	.first_float = 32,
	.perf_regs = perf_regs,
	.perf_reg_count = ARRAY_LEN(perf_regs),
};

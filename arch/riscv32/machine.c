#include "arch/machine.h"
#include "arch/riscv64/vlenb.h"

extern const struct arch arch_riscv32;

static const struct reg_bank banks[] = {
	{0, 32, 0, 0, 4},	   /* x0-x31 */
	{DWARF_PC, 1, 32, 128, 4}, /* pc */
	{32, 32, 33, NOT_IN_G, 0}, /* f0-f31 */
	{DWARF_VLENB, 1, CSR_VLENB, NOT_IN_G, 0, "riscv-csr.xml"},
};

extern const struct machine machine_riscv64;

static struct insn classify(const uint8_t *code)
{
	if ((load_uint(code, 2, false) & 0xe003) == 0x2001) /* c.jal, where RV64 has c.addiw */
		return (struct insn){INSN_CALL, 2, .link = 1};
	return machine_riscv64.classify(code);
}

const struct machine machine_riscv32 = {
	.arch = &arch_riscv32,
	.qemu = "qemu-riscv32",
	.qemu_cpu = "riscv",
	.banks = banks,
	.bank_count = ARRAY_LEN(banks),
	.aliases = NAME_ALIASES({8, 1, "fp"}),
	.classify = classify,
	.syscalls = {GENERIC_SYSCALLS, .number_register = 17, .argument_registers = {10, 11, 12},
		     .result_register = 10},
};

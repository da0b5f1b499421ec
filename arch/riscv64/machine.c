#include "arch/machine.h"
#include "arch/riscv64/vlenb.h"

extern const struct arch arch_riscv64;

static const struct reg_bank banks[] = {
	{0, 32, 0, 0, 8},
	{DWARF_PC, 1, 32, 256, 8},
	{32, 32, 33, NOT_IN_G, 0},
	{DWARF_VLENB, 1, CSR_VLENB, NOT_IN_G, 0, "riscv-csr.xml"},
};

/* The ISA's return-address hints: ra and t0 are link registers, so a PLT's `jalr t1` is a jump. */
static bool is_link(unsigned reg)
{
	return reg == 1 || reg == 5;
}

static struct insn jump_and_link(unsigned rd, unsigned rs1, uint8_t size)
{
	if (is_link(rd))
		return (struct insn){INSN_CALL, size, .link = (int)rd};
	/* A jump through t0 can be a tail call too; it counts as a return if it lands like one. */
	return (struct insn){rd == 0 && rs1 == 1 ? INSN_RETURN : INSN_JUMP, .size = size};
}

static struct insn classify(const uint8_t *code)
{
	uint32_t word = (uint32_t)load_uint(code, 4, false);
	unsigned rd = word >> 7 & 31;

	if ((word & 3) != 3) {
		if ((word & 0xe07f) == 0x8002 && rd != 0) /* c.jr, c.jalr */
			return jump_and_link(word >> 12 & 1, rd, 2);
		return (struct insn){INSN_PLAIN, .size = 2};
	}
	if ((word & 0x707f) == 0x67) /* jalr */
		return jump_and_link(rd, word >> 15 & 31, 4);
	if ((word & 0x7f) == 0x6f && is_link(rd)) /* jal */
		return (struct insn){INSN_CALL, 4, .link = (int)rd};
	return (struct insn){word == 0x73 ? INSN_SYSCALL : INSN_PLAIN, .size = 4};
}

const struct machine machine_riscv64 = {
	.arch = &arch_riscv64,
	.qemu = "qemu-riscv64",
	.qemu_cpu = "riscv",
	.banks = banks,
	.bank_count = ARRAY_LEN(banks),
	.aliases = NAME_ALIASES({8, 1, "fp"}),
	.classify = classify,
	.syscalls = {GENERIC_SYSCALLS, .number_register = 17, .argument_registers = {10, 11, 12},
		     .result_register = 10},
};

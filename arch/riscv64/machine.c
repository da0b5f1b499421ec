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

static uint64_t compressed_may_write(uint32_t word)
{
	const unsigned quadrant = word & 3, function = word >> 13 & 7;
	const unsigned rd = quadrant == 0		     ? 8 + (word >> 2 & 7)
			    : quadrant == 1 && function == 4 ? 8 + (word >> 7 & 7)
							     : word >> 7;

	if (quadrant == 2 && function == 5) /* c.fsdsp, whose codes Zcmp gives to its pops */
		return WRITES_ANY;
	if (function > 4) /* stores and branches */
		return 0;
	return function == 1 && quadrant != 1 ? writes_float(rd) : writes_integer(rd);
}

static uint64_t may_write(const uint8_t *code)
{
	const uint32_t word = (uint32_t)load_uint(code, 4, false);

	if ((word & 3) != 3)
		return compressed_may_write(word);
	switch (word & 0x7f) {
	case 0x23: /* stores and branches */
	case 0x27:
	case 0x63:
		return 0;
	case 0x03: /* loads, arithmetic and jumps */
	case 0x13:
	case 0x17:
	case 0x1b:
	case 0x33:
	case 0x37:
	case 0x3b:
	case 0x67:
	case 0x6f:
		return writes_integer(word >> 7);
	case 0x07: /* the same in floating point */
	case 0x53:
		return writes_integer(word >> 7) | writes_float(word >> 7);
	default:
		return WRITES_ANY;
	}
}

const struct machine machine_riscv64 = {
	.arch = &arch_riscv64,
	.qemu = "qemu-riscv64",
	.qemu_cpu = "riscv",
	.banks = banks,
	.bank_count = ARRAY_LEN(banks),
	.aliases = NAME_ALIASES({8, 1, "fp"}),
	.classify = classify,
	.may_write = may_write,
	.syscalls = {GENERIC_SYSCALLS, .number_register = 17, .argument_registers = {10, 11, 12},
		     .result_register = 10},
};

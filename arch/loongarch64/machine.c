#include "arch/machine.h"

extern const struct arch arch_loongarch64;

static const struct reg_bank banks[] = {
	{0, 32, 0, 0, 8},	   /* r0-r31 */
	{DWARF_PC, 1, 33, 264, 8}, /* pc */
	{32, 32, 35, NOT_IN_G, 0}, /* f0-f31 */
};

enum {
	RA = 1,
	JIRL = 0x13,
	BL = 0x15
};

static enum insn_kind kind_of(uint32_t word)
{
	if (word >> 26 == BL || (word >> 26 == JIRL && (word & 31) == RA))
		return INSN_CALL;
	if (word >> 26 == JIRL)
		return (word & 0x3ff) == RA << 5 ? INSN_RETURN : INSN_JUMP;
	return (word & 0xffff8000) == 0x002b0000 ? INSN_SYSCALL : INSN_PLAIN;
}

static struct insn classify(const uint8_t *code)
{
	return (struct insn){kind_of((uint32_t)load_uint(code, 4, false)), 4, .link = RA};
}

const struct machine machine_loongarch64 = {
	.arch = &arch_loongarch64,
	.qemu = "qemu-loongarch64",
	.qemu_cpu = "loongarch",
	.banks = banks,
	.bank_count = ARRAY_LEN(banks),
	.aliases = NAME_ALIASES({0, 32, "r%d"}, {32, 32, "f%d"}),
	.classify = classify,
	.syscalls = {GENERIC_SYSCALLS, .number_register = 11, .argument_registers = {4, 5, 6},
		     .result_register = 4},
};

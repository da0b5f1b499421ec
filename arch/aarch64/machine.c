#include "arch/machine.h"

extern const struct arch arch_aarch64;

static const struct reg_bank banks[] = {
	{0, 33, 0, 0, 8},			       /* x0-x30, sp, pc */
	{46, 1, 51, NOT_IN_G, 0, "sve-registers.xml"}, /* vg */
	{64, 32, 34, NOT_IN_G, 0},		       /* z0-z31, or v0-v31 without SVE */
};

static enum insn_kind kind_of(uint32_t word)
{
	if ((word & 0xfc000000) == 0x94000000) /* bl */
		return INSN_CALL;
	if ((word & 0xfe9f0000) == 0xd61f0000) { /* br, blr, ret, with or without authentication */
		static const enum insn_kind kinds[] = {INSN_JUMP, INSN_CALL, INSN_RETURN,
						       INSN_PLAIN};

		return kinds[word >> 21 & 3];
	}
	if ((word & 0xffe0001f) == 0xd4000001) /* svc */
		return INSN_SYSCALL;
	/*
	 * Exclusive accesses to one register or a pair; casp shares the class
	 * but has bit 31 clear.
	 */
	if ((word & 0x3fa00000) == 0x08000000 || (word & 0xbfa00000) == 0x88200000)
		return word >> 22 & 1 ? INSN_LOAD_LINKED : INSN_STORE_CONDITIONAL;
	return INSN_PLAIN;
}

static struct insn classify(const uint8_t *code)
{
	return (struct insn){kind_of((uint32_t)load_uint(code, 4, false)), 4, .link = 30};
}

const struct machine machine_aarch64 = {
	.arch = &arch_aarch64,
	.qemu = "qemu-aarch64",
	.cpu_without_signatures = "max,pauth=off",
	.qemu_cpu = "aarch64",
	.banks = banks,
	.bank_count = ARRAY_LEN(banks),
	.aliases = NAME_ALIASES({64, 32, "z%d"}, {64, 32, "v%d"}),
	.classify = classify,
	.syscalls = {GENERIC_SYSCALLS, .number_register = 8, .argument_registers = {0, 1, 2},
		     .result_register = 0},
	.signature_mask = 0x007f000000000000,
};

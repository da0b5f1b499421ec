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

/* A load of several vectors names the first. */
static uint64_t four_vectors(uint32_t first)
{
	return writes_float(first) | writes_float(first + 1) | writes_float(first + 2) |
	       writes_float(first + 3);
}

static uint64_t access_may_write(uint32_t word)
{
	const bool is_float = word >> 26 & 1;
	uint64_t (*const data)(uint32_t) = is_float ? writes_float : writes_integer;
	const uint64_t base = writes_integer(word >> 5);

	/* A pair. Bit 22 marks a load, and bit 23 writes the address back. */
	if ((word & 0x38000000) == 0x28000000)
		return (word >> 22 & 1 ? data(word) | data(word >> 10) : 0) |
		       (word >> 23 & 1 ? base : 0);
	if ((word & 0x39000000) == 0x39000000) /* with an unsigned offset */
		return word >> 22 & 3 ? data(word) : 0;
	if ((word & 0x39000000) == 0x38000000 && (word & 0x200c00) != 0x200000) /* no atomic */
		return data(word) | base;
	return (word & 0xbe000000) == 0x0c000000 ? four_vectors(word) | base : WRITES_ANY;
}

static uint64_t may_write(const uint8_t *code)
{
	const uint32_t word = (uint32_t)load_uint(code, 4, false), group = word >> 25 & 15;

	if (group >> 1 == 4 || (group & 7) == 5 || word >> 20 == 0xd53) /* arithmetic, mrs */
		return writes_integer(word);
	if (group >> 1 == 5) /* branches and hints, or else the system's instructions */
		return word >> 25 != 0x6a || (word & 0xfffff01f) == 0xd503201f ? 0 : WRITES_ANY;
	if ((group & 7) == 7) /* floating point and SIMD */
		return writes_integer(word) | writes_float(word);
	if (group == 2) /* SVE */
		return writes_integer(word) | four_vectors(word);
	return (group & 5) == 4 ? access_may_write(word) : WRITES_ANY;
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
	.may_write = may_write,
	.syscalls = {GENERIC_SYSCALLS, .number_register = 8, .argument_registers = {0, 1, 2},
		     .result_register = 0},
	.signature_mask = 0x007f000000000000,
};

#include "arch/ppc64le/banks.h"

extern const struct arch arch_ppc64le;

static enum insn_kind kind_of(uint32_t word, bool conditional)
{
	const unsigned extended = word >> 1 & 0x3ff;
	const bool links = word & 1;

	switch (word >> 26) {
	case 16: /* bcl 20,31 is the idiom for fetching the pc, wherever it leads */
		return links && conditional ? INSN_CALL : INSN_PLAIN;
	case 17:
		return INSN_SYSCALL;
	case 18: /* so is a bl to the next instruction: a real call is followed by a nop */
		return links && (word & 0x3fffffe) != 4 ? INSN_CALL : INSN_PLAIN;
	case 19:
		if (extended != 16 && extended != 528 && extended != 560) /* bclr, bcctr, bctar */
			return INSN_PLAIN;
		return links ? INSN_CALL : extended == 16 ? INSN_RETURN : INSN_JUMP;
	case 31:
		if (extended == 20 || extended == 52 || extended == 84 || extended == 116 ||
		    extended == 276)
			return INSN_LOAD_LINKED;
		if (extended == 150 || extended == 182 || extended == 214 || extended == 694 ||
		    extended == 726)
			return INSN_STORE_CONDITIONAL;
		return INSN_PLAIN;
	default:
		return INSN_PLAIN;
	}
}

static struct insn classify(const uint8_t *code)
{
	uint32_t word = (uint32_t)load_uint(code, 4, false);
	bool conditional = word >> 26 != 18 && (word >> 21 & 0x14) != 0x14;

	/* bcl 20,31 may skip a word of data. A conditional jump is not guessed to be a call. */
	return (struct insn){kind_of(word, conditional), 4,
			     conditional || (word & 0xffff0003) == 0x429f0001, .link = 65};
}

static uint64_t may_write(const uint8_t *code)
{
	/* Of opcode 31, the common integer instructions: they write RT or RA, if anything. */
	static const uint16_t integer[] = {0,	8,   9,	  19,  21,  23,	 24,  26,  27,	28,  32,
					   40,	58,  60,  87,  104, 124, 136, 144, 149, 151, 202,
					   215, 233, 235, 266, 279, 316, 339, 341, 412, 444, 467,
					   506, 508, 536, 539, 824, 826, 827, 922, 954, 986};
	const uint32_t word = (uint32_t)load_uint(code, 4, false), opcode = word >> 26;
	const uint64_t both = writes_integer(word >> 21) | writes_integer(word >> 16);

	for (size_t i = 0; opcode == 31 && i < ARRAY_LEN(integer); i++) {
		if ((word >> 1 & 0x3ff) == integer[i])
			return both;
	}
	if (opcode == 10 || opcode == 11 || opcode == 16 || opcode == 18 || opcode == 19)
		return 0; /* comparisons and branches */
	if (opcode == 7 || opcode == 8 || (opcode >= 12 && opcode <= 15))
		return writes_integer(word >> 21); /* arithmetic with a constant */
	if (opcode == 20 || opcode == 21 || (opcode >= 23 && opcode <= 30) || opcode == 62)
		return writes_integer(word >> 16);	    /* logic, rotations and std */
	if ((opcode >= 32 && opcode <= 45) || opcode == 58) /* loads and stores of one integer */
		return both;
	return WRITES_ANY;
}

const struct machine machine_ppc64le = {
	.arch = &arch_ppc64le,
	.qemu = "qemu-ppc64le",
	.qemu_cpu = "ppc",
	.banks = banks,
	.bank_count = ARRAY_LEN(banks),
	.aliases = NAME_ALIASES({68, 8, "cr"}, {77, 32, "vr%d"}),
	.classify = classify,
	.may_write = may_write,
	.syscalls = {.mmap = 90,
		     .munmap = 91,
		     .mremap = 163,
		     .execve = 11,
		     .execveat = 362,
		     .rt_sigaction = 173,
		     .clone = 120,
		     .fork = 2,
		     .vfork = 189,
		     .kill = 37,
		     .tkill = 208,
		     .tgkill = 250,
		     .number_register = 0,
		     .argument_registers = {3, 4, 5},
		     .result_register = 3},
};

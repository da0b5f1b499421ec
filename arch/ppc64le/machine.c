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

	return (struct insn){kind_of(word, conditional), 4, conditional, .link = 65};
}

const struct machine machine_ppc64le = {
	.arch = &arch_ppc64le,
	.qemu = "qemu-ppc64le",
	.qemu_cpu = "ppc",
	.banks = banks,
	.bank_count = ARRAY_LEN(banks),
	.aliases = NAME_ALIASES({68, 8, "cr"}, {77, 32, "vr%d"}),
	.classify = classify,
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

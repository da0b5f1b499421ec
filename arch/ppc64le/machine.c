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

/* For an instruction that sets the field of the condition register which bits 23 to 25 name. */
static uint64_t writes_field(uint32_t word)
{
	return (word >> 23 & 7) - 2 < 3 ? WRITES_FIELDS : 0; /* cr2 to cr4 are preserved */
}

static bool is_among(unsigned extended, const uint16_t *list, size_t count)
{
	while (count && list[count - 1] != extended)
		count--;
	return count;
}

/* Opcode 31. Only its common instructions are listed; a record form sets cr0, which is scratch. */
static uint64_t extended_may_write(uint32_t word)
{
	static const uint16_t to_rt[] = {8,   9,   10,	11,  19,  21,  23,  40,	 73,  75,
					 87,  104, 136, 138, 200, 202, 232, 233, 235, 266,
					 279, 339, 341, 343, 457, 459, 489, 491, 532, 534};
	static const uint16_t to_ra[] = {24,  26,  27,	28,  51,  58,  60,  115, 122, 124, 181,
					 284, 307, 316, 412, 444, 476, 506, 508, 536, 538, 539,
					 570, 792, 794, 824, 826, 827, 922, 954, 986};
	static const uint16_t to_vector[] = {6,	  38,  76,  103, 179, 211, 243, 268,
					     269, 332, 435, 588, 599, 780, 844, 876};
	/* Stores, cache hints, and mtspr. */
	static const uint16_t to_none[] = {149, 151, 215, 231, 246, 278, 396,
					   397, 407, 467, 716, 908, 972, 1004};
	const unsigned extended = word >> 1 & 0x3ff;

	if (extended == 0 || extended == 32) /* cmp, cmpl */
		return writes_field(word);
	if (extended == 144) /* mtcrf */
		return WRITES_FIELDS;
	if ((extended & 31) == 15 /* isel */ || is_among(extended, to_rt, ARRAY_LEN(to_rt)))
		return writes_integer(word >> 21);
	if (is_among(extended, to_ra, ARRAY_LEN(to_ra)))
		return writes_integer(word >> 16);
	if (is_among(extended, to_vector, ARRAY_LEN(to_vector)))
		return writes_float(word >> 21);
	return is_among(extended, to_none, ARRAY_LEN(to_none)) ? 0 : WRITES_ANY;
}

static uint64_t may_write(const uint8_t *code)
{
	const uint32_t word = (uint32_t)load_uint(code, 4, false);
	const uint64_t rt = writes_integer(word >> 21), ra = writes_integer(word >> 16);
	/* A quadword goes to an even register and the next. */
	const uint64_t floats = writes_float(word >> 21) | writes_float(word >> 21 | 1);

	switch (word >> 26) {
	case 16:
	case 18: /* branches */
		return 0;
	case 10:
	case 11: /* comparisons with a constant */
		return writes_field(word);
	case 19: /* more branches, logic on the condition register, and addpcis */
		return kind_of(word, false) == INSN_PLAIN ? writes_field(word) | rt : 0;
	case 7:
	case 8:
	case 12 ... 15: /* arithmetic with a constant */
		return rt;
	case 20:
	case 21:
	case 23 ... 30: /* logic and rotations */
		return ra;
	case 31:
		return extended_may_write(word);
	case 32 ... 45: /* loads and stores of one integer; the odd ones update their base */
		return (word >> 26 & 4 ? 0 : rt) | (word >> 26 & 1 ? ra : 0);
	case 58: /* ld, ldu and lwa */
		return rt | (word & 1 ? ra : 0);
	case 62: /* std, stdu and stq */
		return word & 1 ? ra : 0;
	case 48 ... 55: /* loads and stores of one float */
		return floats | ra;
	case 4:
	case 57:
	case 60:
	case 61:
	case 63: /* vectors and floats, some of which give an integer or compare */
		return floats | rt | writes_field(word);
	default:
		return WRITES_ANY;
	}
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
	.lent_to_callee = 32,
	.syscalls = {.mmap = 90,
		     .munmap = 91,
		     .mremap = 163,
		     .shmat = 397,
		     .shmdt = 398,
		     .ipc = 117,
		     .execve = 11,
		     .execveat = 362,
		     .rt_sigaction = 173,
		     .clone = 120,
		     .fork = 2,
		     .vfork = 189,
		     .kill = 37,
		     .tkill = 208,
		     .wait4 = 114,
		     .tgkill = 250,
		     .number_register = 0,
		     .argument_registers = {3, 4, 5},
		     .result_register = 3},
};

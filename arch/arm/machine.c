#include "arch/machine.h"

extern const struct arch arch_arm;

static const struct reg_bank banks[] = {
	{0, 16, 0, 0, 4},	      /* r0-r15 */
	{DWARF_STATUS, 1, 25, 64, 4}, /* cpsr */
	{256, 16, 26, NOT_IN_G, 0},   /* d0-d15 */
};

enum {
	SP = 13,
	LR = 14,
	PC = 15,
	CPSR_THUMB = 0x20
};

/* The pc comes from the link register or the stack in a return, and from elsewhere in a jump. */
static enum insn_kind from_register(unsigned source, unsigned usual)
{
	return source == usual ? INSN_RETURN : INSN_JUMP;
}

static enum insn_kind a32_kind(uint32_t word)
{
	const unsigned base = word >> 16 & 15;
	const bool writes_pc = (word >> 12 & 15) == PC;

	if (word >> 28 == 15)
		return (word & 0x0e000000) == 0x0a000000 ? INSN_CALL
							 : INSN_PLAIN; /* blx to Thumb */
	if ((word & 0x0f000000) == 0x0b000000 || (word & 0x0ffffff0) == 0x012fff30) /* bl, blx */
		return INSN_CALL;
	if ((word & 0x0ffffff0) == 0x012fff10 || (word & 0x0ffffff0) == 0x01a0f000) /* bx, mov pc */
		return from_register(word & 15, LR);
	if ((word & 0x0e108000) == 0x08108000) /* ldm */
		return from_register(base, SP);
	if ((word & 0x0c500000) == 0x04100000 && (word & 0x02000010) != 0x02000010 &&
	    writes_pc) /* ldr */
		return from_register(base, SP);
	if ((word & 0x0c000000) == 0 && (word & 0x01900000) != 0x01000000 && writes_pc) /* add pc */
		return INSN_JUMP;
	return (word & 0x0f000000) == 0x0f000000 ? INSN_SYSCALL : INSN_PLAIN;
}

static struct insn classify_a32(const uint8_t *code)
{
	const uint32_t word = (uint32_t)load_uint(code, 4, false);

	return (struct insn){a32_kind(word), 4, .conditional = word >> 28 < 14, .link = LR};
}

static enum insn_kind thumb_kind(unsigned first, unsigned second)
{
	if ((first & 0xff87) == 0x4780 ||
	    ((first & 0xf800) == 0xf000 && (second & 0xc000) == 0xc000))
		return INSN_CALL;
	if ((first & 0xff87) == 0x4700 || (first & 0xff87) == 0x4687) /* bx, mov pc */
		return from_register(first >> 3 & 15, LR);
	if ((first & 0xff00) == 0xbd00) /* pop */
		return INSN_RETURN;
	if (((first & 0xffd0) == 0xe890 || (first & 0xffd0) == 0xe910) && second >> 15) /* ldm */
		return from_register(first & 15, SP);
	if ((first & 0xff70) == 0xf850 && second >> 12 == PC) /* ldr */
		return from_register(first & 15, SP);
	return (first & 0xff00) == 0xdf00 ? INSN_SYSCALL : INSN_PLAIN;
}

/* An IT block can make anything conditional. Only a call to the next instruction cannot be told. */
static struct insn classify_thumb(const uint8_t *code)
{
	const unsigned first = (unsigned)load_uint(code, 2, false),
		       second = (unsigned)load_uint(code + 2, 2, false);

	return (struct insn){thumb_kind(first, second), first >= 0xe800 ? 4 : 2,
			     .conditional = first != 0xf000 || second != 0xf800, .link = LR};
}

const struct machine machine_arm = {
	.arch = &arch_arm,
	.qemu = "qemu-arm",
	.qemu_cpu = "arm",
	.banks = banks,
	.bank_count = ARRAY_LEN(banks),
	.classify = classify_a32,
	.classify_alternate = classify_thumb,
	.alternate_mask = CPSR_THUMB,
	.syscalls = {.mmap = 192,
		     .munmap = 91,
		     .mremap = 163,
		     .shmat = 305,
		     .shmdt = 306,
		     .execve = 11,
		     .execveat = 387,
		     .rt_sigaction = 174,
		     .clone = 120,
		     .fork = 2,
		     .vfork = 190,
		     .kill = 37,
		     .tkill = 238,
		     .wait4 = 114,
		     .tgkill = 268,
		     .number_register = 7,
		     .argument_registers = {0, 1, 2},
		     .result_register = 0},
};

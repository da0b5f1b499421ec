#include "arch/machine.h"

extern const struct arch arch_mips;

static const struct reg_bank banks[] = {
	{0, 32, 0, 0, 4},	   /* r0-r31 */
	{DWARF_PC, 1, 37, 148, 4}, /* pc */
	{32, 32, 38, 152, 4},	   /* f0-f31 */
};

enum {
	T8 = 24,
	RA = 31
};

/* A lazy-binding stub enters the resolver by jalr, which never returns; its slot loads t8. */
static bool is_binding_stub(uint32_t slot)
{
	const unsigned opcode = slot >> 26;

	return (opcode == 9 || opcode == 13 || opcode == 25) && (slot >> 16 & 31) == T8;
}

static struct insn classify(const uint8_t *code)
{
	const uint32_t word = (uint32_t)load_uint(code, 4, true);
	const unsigned opcode = word >> 26, rs = word >> 21 & 31;
	struct insn insn = {INSN_CALL, 8, .delayed = true, .link = RA};

	if (opcode == 3) /* jal */
		return insn;
	if (opcode == 1 && (word >> 16 & 0x1c) == 0x10 && (word & 0xffff) != 1) {
		/* bal and its conditional forms; one to the end of its own slot fetches the pc */
		insn.conditional = word >> 16 != 0x0411;
		return insn;
	}
	if (opcode == 0 && (word & 0x3e) == 8) { /* jr, jalr */
		if (!(word & 1) || (word >> 11 & 31) != RA)
			insn.kind = rs == RA ? INSN_RETURN : INSN_JUMP;
		else if (is_binding_stub((uint32_t)load_uint(code + 4, 4, true)))
			insn.kind = INSN_JUMP;
		return insn;
	}
	return (struct insn){(word & 0xfc00003f) == 0x0c ? INSN_SYSCALL : INSN_PLAIN, .size = 4};
}

const struct machine machine_mips = {
	.arch = &arch_mips,
	.qemu = "qemu-mips",
	.qemu_cpu = "mips",
	.banks = banks,
	.bank_count = ARRAY_LEN(banks),
	.classify = classify,
	.syscalls = {.mmap = 4210,
		     .munmap = 4091,
		     .mremap = 4167,
		     .old_mmap = 4090,
		     .shmat = 4397,
		     .shmdt = 4398,
		     .ipc = 4117,
		     .execve = 4011,
		     .execveat = 4356,
		     .rt_sigaction = 4194,
		     .clone = 4120,
		     .fork = 4002,
		     .kill = 4037,
		     .tkill = 4236,
		     .wait4 = 4114,
		     .tgkill = 4266,
		     .handler_offset = 4,
		     .number_register = 2,
		     .argument_registers = {4, 5, 6},
		     .result_register = 2},
};

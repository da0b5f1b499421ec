#include "arch/machine.h"

extern const struct arch arch_sparc64;

static const struct reg_bank banks[] = {
	{0, 32, 0, 0, 8},	   /* g0-g7, o0-o7, l0-l7, i0-i7 */
	{DWARF_PC, 1, 80, 512, 8}, /* pc */
};

enum {
	O7 = 15,
	I7 = 31,
	JMPL = 0x38,
	RETURN = 0x39,
	TRAP = 0x3a,
	RESTORE = 0x3d,
	/* getcontext and setcontext are traps of their own. They borrow numbers of 32-bit calls. */
	GET_CONTEXT = 31,
	SET_CONTEXT = 32,
};

/* `restore` in a call's slot, or a move to o7, makes it a tail call. */
static bool can_undo_link(uint32_t slot)
{
	return slot >> 30 == 2 && ((slot >> 19 & 0x3f) == RESTORE || (slot >> 25 & 31) == O7);
}

/*
 * A call to the end of its own slot does. So does glibc's loader, over two calls that are only
 * data: in real code the second would be the slot of the first.
 */
static bool fetches_pc(const uint8_t *code)
{
	const uint64_t word = load_uint(code, 4, true);

	return word == 0x40000002 ||
	       (word == 0x40000004 && code[8] >> 6 == 1 && code[12] >> 6 == 1);
}

static struct insn classify_trap(uint32_t word)
{
	switch (word & 0x207f) {
	case 0x206d:
		return (struct insn){INSN_SYSCALL, .size = 4};
	case 0x206e:
		return (struct insn){INSN_SYSCALL, .size = 4, .syscall_number = GET_CONTEXT};
	case 0x206f:
		return (struct insn){INSN_SYSCALL, .size = 4, .syscall_number = SET_CONTEXT};
	default:
		return (struct insn){INSN_PLAIN, .size = 4};
	}
}

static struct insn classify(const uint8_t *code)
{
	const uint32_t word = (uint32_t)load_uint(code, 4, true);
	const unsigned operation = word >> 30 == 2 ? word >> 19 & 0x3f : 0,
		       source = word >> 14 & 31;
	struct insn insn = {INSN_CALL, 8, .delayed = true, .link = O7};

	if ((word >> 30 == 1 && !fetches_pc(code)) ||
	    (operation == JMPL && (word >> 25 & 31) == O7))
		insn.may_be_tail_call = can_undo_link((uint32_t)load_uint(code + 4, 4, true));
	else if (operation == JMPL || operation == RETURN)
		insn.kind = (source == O7 || source == I7) && (word & 0x3fff) == 0x2008
				    ? INSN_RETURN
				    : INSN_JUMP;
	else
		return operation == TRAP ? classify_trap(word)
					 : (struct insn){INSN_PLAIN, .size = 4};
	return insn;
}

const struct machine machine_sparc64 = {
	.arch = &arch_sparc64,
	.qemu = "qemu-sparc64",
	.qemu_cpu = "sparc",
	.banks = banks,
	.bank_count = ARRAY_LEN(banks),
	.aliases = NAME_ALIASES({30, 1, "fp"}),
	.classify = classify,
	.stack_reach = 2047 + 128,
	.syscalls = {.mmap = 71,
		     .munmap = 73,
		     .mremap = 250,
		     .shmat = 397,
		     .shmdt = 398,
		     .ipc = 215,
		     .execve = 59,
		     .execveat = 350,
		     .rt_sigaction = 102,
		     .switch_context = SET_CONTEXT,
		     .clone = 217,
		     .fork = 2,
		     .vfork = 66,
		     .kill = 37,
		     .tkill = 187,
		     .wait4 = 7,
		     .tgkill = 211,
		     .number_register = 1,
		     .argument_registers = {8, 9, 10},
		     .result_register = 8},
};

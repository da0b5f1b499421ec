#include "arch/machine.h"

extern const struct arch arch_ppc;

static const struct reg_bank banks[] = {
	{0, 32, 0, 0, 4},	   /* r0-r31 */
	{DWARF_PC, 1, 64, 128, 4}, /* nip */
	{65, 2, 67, 140, 4},	   /* lr, ctr */
	{32, 32, 71, NOT_IN_G, 0}, /* f0-f31 */
	{68, 1, 66, 136, 4},	   /* cr0 */
	{69, 1, 66, 136, 4},	   /* cr1 */
	{70, 1, 66, 136, 4},	   /* cr2 */
	{71, 1, 66, 136, 4},	   /* cr3 */
	{72, 1, 66, 136, 4},	   /* cr4 */
	{73, 1, 66, 136, 4},	   /* cr5 */
	{74, 1, 66, 136, 4},	   /* cr6 */
	{75, 1, 66, 136, 4},	   /* cr7 */
};

extern const struct machine machine_ppc64le;

static struct insn classify(const uint8_t *code)
{
	const uint8_t swapped[MAX_INSN_SIZE] = {code[3], code[2], code[1], code[0]};
	/*
	 * No nop follows a call here, so a bl to the next instruction is a real one that never
	 * returns. But clang fetches the pc that way, with an mflr to another register than a
	 * prologue's r0.
	 */
	const uint64_t next = load_uint(code + 4, 4, true);
	const bool fetches_pc = (next & 0xfc1fffff) == 0x7c0802a6 && next != 0x7c0802a6;

	if (load_uint(code, 4, true) == 0x48000005 && !fetches_pc)
		return (struct insn){INSN_CALL, 4, .link = 65};
	return machine_ppc64le.classify(swapped);
}

const struct machine machine_ppc = {
	.arch = &arch_ppc,
	.qemu = "qemu-ppc",
	.qemu_cpu = "ppc",
	.banks = banks,
	.bank_count = ARRAY_LEN(banks),
	.aliases = NAME_ALIASES({68, 8, "cr"}),
	.classify = classify,
	.lent_to_callee = 8,
	.syscalls = {.mmap = 192,
		     .munmap = 91,
		     .mremap = 163,
		     .old_mmap = 90,
		     .shmat = 397,
		     .shmdt = 398,
		     .ipc = 117,
		     .execve = 11,
		     .execveat = 362,
		     .rt_sigaction = 173,
		     .switch_context = 249,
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

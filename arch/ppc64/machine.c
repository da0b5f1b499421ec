#include "arch/ppc64le/banks.h"

extern const struct arch arch_ppc64;

extern const struct machine machine_ppc64le;

static struct insn classify(const uint8_t *code)
{
	const uint8_t swapped[MAX_INSN_SIZE] = {code[3], code[2], code[1], code[0]};

	return machine_ppc64le.classify(swapped);
}

const struct machine machine_ppc64 = {
	.arch = &arch_ppc64,
	.qemu = "qemu-ppc64",
	.qemu_cpu = "ppc",
	.banks = banks,
	.bank_count = ARRAY_LEN(banks),
	.aliases = NAME_ALIASES({68, 8, "cr"}, {77, 32, "vr%d"}),
	.classify = classify,
	.lent_to_callee = 48,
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
		     .handler_is_descriptor = true,
		     .number_register = 0,
		     .argument_registers = {3, 4, 5},
		     .result_register = 3},
};

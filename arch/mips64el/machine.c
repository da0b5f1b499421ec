#include "arch/machine.h"

extern const struct arch arch_mips64el;

static const struct reg_bank banks[] = {
	{0, 32, 0, 0, 8},	   /* r0-r31 */
	{DWARF_PC, 1, 37, 296, 8}, /* pc */
	{32, 32, 38, 304, 8},	   /* f0-f31 */
};

extern const struct machine machine_mips;

static struct insn classify(const uint8_t *code)
{
	uint8_t swapped[MAX_INSN_SIZE];

	for (size_t i = 0; i < sizeof(swapped); i++)
		swapped[i] = code[i ^ 3];
	return machine_mips.classify(swapped);
}

const struct machine machine_mips64el = {
	.arch = &arch_mips64el,
	.qemu = "qemu-mips64el",
	.qemu_cpu = "mips",
	.banks = banks,
	.bank_count = ARRAY_LEN(banks),
	.classify = classify,
	.syscalls = {.mmap = 5009,
		     .munmap = 5011,
		     .mremap = 5024,
		     .shmat = 5029,
		     .shmdt = 5065,
		     .execve = 5057,
		     .execveat = 5316,
		     .rt_sigaction = 5013,
		     .clone = 5055,
		     .fork = 5056,
		     .kill = 5060,
		     .tkill = 5192,
		     .wait4 = 5059,
		     .tgkill = 5225,
		     .handler_offset = 8,
		     .number_register = 2,
		     .argument_registers = {4, 5, 6},
		     .result_register = 2},
};

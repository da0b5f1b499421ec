#include "arch/machine.h"

extern const struct arch arch_i386;

static const struct reg_bank banks[] = {
	{0, 9, 0, 0, 4}, /* eax to edi, eip */
};

extern const struct machine machine_x86_64;

static struct insn classify(const uint8_t *code)
{
	if ((code[0] & 0xf0) == 0x40) /* inc and dec, where x86_64 has its REX prefix */
		return (struct insn){.kind = INSN_PLAIN};
	if (memcmp(code, "\xcd\x80", 2) == 0 ||
	    memcmp(code, "\x0f\x34", 2) == 0) /* int, sysenter */
		return (struct insn){INSN_SYSCALL, .size = 2};
	if (memcmp(code, "\xe8\0\0\0\0", 5) == 0 &&
	    (code[5] & 0xf8) == 0x58) /* fetches the pc by a pop */
		return (struct insn){.kind = INSN_PLAIN};
	struct insn insn = machine_x86_64.classify(code);

	if (insn.kind == INSN_RETURN && insn.size >= 3 && code[insn.size - 3] == 0xc2)
		insn.pops = (uint16_t)load_uint(code + insn.size - 2, 2, false);
	return insn;
}

const struct machine machine_i386 = {
	.arch = &arch_i386,
	.qemu = "qemu-i386",
	.qemu_cpu = "x86",
	.banks = banks,
	.bank_count = ARRAY_LEN(banks),
	.classify = classify,
	.call_push = 4,
	.syscalls = {.mmap = 192,
		     .munmap = 91,
		     .mremap = 163,
		     .old_mmap = 90,
		     .shmat = 397,
		     .shmdt = 398,
		     .ipc = 117,
		     .execve = 11,
		     .execveat = 358,
		     .rt_sigaction = 174,
		     .clone = 120,
		     .fork = 2,
		     .vfork = 190,
		     .kill = 37,
		     .tkill = 238,
		     .wait4 = 114,
		     .tgkill = 270,
		     .number_register = 0,
		     .argument_registers = {3, 1, 2},
		     .result_register = 0},
};

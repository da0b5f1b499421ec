#include "arch/machine.h"

extern const struct arch arch_m68k;

static const struct reg_bank banks[] = {
	{0, 16, 0, 0, 4},    /* d0-d7, a0-a7 */
	{24, 1, 17, 68, 4},  /* pc */
	{16, 8, 18, 72, 12}, /* fp0-fp7 */
};

/* The extension words of a control addressing mode, whose field is MODE. */
static uint8_t extension_size(unsigned mode, const uint8_t *extension)
{
	static const uint8_t displacements[] = {0, 0, 2, 4};
	const unsigned word = (unsigned)load_uint(extension, 2, true);

	if (mode >> 3 == 2)
		return 0;
	if (mode == 071) /* an absolute long */
		return 4;
	if ((mode >> 3 == 6 || mode == 073) && word & 0x100) /* the full indexed format */
		return 2 + displacements[word >> 4 & 3] + displacements[word & 3];
	return 2;
}

static struct insn classify(const uint8_t *code)
{
	const unsigned word = (unsigned)load_uint(code, 2, true);

	if (code[0] == 0x61) /* bsr */
		return (struct insn){INSN_CALL,
				     code[1] == 0      ? 4
				     : code[1] == 0xff ? 6
						       : 2,
				     .link = LINK_ON_STACK};
	if ((word & 0xffc0) == 0x4e80) /* jsr */
		return (struct insn){INSN_CALL, 2 + extension_size(word & 0x3f, code + 2),
				     .link = LINK_ON_STACK};
	if ((word & 0xffc0) == 0x4ec0) /* jmp */
		return (struct insn){.kind = INSN_JUMP};
	if (word == 0x4e74) /* rtd */
		return (struct insn){INSN_RETURN, 4,
				     .pops = (uint16_t)load_uint(code + 2, 2, true)};
	if (code[0] == 0x60) /* bra */
		return (struct insn){INSN_PLAIN, .size = code[1] == 0	   ? 4
							 : code[1] == 0xff ? 6
									   : 2};
	if (word == 0x4e75 || word == 0x4e40)
		return (struct insn){word == 0x4e75 ? INSN_RETURN : INSN_SYSCALL, .size = 2};
	return (struct insn){.kind = INSN_PLAIN};
}

const struct machine machine_m68k = {
	.arch = &arch_m68k,
	.qemu = "qemu-m68k",
	.qemu_cpu = "m68k",
	.banks = banks,
	.bank_count = ARRAY_LEN(banks),
	.aliases = NAME_ALIASES({14, 1, "fp"}),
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
		     .execveat = 355,
		     .rt_sigaction = 174,
		     .clone = 120,
		     .fork = 2,
		     .vfork = 190,
		     .kill = 37,
		     .tkill = 222,
		     .wait4 = 114,
		     .tgkill = 265,
		     .number_register = 0,
		     .argument_registers = {1, 2, 3},
		     .result_register = 0},
};

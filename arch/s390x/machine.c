#include "arch/machine.h"

extern const struct arch arch_s390x;

static const struct reg_bank banks[] = {
	{65, 1, 1, 8, 8},	   /* the PSW address */
	{0, 16, 2, 16, 8},	   /* r0-r15 */
	{48, 16, 18, NOT_IN_G, 0}, /* a0-a15 */
	{16, 1, 35, NOT_IN_G, 0},  /* f0 */
	{20, 1, 36, NOT_IN_G, 0},  /* f1 */
	{17, 1, 37, NOT_IN_G, 0},  /* f2 */
	{21, 1, 38, NOT_IN_G, 0},  /* f3 */
	{18, 1, 39, NOT_IN_G, 0},  /* f4 */
	{22, 1, 40, NOT_IN_G, 0},  /* f5 */
	{19, 1, 41, NOT_IN_G, 0},  /* f6 */
	{23, 1, 42, NOT_IN_G, 0},  /* f7 */
	{24, 1, 43, NOT_IN_G, 0},  /* f8 */
	{28, 1, 44, NOT_IN_G, 0},  /* f9 */
	{25, 1, 45, NOT_IN_G, 0},  /* f10 */
	{29, 1, 46, NOT_IN_G, 0},  /* f11 */
	{26, 1, 47, NOT_IN_G, 0},  /* f12 */
	{30, 1, 48, NOT_IN_G, 0},  /* f13 */
	{27, 1, 49, NOT_IN_G, 0},  /* f14 */
	{31, 1, 50, NOT_IN_G, 0},  /* f15 */
};

static struct insn classify(const uint8_t *code)
{
	static const uint8_t sizes[] = {2, 4, 4, 6};
	const unsigned r1 = code[1] >> 4, low = code[1] & 15;
	struct insn insn = {INSN_PLAIN, sizes[code[0] >> 6], .link = (int)r1};
	bool links = (code[0] == 0x0d && low != 0) || /* basr; with r0 it does not branch */
		     code[0] == 0x4d ||		      /* bas */
		     ((code[0] == 0xa7 || code[0] == 0xc0) && low == 5); /* bras, brasl */

	/* Linking through r0 is a call to __fentry__; through any other, a jump over a literal
	 * pool. */
	if (links && (r1 == 14 || r1 == 0)) {
		insn.kind = INSN_CALL;
	} else if (code[0] == 0x07 && r1 != 0 && low != 0) { /* bcr */
		insn.kind = low == 14 ? INSN_RETURN : INSN_JUMP;
		insn.conditional = r1 != 15;
	} else if ((code[0] == 0x47 && r1 != 0) || code[0] == 0x44 ||
		   (code[0] == 0xc6 && low == 0)) {
		/* bc, and ex and exrl, whose target may be a branch */
		insn.kind = INSN_JUMP;
		insn.conditional = true;
	} else if (code[0] == 0x0a) {
		insn.kind = INSN_SYSCALL;
		insn.syscall_number = code[1];
	}
	return insn;
}

const struct machine machine_s390x = {
	.arch = &arch_s390x,
	.qemu = "qemu-s390x",
	.qemu_cpu = "s390",
	.banks = banks,
	.bank_count = ARRAY_LEN(banks),
	.aliases = NAME_ALIASES({48, 16, "acr%d"}),
	.classify = classify,
	.lent_to_callee = 160,
	.syscalls = {.mmap = 90,
		     .munmap = 91,
		     .mremap = 163,
		     .shmat = 397,
		     .shmdt = 398,
		     .ipc = 117,
		     .execve = 11,
		     .execveat = 354,
		     .mmap_arguments_in_memory = true,
		     .rt_sigaction = 174,
		     .clone = 120,
		     .fork = 2,
		     .vfork = 190,
		     .kill = 37,
		     .tkill = 237,
		     .wait4 = 114,
		     .tgkill = 241,
		     .clone_flags_second = true,
		     .number_register = 1,
		     .argument_registers = {2, 3, 4},
		     .result_register = 2},
};

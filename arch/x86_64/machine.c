#include "arch/machine.h"

extern const struct arch arch_x86_64;

/* The stub's order is rax rbx rcx rdx; DWARF's is rax rdx rcx rbx. */
static const struct reg_bank banks[] = {
	{0, 1, 0, 0, 8},  {3, 1, 1, 8, 8},   {2, 1, 2, 16, 8},
	{1, 1, 3, 24, 8}, {4, 13, 4, 32, 8}, {17, 16, 49, 348, 16},
};

static bool is_prefix(uint8_t byte)
{
	static const uint8_t legacy[] = {0x26, 0x2e, 0x36, 0x3e, 0x64,
					 0x65, 0x66, 0x67, 0xf2, 0xf3};

	return (byte & 0xf0) == 0x40 || memchr(legacy, byte, sizeof(legacy));
}

/* The ModRM byte with its SIB byte and displacement. */
static uint8_t operand_size(const uint8_t *code)
{
	unsigned mod = code[0] >> 6, base = code[0] & 7;
	bool has_sib = mod != 3 && base == 4;

	if (has_sib)
		base = code[1] & 7;
	return 1 + has_sib + (mod == 1 ? 1 : mod == 2 || (mod == 0 && base == 5) ? 4 : 0);
}

/* A call to the next instruction is a real call here: GCC -Os emits it for noreturn callees. */
static struct insn classify(const uint8_t *code)
{
	uint8_t prefixes = 0;

	while (prefixes < MAX_INSN_SIZE - 3 && is_prefix(code[prefixes]))
		prefixes++;
	const uint8_t *op = code + prefixes;
	unsigned extension = op[1] >> 3 & 7;

	if (op[0] == 0xe8)
		return (struct insn){INSN_CALL, prefixes + 5, .link = LINK_ON_STACK};
	if (op[0] == 0xff && extension == 2)
		return (struct insn){INSN_CALL, prefixes + 1 + operand_size(op + 1),
				     .link = LINK_ON_STACK};
	if (op[0] == 0xff && extension == 4)
		return (struct insn){.kind = INSN_JUMP};
	if (op[0] == 0xc3 || op[0] == 0xc2)
		return (struct insn){INSN_RETURN, .size = prefixes + (op[0] == 0xc3 ? 1 : 3)};
	if (op[0] == 0xe9 || op[0] == 0xeb)
		return (struct insn){INSN_PLAIN, .size = prefixes + (op[0] == 0xe9 ? 5 : 2)};
	if ((op[0] & 0xf0) == 0x70 || (op[0] == 0x0f && (op[1] & 0xf0) == 0x80)) /* jcc */
		return (struct insn){INSN_PLAIN, .size = prefixes + (op[0] == 0x0f ? 6 : 2)};
	if (op[0] == 0xcc)
		return (struct insn){INSN_TRAP, .size = prefixes + 1};
	if (op[0] == 0x0f && op[1] == 0x05)
		return (struct insn){INSN_SYSCALL, .size = prefixes + 2};
	return (struct insn){.kind = INSN_PLAIN};
}

const struct machine machine_x86_64 = {
	.arch = &arch_x86_64,
	.qemu = "qemu-x86_64",
	.qemu_cpu = "x86",
	.banks = banks,
	.bank_count = ARRAY_LEN(banks),
	.classify = classify,
	.call_push = 8,
	.refuses_reserved_space = true, /* the vsyscall page lies above any */
	.syscalls = {.mmap = 9,
		     .munmap = 11,
		     .mremap = 25,
		     .shmat = 30,
		     .shmdt = 67,
		     .execve = 59,
		     .execveat = 322,
		     .rt_sigaction = 13,
		     .clone = 56,
		     .fork = 57,
		     .vfork = 58,
		     .kill = 62,
		     .tkill = 200,
		     .wait4 = 61,
		     .tgkill = 234,
		     .number_register = 0,
		     .argument_registers = {5, 4, 1},
		     .result_register = 0},
};

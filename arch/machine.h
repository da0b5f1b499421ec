/*
 * What the recorder needs to know of a target: how QEMU presents its registers, and what its
 * control transfers look like. arch/NAME/machine.c defines machine_NAME.
 */
#pragma once

#include "arch/arch.h"

enum insn_kind {
	INSN_PLAIN, /* includes direct jumps, and branch-and-link that only fetches the pc */
	INSN_CALL,
	INSN_RETURN,
	INSN_JUMP, /* indirect */
	INSN_SYSCALL,
	INSN_TRAP, /* raises SIGTRAP with the pc past it, which looks like the end of a step */
	/* Only on targets where a store-conditional never succeeds while the stub steps. */
	INSN_LOAD_LINKED,
	INSN_STORE_CONDITIONAL,
};

enum {
	MAX_INSN_SIZE = 16,
	LINK_ON_STACK = -1,
	NOT_IN_G = -1,
};

struct insn {
	enum insn_kind kind;
	uint8_t size; /* unset where it would take a whole decoder, but set for a direct jump */
	bool conditional;
	bool delayed;		/* the transfer follows a delay slot, which `size` includes */
	bool may_be_tail_call;	/* a call whose delay slot can give the link register its old value
				 */
	uint8_t syscall_number; /* if not 0, it is in the instruction and not in a register */
	uint16_t pops;		/* bytes of arguments that a return removes */
	int link;		/* a call's link register by DWARF number, or LINK_ON_STACK */
};

/*
 * A run of registers whose DWARF numbers and gdb stub numbers both rise by one, in QEMU 7.2. Where
 * QEMU describes its registers, they are found by name instead.
 */
struct reg_bank {
	int dwarf, count;
	int stub_number;
	int g_offset;	 /* of the first in the stub's `g` reply, or NOT_IN_G */
	uint8_t g_size;	 /* of each there */
	const char *set; /* if not NULL, stub_number counts from this set, which a CPU may lack */
};

struct syscall_numbers {
	int mmap, munmap, mremap, execve, execveat;
	bool mmap_arguments_in_memory;
	int old_mmap;	       /* where mmap is mmap2 */
	int shmat, shmdt, ipc; /* the last stands for either, by its first argument */

	/* The recorder learns of signal handlers from this call's struct sigaction. */
	int rt_sigaction;
	uint8_t handler_offset;
	bool handler_is_descriptor;

	int wait4; /* by which the plugin learns how a child ended; 0 if the target lacks it */

	int switch_context; /* where the kernel does setcontext's work; else 0 */

	/* Only the gdb engine needs the rest. A call that the target lacks is 0. */
	int clone, fork, vfork, kill, tkill, tgkill;
	bool clone_flags_second;
	int number_register, argument_registers[3], result_register; /* DWARF numbers */
};

/* Linux's asm-generic/unistd.h, which every newer target uses. */
#define GENERIC_SYSCALLS                                                                      \
	.mmap = 222, .munmap = 215, .mremap = 216, .shmat = 196, .shmdt = 197, .execve = 221, \
	.execveat = 281, .rt_sigaction = 134, .wait4 = 260, .clone = 220, .kill = 129,        \
	.tkill = 130, .tgkill = 131

/*
 * A run of registers, by DWARF number, that QEMU's description may call something else than abi.c
 * does. NAME may hold a %d, which counts up from 0.
 */
struct name_alias {
	int dwarf, count;
	const char *name;
};

#define NAME_ALIASES(...) ((const struct name_alias[]){__VA_ARGS__, {0}})

/* Sets of registers by the five bits that name them in an instruction. */
static const uint64_t WRITES_ANY = UINT64_MAX;

static inline uint64_t writes_integer(uint32_t field)
{
	return UINT64_C(1) << (field & 31);
}

/* The floating-point or the vector register. */
static inline uint64_t writes_float(uint32_t field)
{
	return writes_integer(field) << 32;
}

/* A preserved field of a condition register. Power has those, and its code leaves r13 alone. */
static const uint64_t WRITES_FIELDS = UINT64_C(1) << 13;

struct machine {
	const struct arch *arch;
	const char *qemu;     /* the program's name */
	const char *qemu_cpu; /* the prefix of the register accessors that QEMU 7.2 exports */

	const struct reg_bank *banks;
	size_t bank_count;
	const struct name_alias *aliases; /* ended by a null entry; may be NULL */

	/*
	 * CODE holds MAX_INSN_SIZE bytes: what follows the instruction too,
	 * up to its page's end.
	 */
	struct insn (*classify)(const uint8_t *code);
	/* For a second instruction set, in use while DWARF_STATUS has a bit of alternate_mask. */
	struct insn (*classify_alternate)(const uint8_t *code);
	uint64_t alternate_mask;
	/*
	 * At least the preserved registers that CODE writes. It spares the
	 * plugin slow reads on QEMU 9 and later, and may be NULL.
	 */
	uint64_t (*may_write)(const uint8_t *code);
	unsigned stack_reach;	 /* bytes above a thread's first sp that its first frame owns */
	unsigned lent_to_callee; /* bytes above a call's sp in which the callee saves registers */
	unsigned call_push;	 /* bytes that a call instruction pushes */

	struct syscall_numbers syscalls;
	uint64_t signature_mask; /* the bits of a pointer that QEMU's default CPU signs */
	const char *cpu_without_signatures; /* for -cpu, where return addresses may be signed */
	bool refuses_reserved_space;	    /* QEMU's -R, which fixes the guest's addresses */
};

/* From arch/NAME/arch.mk. */
struct toolchain {
	const char *triple, *compiler, *packages;
};

const struct machine *machine_of(const struct arch *arch);
const struct toolchain *toolchain_of(const struct arch *arch);

/* The bank that holds a register; every register of the ABI has one. */
const struct reg_bank *machine_bank(const struct machine *machine, int index);

/* Whether QEMU's description means that register by NAME. */
bool machine_reg_is_named(const struct machine *machine, int index, const char *name);

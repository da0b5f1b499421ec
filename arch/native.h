/*
 * What the native engine needs to know of a target: how ptrace presents its registers, and which
 * instructions stop or resist stepping. arch/NAME/native.c, which a target may lack, defines
 * native_NAME. libframecheck has its own account of ptrace, since it is judged by this one.
 */
#pragma once

#include "arch/machine.h"

enum {
	MAX_PATCH_SIZE = 4
};

/* A run of registers in one of ptrace's register sets, whose DWARF numbers rise by one. */
struct native_bank {
	unsigned note; /* NT_PRSTATUS and the like; 0 ends the list */
	int dwarf, count;
	unsigned offset, stride;
	uint8_t size, shift; /* if not 0, the register is this many bytes, shifted right so far */
};

/* An instruction that the engine writes into the program. */
struct patch {
	const char *code;
	uint8_t size;
};

#define PATCH(literal)                       \
	{                                    \
		literal, sizeof(literal) - 1 \
	}

struct native {
	/*
	 * Preserved registers that get no canary, most often as a callee reads them. On a target
	 * that the engine cannot run, this is all that is set.
	 */
	struct {
		int dwarf, count;
	} no_canary;

	bool is_host; /* this build of framecheck runs on a CPU and kernel that take the target */
	const struct native_bank *banks;

	struct patch breakpoint, syscall;
	bool stops_past_breakpoint;
	int breakpoint_code; /* the si_code of its SIGTRAP */
	int mprotect;

	/* A bit of NT_PRSTATUS that makes the CPU step, which a program can save and load again. */
	unsigned step_flag_offset;
	uint8_t step_flag;
	/* The kernel enters a call instruction in the vDSO, and that enters the signal handler. */
	bool vdso_calls_handler;

	/* Each takes MAX_INSN_SIZE bytes. The first gives 0 unless CODE is a direct call or branch.
	 */
	int64_t (*branch_offset)(const uint8_t *code);
	/* The size of an instruction that stops after each of its rounds, or 0. May be NULL. */
	unsigned (*repeating_size)(const uint8_t *code);
	/* How far into a function some of its callers enter it. May be NULL. */
	unsigned (*second_entry)(const uint8_t *code);
};

/* Never NULL: a target without a native.c gets one in which nothing is set. */
const struct native *native_of(const struct arch *arch);

/* BITS bits of WORD from bit LOW up, as a signed number. */
static inline int64_t signed_field(uint32_t word, unsigned low, unsigned bits)
{
	const int64_t sign = INT64_C(1) << (bits - 1);

	return (((int64_t)(word >> low) & (2 * sign - 1)) ^ sign) - sign;
}

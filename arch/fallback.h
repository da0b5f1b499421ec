/*
 * What libframecheck knows of a target beyond its ABI's registers: how to get past code without
 * CFI, and how ptrace presents a thread. arch/NAME/fallback.c is optional, as is each part of it.
 * Registers are given by DWARF number.
 */
#pragma once

#include "arch/arch.h"

enum {
	/* As a plt_instruction's `link`: the return address is the word at sp + `pushed`. */
	LINK_ON_STACK = -1
};

/* One instruction of a linker's stub, and the state before it runs. */
struct plt_instruction {
	uint8_t size;	      /* read as one integer in the target's byte order; 0 ends the stub */
	uint64_t value, mask; /* it matches if (instruction & mask) == value */
	int link;	      /* where the return address is */
	unsigned pushed;      /* how far sp is below its value on entry to the called function */
};

/* Must be so distinctive that only a linker writes it, and must keep every preserved register. */
struct plt_stub {
	struct plt_instruction instructions[16];
};

/* Offsets are in bytes. */
struct frame_chain {
	enum {
		CHAIN_NONE,
		CHAIN_FRAME_POINTER, /* offsets are from the register `pointer` */
		CHAIN_BACK, /* sp points to the caller's sp, and `return_at` is from that */
	} kind;
	int pointer;
	int pointer_at, return_at;
	int caller_sp;
	bool caller_sp_is_bound; /* the record may lie anywhere in its frame */
};

/* Where a ptrace register set holds one register after another. */
struct regset_run {
	unsigned note; /* NT_PRSTATUS and the like; 0 ends the list */
	unsigned offset, stride;
	int first, count; /* DWARF numbers that rise by one */
};

struct fallback {
	const struct plt_stub *stubs;
	size_t stub_count;
	struct frame_chain chain;
	const char *qemu_sigreturn; /* how qemu-user's page of signal trampolines begins */
	size_t qemu_sigreturn_size;
	const struct regset_run *live_regs;
	unsigned signature_note; /* the set whose second word is the mask for code pointers */
};

#define FALLBACK_STUBS(array) .stubs = (array), .stub_count = ARRAY_LEN(array)
#define FALLBACK_QEMU_SIGRETURN(literal) \
	.qemu_sigreturn = (literal), .qemu_sigreturn_size = sizeof(literal) - 1

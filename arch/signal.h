/*
 * How Linux calls a signal handler: where the interrupted registers are saved, and the code that
 * the handler returns to. arch/NAME/signal.c, which a target may lack, defines signal_abi_NAME.
 */
#pragma once

#include "arch/arch.h"

/* The mapping of the trampolines that QEMU supplies. A kernel's are in its vDSO. */
#define QEMU_SIGRETURN_MAPPING "[qemu-sigreturn]"

/* What tells a layout from the others that may lie behind the same trampoline. */
struct signal_mark {
	unsigned offset; /* from sp at the handler's first instruction; 0 for no mark */
	uint32_t magic;	 /* the 32 bits there; if 0, a pointer to the word after itself is there */
};

/* A run of saved registers whose DWARF numbers rise by one. */
struct signal_slots {
	int dwarf, count;
	unsigned offset; /* from sp at the handler's first instruction, unless there is a pointer */
	unsigned stride;
	unsigned pointer;	 /* if not 0, where the address is that `offset` is from */
	struct signal_mark mark; /* the run is there only if this is */
};

/* A trampoline, with the frame that it returns through. */
struct signal_frame {
	const char *code; /* from the handler's return address to the system call */
	const struct signal_slots *slots;
	size_t slot_count;
	unsigned code_size;
	/* From this offset in the code on, the trampoline has raised sp by `pops`. */
	unsigned popped_at, pops;
	bool lacks_siginfo; /* it is the older kind, on a target that has two */
};

struct signal_abi {
	const struct signal_frame *frames; /* the first whose code matches applies */
	size_t frame_count;
	unsigned return_pops; /* bytes by which the handler's return raises sp */
	unsigned frame_size;  /* where unwinders read on past the last slot, or else 0 */
};

/* CODE is a string literal and SLOTS an array. */
#define SIGNAL_FRAME(code, slots) code, slots, ARRAY_LEN(slots), sizeof(code) - 1

/* Copies SIZE bytes of code or stack; false if they are not at hand. */
typedef bool signal_reader(void *context, uint64_t address, void *bytes, size_t size);

/* NULL if the target has no signal.c. */
const struct signal_abi *signal_abi_of(const struct arch *arch);

/*
 * The frame whose trampoline holds PC, or NULL. *ENTRY_SP is set to what sp was at the handler's
 * first instruction, given that it is SP at PC.
 */
const struct signal_frame *signal_frame_at(const struct arch *arch, uint64_t pc, uint64_t sp,
					   signal_reader *read, void *context, uint64_t *entry_sp);

/*
 * Sets in REGS each interrupted register that can be read, and leaves the others alone. Returns the
 * end of the highest slot that was read. A frame that should have a mark and has none gives
 * nothing.
 */
uint64_t signal_frame_read(const struct arch *arch, const struct signal_frame *frame,
			   uint64_t entry_sp, signal_reader *read, void *context,
			   struct regs *regs);

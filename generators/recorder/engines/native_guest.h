/* One thread that ptrace has stopped: its registers, its memory, and a system call on our behalf.
 */
#pragma once

#include <glib.h>
#include <signal.h>
#include <sys/types.h>

#include "arch/native.h"
#include "generators/recorder/truth/guest.h"

enum {
	NATIVE_SETS = 3,
	NATIVE_SET_SIZE = 1024,
	SYSCALL_STOP = SIGTRAP | 0x80, /* the signal that PTRACE_O_TRACESYSGOOD reports */
};

struct native_set {
	unsigned note;
	bool is_read; /* at this stop */
	size_t size;  /* 0 if the CPU has no such registers */
	uint8_t bytes[NATIVE_SET_SIZE];
};

struct native_guest {
	struct guest guest;
	const struct machine *machine;
	const struct native *native;
	pid_t tid;
	int memory; /* /proc/PID/mem, which its address space owns */
	struct native_place {
		uint8_t set, size, shift;
		unsigned offset;
	} places[MAX_REGS];
	struct native_set sets[NATIVE_SETS]; /* the first is NT_PRSTATUS */
	GPtrArray *views;
};

void native_guest_init(struct native_guest *guest, const struct machine *machine, pid_t tid,
		       int memory);
void native_guest_deinit(struct native_guest *guest);

/* To be called at each stop. False if the thread has been killed since. */
bool native_guest_refresh(struct native_guest *guest);

uint64_t native_guest_reg(struct native_guest *guest, int index);
void native_guest_write_regs(struct guest *base, const struct regs *regs, const uint64_t *halves);
void native_guest_set_pc(struct native_guest *guest, uint64_t pc);

/* Puts back an earlier copy of the first set. */
void native_guest_restore(struct native_guest *guest, const struct native_set *general);

/* Before it runs unstepped, in case the program has taken over the flag that we stepped it by. */
void native_guest_clear_step_flag(struct native_guest *guest);

/* Signal N is bit N - 1 of a mask. */
static inline uint64_t signal_bit(int signal)
{
	return UINT64_C(1) << (signal - 1);
}

uint64_t native_guest_mask(const struct native_guest *guest);
void native_guest_set_mask(const struct native_guest *guest, uint64_t mask);

/* A mask from /proc/TID/status: FIELD is "SigCgt" for the caught signals, "SigIgn" for the ignored.
 */
uint64_t native_guest_signals(const struct native_guest *guest, const char *field);

/* Of a thread that is running: returns once it cannot run another instruction without a stop. */
void native_guest_halt(const struct native_guest *guest);

/* Steps it, with no signal let in between. False if it has been killed. */
bool native_guest_step_alone(struct native_guest *guest);

/*
 * Makes it run the system call instruction at PC, and puts its registers back. Returns the result,
 * or an errno made negative; -ESRCH if it has been killed.
 */
int64_t native_guest_syscall(struct native_guest *guest, uint64_t pc, int number,
			     const uint64_t arguments[3]);

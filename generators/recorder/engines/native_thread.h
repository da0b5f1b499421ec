/*
 * One thread under the native engine. It is stepped while the tracer visits it, or while chosen
 * code is unguarded for another thread's sake. Otherwise it runs free.
 *
 * native_tree.c has the processes, native_thread.c the stops that ptrace reports, native_step.c
 * the ways to run an instruction, and native_visit.c where the tracer joins and leaves.
 */
#pragma once

#include <sys/ptrace.h>

#include "generators/recorder/engines/engine.h"
#include "generators/recorder/engines/native_watch.h"
#include "generators/recorder/engines/visitor.h"
#include "generators/recorder/truth/syscalls.h"

struct native_run {
	struct engine_run *run;
	struct chooser *chooser; /* NULL if every instruction is stepped */
	struct omissions omissions;
	bool is_filtered; /* as in struct native_start */
	bool has_failed, is_over;
	struct fc_error *err;
};

/* One program in one process. */
struct native_process {
	struct native_run *native;
	pid_t pid;
	unsigned thread_count;
	bool ignores_traps; /* a step takes SIG_IGN away from SIGTRAP */
	/* The rest is for one that is recorded. */
	struct tracer *tracer;
	struct encoder *encoder;
	uint32_t number; /* the writer's */
	uint32_t latest_tid;
	struct buffer answer;
};

enum {
	/* The longest run from a load-linked to its store-conditional that is taken for a sequence.
	 */
	MAX_SEQUENCE = 32
};

struct native_thread {
	struct native_guest guest;
	struct visitor visitor;
	struct native_process *process;
	struct watch *watch; /* NULL in a program that is neither recorded nor watched */

	enum __ptrace_request motion; /* by which it was last resumed */
	bool is_new;		      /* its first instruction is still to come */
	bool is_free;
	bool in_syscall;
	bool is_settling;   /* on its way from a system call to a stop with its final registers */
	bool is_delivering; /* on its way to a signal handler */
	struct syscall call;
	uint64_t call_pc;

	/* Unless it is free: the instruction that it runs. The tracer has had it already. */
	uint64_t pc;
	struct insn insn;
	bool needs_open; /* nothing may be put in that instruction's way */
	unsigned repeats;
	struct native_set sequence_start;
	uint64_t sequence[MAX_SEQUENCE], sequence_return;
	unsigned sequence_size;
	uint64_t pins[2 * MAX_SEQUENCE + 1];
	unsigned pin_count;

	/* Signals that the program has blocked and we have not, and those of them that were sent.
	 */
	uint64_t unblocked, held;
	bool is_mask_checked;

	bool is_adrift; /* it may be in the middle of a chosen area that it was not seen to enter */
	struct {
		uint64_t entry;
		const char *name;
		gint64 began_at;
		bool showed_new;
		uint64_t idle_steps; /* since its latest sample */
		size_t least_depth;  /* in those */
		uint64_t next_sample;
	} visit;
};

/* Handles a stop that is no fork, clone or exec, and resumes the thread. */
void native_thread_stopped(struct native_thread *thread, int status);

/* At a stop between two instructions, at which the registers are final. */
void native_thread_arrive(struct native_thread *thread);

/* After something new is to be watched in WATCH. */
void native_thread_watch_again(struct native_run *native, struct watch *watch);

static inline void native_thread_resume(struct native_thread *thread, enum __ptrace_request motion,
					int signal)
{
	thread->motion = motion;
	ptrace(motion, thread->guest.tid, 0, (uintptr_t)signal);
}

/* Runs the thread's instruction, or a sequence that ends in it. */
void native_step(struct native_thread *thread);

/* At any stop after that. PC is where it is. */
void native_step_finish(struct native_thread *thread, uint64_t pc);

/* Gives the tracer the instruction at PC, if it is to have it, and sets `pc` and `insn`. */
void native_visit(struct native_thread *thread, uint64_t pc, bool by_signal);

/* What both engines feed: decides where to sample, and keeps a shadow stack for each thread. */
#pragma once

#include "generators/recorder/truth/shadow.h"

enum {
	EVERY_NEW = 0
};

/* Plain data, because it crosses into the plugin through shared memory. */
struct tracer_settings {
	uint64_t every;		   /* EVERY_NEW, or the distance between samples in instructions */
	uint64_t max_instructions; /* 0 for no limit */
	bool resample_paths;	   /* with EVERY_NEW: also where the frame has a new size */
};

/* The same, on the way back. It is kept current, as the guest can die at any moment. */
struct tracer_counts {
	_Atomic uint64_t instructions;
	_Atomic uint32_t threads, forks;
	atomic_bool in_exec;
	atomic_bool out_of_time; /* set by the engine, to ask for the end */
	atomic_bool out_of_instructions;
};

struct tracer {
	struct shadow_context context;
	struct tracer_settings settings;
	struct tracer_counts *counts;
	atomic_uint syscall_count;
	char qemu_name[THREAD_NAME_SIZE]; /* what a thread is called until the guest names it */
	/* Guarded by the context's lock. */
	GHashTable *blocks;
	GArray *handlers; /* the address of each signal handler there has been */
};

struct traced_thread {
	struct tracer *tracer;
	struct shadow shadow;
	const struct block *previous;
	bool slot_ran; /* the delay slot of `previous`, as a block of its own */
	bool at_new_call;
	char name[THREAD_NAME_SIZE];
	unsigned name_read_at; /* the tracer's count of system calls */
	uint64_t until_sample;
	uint64_t uncounted; /* instructions not yet added to the shared count */
	uint64_t allowance; /* how large `uncounted` may grow before the limits are looked at */
	unsigned blocks_past_limit, repeats;
};

/* ENCODER and COUNTS must outlive the tracer. */
struct tracer *tracer_create(const struct machine *machine, struct host_view host,
			     const struct tracer_settings *settings, struct encoder *encoder,
			     struct tracer_counts *counts);
void tracer_destroy(struct tracer *tracer);

typedef void code_reader(void *context, uint64_t pc, uint8_t *code);

/* The block of COUNT instructions at PCS. CODE gives the MAX_INSN_SIZE bytes at one of them. */
struct block *tracer_block(struct tracer *tracer, const uint64_t *pcs, unsigned count,
			   code_reader *code, void *context);

/* After a system call that may have unmapped or replaced code in [START, END). */
void tracer_memory_changed(struct tracer *tracer, uint64_t start, uint64_t end);

/* A code_gone, with the tracer as its context. The caller holds the lock. */
void tracer_forget_code(void *context, uint64_t start, uint64_t end);

void tracer_add_handler(struct tracer *tracer, uint64_t pc);

/* At the thread's first instruction. */
struct traced_thread *traced_thread_create(struct tracer *tracer, struct guest *guest);
void traced_thread_destroy(struct traced_thread *thread);

/* Follows the signal or transfer that led to BLOCK, as entering it would, but takes no sample. */
void traced_thread_arrive(struct traced_thread *thread, struct block *block);

enum block_order {
	BLOCK_RUN,
	/* A sample falls due inside: enter its instructions as blocks of one, from the first. */
	BLOCK_STEP,
	BLOCK_STOP, /* a limit has been reached: end the guest */
};

/* Called before BLOCK runs. */
enum block_order traced_thread_enter(struct traced_thread *thread, struct block *block);

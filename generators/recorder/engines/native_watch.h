/*
 * One address space of the native engine, and what stops a thread that runs free in it: a
 * breakpoint at each chosen function, and no right to execute the code that is chosen whole.
 *
 * A thread can step through either only once it is taken away, and then no other thread may run
 * free, or it could pass unseen. That is for the caller to see to.
 */
#pragma once

#include "generators/recorder/engines/chosen.h"
#include "generators/recorder/engines/native_guest.h"
#include "generators/recorder/engines/native_pace.h"

struct breakpoint {
	uint64_t address; /* the key */
	uint8_t original[MAX_PATCH_SIZE];
	bool is_planted, was_planted;
	unsigned awaiters; /* calls that will return here */
	unsigned pins;	  /* threads that are running a sequence unstepped, and must not get past */
	bool may_be_data; /* so a guard stands in for it */
	bool is_registrar; /* CFI for generated code is registered here */
	struct pace pace;  /* its name is NULL unless a chosen function is entered here */
};

struct watch {
	const struct native *native;
	struct chooser *chooser; /* NULL if nothing is looked for here */
	GPtrArray *threads;	 /* the caller's, in no order */
	pid_t pid;
	int memory;
	uint64_t vdso, vdso_end;
	char *vdso_file; /* the path of a copy, or NULL */
	int vdso_fd;
	struct chosen chosen;
	GArray *protections; /* what the program gave each part of the chosen areas */
	bool is_guarded;     /* those areas cannot be executed */
	bool has_new_area;   /* but for one that has been mapped since */
	struct pace area_pace;
	GHashTable *breakpoints;
	GHashTable *unsettled; /* those that watch_close() has to look at */
	GPtrArray *resting;    /* those that do */
};

/* For a new program, or else as a copy of PARENT's. NULL with errno set. */
struct watch *watch_create(const struct machine *machine, pid_t pid, struct chooser *chooser,
			   const struct watch *parent);
void watch_destroy(struct watch *watch);

/* After a system call that has mapped, unmapped or protected [START, END). */
void watch_unmapped(struct watch *watch, uint64_t start, uint64_t end);
void watch_protected(struct watch *watch, uint64_t start, uint64_t end, bool is_executable);

/* Fills MAX_INSN_SIZE bytes with the program's own code, or zeros. A code_reader. */
void watch_read_code(void *context, uint64_t pc, uint8_t *code);

/* The one that is or was at ADDRESS, or NULL. */
struct breakpoint *watch_breakpoint(const struct watch *watch, uint64_t address);

void watch_await(struct watch *watch, uint64_t address, bool is_awaited);
/* False if no breakpoint can be put there. */
bool watch_pin(struct watch *watch, uint64_t address, bool is_pinned);

/* Whether something is or would be in the way of the instruction at PC. */
bool watch_covers(const struct watch *watch, uint64_t pc);

/* Whether something is. */
bool watch_blocks(const struct watch *watch, uint64_t pc);

/* Whether watch_close() has nothing to do. */
bool watch_is_closed(const struct watch *watch);

/*
 * The first takes away what is in the way at PC, and the second puts everything in its place. GUEST
 * is a thread that has stopped between two instructions.
 */
bool watch_open(struct watch *watch, struct native_guest *guest, uint64_t pc, struct fc_error *err);
bool watch_close(struct watch *watch, struct native_guest *guest, struct fc_error *err);

/* The part of that which needs no thread. */
bool watch_plant(struct watch *watch, struct fc_error *err);

/* Stops watching ENTRY, or the areas if that is NULL, for as long as its pace says. */
void watch_rest(struct watch *watch, struct breakpoint *entry, gint64 now);

/* Ends the rests that are due. True if there was one. */
bool watch_wake(struct watch *watch, gint64 now);

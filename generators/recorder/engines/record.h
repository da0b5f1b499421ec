/* Runs a program by one of the engines, and writes its recording. */
#pragma once

#include "generators/recorder/truth/tracer.h"

/* NULL if there is no such engine. */
const struct engine *engine_named(const char *name);

/* Arrays of patterns, as in `audit`. Each may be NULL, unless another is not empty. */
struct record_scope {
	GPtrArray *modules, *functions;
	GPtrArray *required; /* functions that are chosen too, if any others are */
};

static inline bool record_scope_is_empty(const struct record_scope *scope)
{
	return !(scope->modules && scope->modules->len) &&
	       !(scope->functions && scope->functions->len);
}

/* How a pattern matches a name. */
struct name_matcher {
	void (*learn)(const GArray *symbols); /* before any of a module's functions */
	bool (*module)(const char *pattern, const char *path);
	bool (*function)(const char *pattern, const char *symbol);
};

enum {
	DEFAULT_CALL_STEPS = 1000000,
	DEFAULT_IDLE_CALLS = 1000,
};

struct record_options {
	const char *const *argv; /* the program and its arguments */
	const char *output;
	const struct engine *engine; /* NULL for the first that can run the guest */
	struct tracer_settings settings;
	double max_seconds; /* of wall-clock time; 0 for no limit */
	/* The rest may be NULL. */
	const char *sysroot, *qemu, *cpu;
	const char *label;
	const char *own_name;	/* what the guest finds in argv[0], in place of the program */
	GPtrArray *environment; /* "NAME=VALUE" */
	GPtrArray *notes;	/* "key=value", kept as properties */
	bool follow;		/* the processes that it forks, and the programs that they exec */
	bool share_modules;
	bool guest_output_to_stderr;
	/* The native engine steps only this code and what it calls, unless the scope is empty. */
	struct record_scope scope;
	const struct name_matcher *matcher;
	uint64_t max_call_steps, max_idle_calls; /* 0 for the default */
	bool canaries;				 /* for each of the scope's functions */
};

/* What became of the processes beside the first. tracer_counts has the forks that were missed. */
struct tree_counts {
	unsigned followed_forks, followed_execs;
	unsigned missed_execs;
	char missed_program[128]; /* the first of those */
	unsigned left_running;
};

struct record_result {
	const struct arch *arch;
	const struct engine *engine;
	struct fc_error fallback; /* why the stub stood in for the plugin; empty if it did not */
	uint64_t samples;
	struct tracer_counts counts;
	struct tree_counts tree;
	bool stopped_by_limit; /* the guest was ended at a limit: ours, or the format's */
	char unrecorded[512];  /* a sentence on what ran but is not in the recording; or empty */
	char left_out[1024];   /* lines on what the engine's own limits left out; or empty */
	char ending[128];      /* "exited with status 0" */
};

bool record_program(const struct record_options *options, struct record_result *result,
		    struct fc_error *err);

/* Runs a program under qemu-user and writes its recording. */
#pragma once

#include "generators/recorder/truth/tracer.h"

/* NULL if there is no such engine. */
const struct engine *engine_named(const char *name);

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
	char ending[128];      /* "exited with status 0" */
};

bool record_program(const struct record_options *options, struct record_result *result,
		    struct fc_error *err);

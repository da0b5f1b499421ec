/* The ways to follow a guest, which record.c lists. Each runs it to its end and feeds the writer.
 */
#pragma once

#include "generators/recorder/engines/finder.h"
#include "generators/recorder/engines/launch.h"
#include "harness/base/child.h"

enum engine_outcome {
	ENGINE_DONE,
	ENGINE_FAILED,
	ENGINE_UNAVAILABLE, /* the guest has not run and nothing was fed, so another may try */
};

struct engine_run {
	const struct launch *launch;
	struct writer *writer;
	struct finder *finder;
	struct tracer_counts *counts;
	struct tree_counts *tree;
	gint64 deadline;      /* on GLib's monotonic clock; 0 for none */
	struct child process; /* the one that the engine started; it has ended when that returns */
	char *tool;	      /* the name and version of what ran the guest; the caller frees it */
	GPtrArray *left_out;  /* sentences on what its own limits left out, or NULL; the same */
};

/* How long after the deadline a guest that runs no code, as it waits in the kernel, is killed. */
enum {
	ENGINE_GRACE_MICROSECONDS = 300000
};

/* "exited with status 0", or the limit that stopped the guest. The caller frees it. */
char *engine_run_ending(const struct engine_run *run);

struct engine {
	const char *name;
	const char *tool_property; /* under which a recording keeps the run's `tool` */
	/* Whether it could record a program for ARCH here. *TOOL gets a path or NULL, to be freed.
	 */
	bool (*examine)(const struct arch *arch, char **tool, struct fc_error *why);
	/* Finds and starts whatever it needs. */
	enum engine_outcome (*run)(struct engine_run *run, struct fc_error *err);
};

extern const struct engine plugin_engine, stub_engine, native_engine;

/* The one that `record` takes for ARCH, or NULL. WHY says what keeps a better one from running. */
const struct engine *engine_for(const struct arch *arch, char **tool, struct fc_error *why);

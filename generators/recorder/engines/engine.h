/* The ways to follow a guest, which record.c lists. Each runs it to its end and feeds the writer.
 */
#pragma once

#include "generators/recorder/engines/finder.h"
#include "generators/recorder/engines/launch.h"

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
	gint64 deadline;   /* on GLib's monotonic clock; 0 for none */
	struct child qemu; /* the caller kills it, if the engine has not seen it end */
};

/* How long after the deadline a guest that runs no code, as it waits in the kernel, is killed. */
enum {
	ENGINE_GRACE_MICROSECONDS = 300000
};

struct engine {
	const char *name;
	enum engine_outcome (*run)(struct engine_run *run, struct fc_error *err);
};

enum engine_outcome plugin_engine_run(struct engine_run *run, struct fc_error *err);
enum engine_outcome stub_engine_run(struct engine_run *run, struct fc_error *err);

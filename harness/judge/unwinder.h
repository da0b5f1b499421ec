/* From the names that users give to adapters that can be run. */
#pragma once

#include "harness/judge/subject.h"

struct unwinder {
	char *name;	/* in reports: "elfutils@0.196" */
	char *argument; /* what --unwinder takes to select it again */
	char **argv;
	bool is_libdw;
	struct subject *probe; /* stopped; it owns the description */
	const struct description *description;
};

struct libdw_build {
	char *label;  /* "0.196", "src" */
	char *libdir; /* NULL for the system's */
	bool has_sample_api;
};

/* The struct libdw_build pointers at hand, oldest first, then the user's own. */
GPtrArray *libdw_builds_find(void);

/* What --unwinder takes for each installed unwinder but gdb, which is slow. */
GPtrArray *unwinder_defaults(void);

/* The gdb that the name "gdb" stands for, or NULL. The caller frees it. */
char *unwinder_find_gdb(void);

/*
 * Starts each once to learn what it declares. ARGUMENTS holds strings; if it is empty, the defaults
 * are taken. Returns struct unwinder pointers with distinct names, or NULL.
 */
GPtrArray *unwinders_open(const GPtrArray *arguments, struct fc_error *err);

/* The host that its adapter was built for. */
const char *unwinder_host(const struct unwinder *unwinder);

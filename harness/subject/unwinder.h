/* From the names that users give to adapters that can be run. */
#pragma once

#include "harness/subject/description.h"

struct unwinder {
	char *name;	/* in reports: "elfutils@0.196" */
	char *argument; /* what --unwinder takes to select it again */
	char *subject;	/* what a maintainer fixes, whatever the version and entry point: "elfutils"
			 */
	char **argv;
	bool is_libdw;	    /* its support for a target depends on its host */
	bool is_foreign;    /* one of our adapters, over a library or a program of someone else's */
	bool thinned;	    /* slow, and not asked for by name: it gets only a few of the samples */
	bool has_only_core; /* it is told nothing but the path of a core file */
	struct description description;
};

struct libdw_build {
	char *label;  /* "0.196", "src" */
	char *libdir; /* NULL for the system's */
	bool has_sample_api;
};

/* The struct libdw_build pointers at hand, oldest first, then the user's own. */
GPtrArray *libdw_builds_find(void);

/* What --unwinder takes for each installed unwinder; with OLDER, for libdw's older releases too. */
GPtrArray *unwinder_defaults(bool older);

/* The same for those that run only when they are named, installed or not. */
GPtrArray *unwinders_on_request(void);

/*
 * Starts each once to learn what it declares. ARGUMENTS holds strings. Returns struct unwinder
 * pointers with distinct names, or NULL.
 */
GPtrArray *unwinders_open(const GPtrArray *arguments, struct fc_error *err);

/*
 * The same for every installed unwinder but those that WITHOUT names, with or without a version.
 * A gdb that cannot serve is left out, and LEFT_OUT then says why.
 */
GPtrArray *unwinders_open_installed(const GPtrArray *without, bool older, struct fc_error *left_out,
				    struct fc_error *err);

/* The host that its adapter was built for. */
const char *unwinder_host(const struct unwinder *unwinder);

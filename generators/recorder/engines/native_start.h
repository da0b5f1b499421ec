/* Starts a program under ptrace, and finds out whether that can be done here. */
#pragma once

#include "generators/recorder/engines/launch.h"

/* Whether this machine can step a program for ARCH. It tries that on a child of its own. */
bool native_examine(const struct arch *arch, struct fc_error *why);

/* The target of a program that this machine runs, or NULL. */
const struct arch *native_arch_of(const char *path);

struct native_start {
	pid_t pid;
	/* A seccomp filter stops it at each call that changes its mappings or its signals. */
	bool is_filtered;
};

/*
 * Returns with the program stopped at its PTRACE_EVENT_EXEC. It and all that it starts are traced,
 * and die with the thread that called this.
 */
bool native_start(const struct launch *launch, bool wants_filter, struct native_start *started,
		  struct fc_error *err);

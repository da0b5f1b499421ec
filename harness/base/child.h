/* Child processes: started without a shell, owned by one struct child, and always reaped. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "harness/base/error.h"

enum {
	CHILD_MAX_FDS = 5
};

struct child_options {
	const char *const *argv; /* argv[0] is looked up in PATH */
	const char *const *envp; /* NULL inherits ours */
	/* Our descriptor `from` becomes the child's `to`. Of the others, only 0 to 2 stay open. */
	int from[CHILD_MAX_FDS], to[CHILD_MAX_FDS];
	size_t fd_count;
	bool own_group; /* its descendants are killed with it; it cannot use the terminal */
};

struct child {
	pid_t pid; /* 0 once reaped */
	bool own_group;
	int status; /* as from waitpid(), once reaped */
};

void child_pass_fd(struct child_options *options, int from, int to);

/* The child dumps no core, and dies with the thread that started it. */
bool child_start(struct child *child, const struct child_options *options, struct fc_error *err);

/* Whether it has ended, waiting up to TIMEOUT_MS for that; negative waits for ever. */
bool child_wait(struct child *child, int timeout_ms);

/* Kills and reaps it, unless it has been reaped. */
void child_kill(struct child *child);

/* "exited with status 3" or "was killed by SIGSEGV"; the caller frees it. */
char *child_describe_status(int status);

/* The standard output of a command that must succeed, or NULL; the caller frees it. */
char *child_output(const char *const *argv, struct fc_error *err);

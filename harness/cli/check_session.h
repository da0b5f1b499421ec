/* What `check` and `expect` share: from the command line to the results of a run. */
#pragma once

#include "harness/cli/replay_options.h"

struct check_session {
	struct replay_arguments arguments;
	const char *expect_folder;
	bool newest_only;
	GPtrArray *without; /* names of installed unwinders to leave out */
	GPtrArray *loose_paths;
	bool names_cases; /* the run's settings came from --case, and not from --suite */
	bool names_suites;
	bool pins_some; /* `expect --partial` */
	struct run_options run;
};

/* An argp child whose input is the session. It includes replay_options_argp. */
extern const struct argp check_session_argp;

void check_session_init(struct check_session *session);
void check_session_deinit(struct check_session *session);

/* Opens the recordings, the unwinders and their expectations, and completes `run`. */
bool check_session_open(struct check_session *session, bool drafts_allowed, struct fc_error *err);

/* With progress on a terminal. NULL on an error. */
struct results *check_session_run(struct check_session *session, struct fc_error *err);

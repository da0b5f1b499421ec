/* A gdb process that runs agent.py, and whose remote target is our remote on a pseudo-terminal. */
#pragma once

#include <jansson.h>

#include "harness/adapters/gdb/remote.h"
#include "harness/base/child.h"

struct session {
	struct child gdb;
	int channel;  /* to the agent: a line of JSON each way for each call */
	int terminal; /* gdb's end: while we hold it, it outlives each `disconnect` */
	struct remote remote;
};

bool session_start(struct session *session, const char *program, struct fc_error *err);

/* Does nothing to a zeroed session, and leaves it zeroed. */
void session_stop(struct session *session);

/*
 * Calls a function of the agent, and serves the remote meanwhile. It releases ARGUMENTS, an array,
 * and the caller releases the result. If gdb dies, so does this process, in the same way.
 */
json_t *session_call(struct session *session, const char *function, json_t *arguments);

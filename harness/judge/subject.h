/*
 * An unwinder under test, in a process of its own. A crash, a hang or garbage is an answer like any
 * other: the process is started again, and the run goes on. One thread owns a subject.
 */
#pragma once

#include "harness/format/space.h"
#include "harness/judge/answer.h"
#include "harness/judge/description.h"

struct subject_options {
	const char *const *argv;
	const char *const *wrapper; /* NULL, or a debugger to run it under, with no deadline */
	double timeout;		    /* seconds for one answer */
};

struct request {
	struct sample_message *message; /* NULL to pass over this one; its id is set here */
	struct space *space;		/* the mappings of message->pid; changes are sent first */
	bool new_process;		/* an earlier process with this pid has ended */
};

struct replay {
	size_t count;
	/* Called again for samples that were under way at a crash. */
	struct request (*request)(void *context, size_t index);
	/* Once for each, in order. The answer holds only during the call. */
	void (*answer)(void *context, size_t index, const struct answer *answer);
	void *context;
	bool never_give_up; /* else an adapter that keeps failing is not asked for the rest */
};

/* OPTIONS' arrays must outlive it. The process starts when it is first needed. */
struct subject *subject_create(const struct subject_options *options);
void subject_destroy(struct subject *subject);
DEFINE_AUTO(subject, subject_destroy)

/* Starts it, unless it is running, and returns what it declares; NULL if it does not start. */
const struct description *subject_describe(struct subject *subject, struct fc_error *err);

/* The adapter's process id, or 0 while it is not running. */
pid_t subject_pid(const struct subject *subject);

/* Ends the process, so that the next sample meets a cold start. */
void subject_stop(struct subject *subject);

/* Each replay begins with no processes. False only if the adapter cannot be started. */
bool subject_replay(struct subject *subject, const struct replay *replay, struct fc_error *err);

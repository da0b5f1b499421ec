/* An unwinder under test, running in a process of its own. One thread owns a subject. */
#pragma once

#include "harness/subject/layout.h"
#include "harness/subject/link.h"
#include "harness/subject/unwinder.h"

struct subject {
	const struct unwinder *unwinder;
	const struct replay_options *options;
	struct link link;
	bool crashes_at_once; /* its latest failure came before the first frame */
	GHashTable *spaces;   /* pid to the struct space that the adapter knows */
};

/* Both arguments must outlive it. The process starts when it is first needed. */
struct subject *subject_create(const struct unwinder *unwinder,
			       const struct replay_options *options);
void subject_destroy(struct subject *subject);
DEFINE_AUTO(subject, subject_destroy)

/* Starts the process. DESCRIPTION gets what it declares; the caller deinitialises that. */
bool subject_start(struct subject *subject, struct description *description, struct fc_error *err);

/* Ends the process, so that the next sample meets a cold start. */
void subject_stop(struct subject *subject);

/* Ends it after EVENT, and says how it failed and what it printed. The caller frees that. */
char *subject_stop_after(struct subject *subject, enum link_event event,
			 const struct fc_error *garbage);

/* For link_exchange(): when an answer that is awaited from now on is late. */
gint64 subject_deadline(const struct subject *subject);

/* Queues MESSAGE, after the changes that bring its process's mappings to SPACE. */
void subject_put_sample(struct subject *subject, const struct sample_message *message,
			struct space *space);

/* Queue the end of one process, if the adapter knows it, or of all. */
void subject_end_process(struct subject *subject, uint32_t pid);
void subject_end_processes(struct subject *subject);

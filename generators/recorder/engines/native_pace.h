/*
 * Keeps a hot loop from being stepped for hours. Code whose calls show nothing new rests: it runs
 * unwatched for a while, and is then tried again, since a later input may take another path.
 */
#pragma once

#include "generators/recorder/engines/record.h"

/* Of one function, or of all the code that is chosen whole. Times are GLib's monotonic ones. */
struct pace {
	const char *name;
	uint64_t idle_calls, idle_steps; /* in a row */
	gint64 idle_time;
	bool is_on_trial; /* it has rested, and shown nothing new since */
	gint64 rests_until;
};

/* Counts a call that has ended. True if it is time for a rest. */
bool pace_count(struct pace *pace, const struct record_options *options, bool showed_new,
		uint64_t steps, gint64 duration);

void pace_rest(struct pace *pace, gint64 now);

/* Ends its rest, if that is due. */
bool pace_wake(struct pace *pace, gint64 now);

/* What the limits have left out of a run: two sets of interned names. */
struct omissions {
	GPtrArray *let_go, *rested;
};

void omissions_init(struct omissions *omissions);
void omissions_deinit(struct omissions *omissions);
void omissions_add(GPtrArray *names, const char *name);

/* A sentence for each limit that was reached. The caller frees them. */
GPtrArray *omissions_describe(const struct omissions *omissions,
			      const struct record_options *options);

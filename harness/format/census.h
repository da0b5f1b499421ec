/* What a reader of the records so far would hold, so that a writer can stop short of its limits. */
#pragma once

#include <glib.h>

#include "harness/format/records.h"

/* Over all processes. */
struct census {
	uint64_t threads, frames, stack_bytes;
};

struct process_census {
	GHashTable *threads;
	uint64_t mappings;
};

void process_census_init(struct process_census *process, uint64_t mappings);
void process_census_deinit(struct process_census *process, struct census *all);

/* Adds a record of PROCESS. Returns the limit that it passes, which the caller frees; or NULL. */
char *census_add(struct census *all, struct process_census *process, uint64_t type,
		 struct cursor record);

/* "1024 processes at once" if COUNT is past LIMIT; or NULL. */
char *census_limit(uint64_t count, int limit, const char *what);

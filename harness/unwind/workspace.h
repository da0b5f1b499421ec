/*
 * What one unwind needs for itself: a plan cache, and its own view of the tracker. A tracker keeps
 * as many as were ever in use at once. While nothing changes, getting one takes no lock.
 */
#pragma once

#include "harness/unwind/plan.h"
#include "harness/unwind/reg_order.h"
#include "harness/unwind/tracker.h"

struct workspace {
	struct workspace_slot *slot; /* NULL if every slot was busy: then it serves one unwind */
	unsigned long settings_serial;
	struct settings settings;
	pid_t pid;
	struct address_map *map; /* of that process, or NULL */
	const struct target *map_target;
	struct plan_cache plans;
	struct reg_order order;
};

/* With the current settings and PID's map. NULL if memory ran out. */
struct workspace *workspace_acquire(struct fc_tracker *tracker, pid_t pid);
void workspace_release(struct workspace *workspace);

void workspace_destroy(struct workspace *workspace);

/* So that files are freed when they are unmapped. One that is in use waits for its next unwind. */
void workspaces_drop_retired_maps(struct fc_tracker *tracker);

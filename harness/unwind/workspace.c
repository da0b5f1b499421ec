#include "harness/unwind/workspace.h"

#include <stdlib.h>

#include "harness/unwind/process.h"

/* Each thread returns to its last slot. Another TLS model could allocate, and abort, in libc. */
static __thread __attribute__((tls_model("initial-exec"))) unsigned usual_slot;

void workspace_destroy(struct workspace *workspace)
{
	if (!workspace)
		return;
	free(workspace->settings.regs_mapping);
	address_map_unref(workspace->map);
	plan_cache_deinit(&workspace->plans);
	free(workspace);
}

static struct workspace_slot *claim_slot(struct fc_tracker *tracker)
{
	for (unsigned i = 0; i < WORKSPACE_SLOTS; i++) {
		const unsigned index = (usual_slot + i) % WORKSPACE_SLOTS;

		if (!atomic_exchange_explicit(&tracker->slots[index].busy, true,
					      memory_order_acquire)) {
			usual_slot = index;
			return &tracker->slots[index];
		}
	}
	return NULL;
}

static struct workspace *create_in(struct workspace_slot *slot)
{
	struct workspace *workspace = calloc(1, sizeof(*workspace));

	if (workspace)
		workspace->slot = slot;
	if (slot) {
		slot->workspace = workspace;
		if (!workspace)
			atomic_store_explicit(&slot->busy, false, memory_order_release);
	}
	return workspace;
}

static bool refresh_settings(struct workspace *workspace, struct fc_tracker *tracker)
{
	unsigned long serial;

	if (!tracker_copy_settings(tracker, &workspace->settings, &serial))
		return false;
	const size_t size = workspace->slot ? workspace->settings.number[FC_ATTR_CACHE_SIZE]
					    : PLAN_CACHE_MIN_SIZE;

	const table_order tables = (uint32_t)workspace->settings.number[FC_ATTR_TABLES];

	if (!workspace->plans.buckets || workspace->plans.size != size ||
	    workspace->plans.tables != tables) {
		plan_cache_deinit(&workspace->plans);
		if (!plan_cache_init(&workspace->plans, size, tables))
			return false;
	}
	workspace->settings_serial = serial;
	return true;
}

struct workspace *workspace_acquire(struct fc_tracker *tracker, pid_t pid)
{
	struct workspace_slot *slot = claim_slot(tracker);
	struct workspace *workspace = slot && slot->workspace ? slot->workspace : create_in(slot);

	if (!workspace)
		return NULL;
	if (workspace->settings_serial !=
		    atomic_load_explicit(&tracker->settings_serial, memory_order_acquire) &&
	    !refresh_settings(workspace, tracker)) {
		workspace_release(workspace);
		return NULL;
	}
	if (!workspace->map || workspace->pid != pid ||
	    atomic_load_explicit(&workspace->map->retired, memory_order_acquire)) {
		address_map_unref(workspace->map);
		workspace->pid = pid;
		workspace->map = process_get_map(tracker, pid);
		workspace->map_target = address_map_target(workspace->map);
	}
	return workspace;
}

void workspace_release(struct workspace *workspace)
{
	if (workspace->slot)
		atomic_store_explicit(&workspace->slot->busy, false, memory_order_release);
	else
		workspace_destroy(workspace);
}

#include "harness/unwind/workspace.h"

#include <sched.h>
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

/* Returns SLOT_FREE if the slot is now ours, and else what it is. */
static enum slot_state try_claim(struct workspace_slot *slot, enum slot_state wanted)
{
	int found = SLOT_FREE;

	atomic_compare_exchange_strong_explicit(&slot->state, &found, wanted, memory_order_acquire,
						memory_order_relaxed);
	return found;
}

/* An inspection is waited out, since moving on to another slot would cost a cold cache. */
static bool claim(struct workspace_slot *slot, enum slot_state wanted)
{
	enum slot_state found;

	while (__builtin_expect((found = try_claim(slot, wanted)) == SLOT_INSPECTED, 0))
		sched_yield();
	return found == SLOT_FREE;
}

static void free_slot(struct workspace_slot *slot)
{
	atomic_store_explicit(&slot->state, SLOT_FREE, memory_order_release);
}

static struct workspace_slot *claim_slot(struct fc_tracker *tracker)
{
	for (unsigned i = 0; i < WORKSPACE_SLOTS; i++) {
		const unsigned index = (usual_slot + i) % WORKSPACE_SLOTS;

		if (claim(&tracker->slots[index], SLOT_BUSY)) {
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
			free_slot(slot);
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
		free_slot(workspace->slot);
	else
		workspace_destroy(workspace);
}

void workspaces_drop_retired_maps(struct fc_tracker *tracker)
{
	for (size_t i = 0; i < WORKSPACE_SLOTS; i++) {
		struct workspace_slot *slot = &tracker->slots[i];
		struct address_map *retired = NULL;

		if (!claim(slot, SLOT_INSPECTED))
			continue;
		if (slot->workspace && slot->workspace->map &&
		    atomic_load_explicit(&slot->workspace->map->retired, memory_order_acquire)) {
			retired = slot->workspace->map;
			slot->workspace->map = NULL;
		}
		free_slot(slot);
		address_map_unref(retired);
	}
}

#include "harness/unwind/process.h"

#include <errno.h>
#include <stdlib.h>

#include "harness/unwind/lock.h"
#include "harness/unwind/sized.h"
#include "harness/unwind/workspace.h"

/* Exists only while it has mappings. */
struct tracked_process {
	struct id_node node;
	struct address_map *map;
};

static void process_destroy(void *node)
{
	struct tracked_process *process = node;

	if (process)
		address_map_retire(process->map);
	free(process);
}

void process_table_deinit(struct id_table *processes)
{
	id_table_deinit(processes, process_destroy);
}

struct address_map *process_get_map(struct fc_tracker *tracker, pid_t pid)
{
	HOLD(&tracker->lock);
	const struct tracked_process *process = id_table_find(&tracker->processes, pid);

	if (!process)
		return NULL;
	refcount_take(&process->map->references);
	return process->map;
}

static struct address_map *take_map(struct id_table *processes, pid_t pid)
{
	struct tracked_process *process = id_table_remove(processes, pid);
	struct address_map *map = process ? process->map : NULL;

	free(process);
	return map;
}

static bool put_map(struct id_table *processes, pid_t pid, struct address_map *map)
{
	if (!map || !map->root) {
		address_map_retire(map);
		return true;
	}
	struct tracked_process *process = malloc(sizeof(*process));

	if (process)
		*process = (struct tracked_process){{.id = pid}, map};
	if (process && id_table_add(processes, &process->node))
		return true;
	address_map_retire(map);
	free(process);
	return false;
}

bool process_set_map(struct fc_tracker *tracker, pid_t pid, struct address_map *map)
{
	pthread_mutex_lock(&tracker->lock);
	struct address_map *old = take_map(&tracker->processes, pid);
	const bool stored = put_map(&tracker->processes, pid, map);

	pthread_mutex_unlock(&tracker->lock);
	const bool is_held = old && !refcount_is_sole(&old->references);

	address_map_retire(old);
	if (is_held)
		workspaces_drop_retired_maps(tracker);
	return stored;
}

static bool change(struct fc_tracker *tracker, pid_t pid, uint64_t start, uint64_t end,
		   struct fc_module *module)
{
	pthread_mutex_lock(&tracker->lock);
	struct address_map *old = take_map(&tracker->processes, pid);
	const bool is_held = old && !refcount_is_sole(&old->references);
	struct address_map *map = address_map_change(old, start, end, module);
	const bool stored = map && put_map(&tracker->processes, pid, map);

	pthread_mutex_unlock(&tracker->lock);
	if (is_held)
		workspaces_drop_retired_maps(tracker);
	return stored;
}

enum fc_status fc_process_map(struct fc_tracker *tracker, pid_t pid,
			      const struct fc_mapping *mapping)
{
	enum fc_status status =
		sized_check(mapping, SIZE_THROUGH(struct fc_mapping, flags), sizeof(*mapping));
	struct fc_module *module;

	if (status != FC_OK)
		return status;
	if (mapping->flags & ~(uint64_t)FC_MAPPING_QEMU_SIGRETURN)
		return FC_ERROR_UNSUPPORTED;
	if (mapping->start >= mapping->end || (mapping->build_id_size && !mapping->build_id) ||
	    (mapping->bytes_size && (!mapping->bytes || mapping->path)))
		return FC_ERROR_ARGUMENT;
	status = unwind_module_create(tracker->files, mapping, &module);
	const int cause = errno;

	if (!module)
		process_set_map(tracker, pid, NULL);
	else if (!change(tracker, pid, mapping->start, mapping->end, module))
		status = FC_ERROR_MEMORY;
	unwind_module_unref(module);
	errno = cause;
	return status;
}

enum fc_status fc_process_unmap(struct fc_tracker *tracker, pid_t pid, uint64_t start, uint64_t end)
{
	if (start >= end)
		return start == end ? FC_OK : FC_ERROR_ARGUMENT;
	return change(tracker, pid, start, end, NULL) ? FC_OK : FC_ERROR_MEMORY;
}

enum fc_status fc_process_fork(struct fc_tracker *tracker, pid_t parent, pid_t child)
{
	if (parent == child)
		return FC_ERROR_ARGUMENT;
	struct address_map *inherited = process_get_map(tracker, parent);
	struct address_map *copy = address_map_copy(inherited);

	address_map_unref(inherited);
	fc_process_remove(tracker, child);
	return copy && process_set_map(tracker, child, copy) ? FC_OK : FC_ERROR_MEMORY;
}

void fc_process_remove(struct fc_tracker *tracker, pid_t pid)
{
	thread_map_remove_process(&tracker->threads, pid);
	process_set_map(tracker, pid, NULL);
}

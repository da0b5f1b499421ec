#include "harness/unwind/thread_map.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "harness/unwind/lock.h"
#include "harness/unwind/process.h"
#include "harness/unwind/procfs.h"
#include "harness/unwind/sized.h"

enum {
	MIN_PRUNE_AT = 256
};

struct tracked_thread {
	struct id_node node;
	struct thread_group *group;
	TAILQ_ENTRY(tracked_thread) siblings;
	uint64_t flags;
	struct task_stat stat; /* its start time is 0 until /proc has been read */
};

/* The threads of one pid. Exists only while it has some. */
struct thread_group {
	struct id_node node;
	TAILQ_HEAD(, tracked_thread) threads;
};

void thread_map_init(struct thread_map *map)
{
	*map = (struct thread_map){.lock = PTHREAD_MUTEX_INITIALIZER, .prune_at = MIN_PRUNE_AT};
}

void thread_map_deinit(struct thread_map *map)
{
	id_table_deinit(&map->threads, free);
	id_table_deinit(&map->groups, free);
	pthread_mutex_destroy(&map->lock);
}

static bool is_foreign(const struct tracked_thread *thread)
{
	return thread->flags & FC_THREAD_FOREIGN;
}

static void drop_if_empty(struct thread_map *map, struct thread_group *group)
{
	if (TAILQ_EMPTY(&group->threads))
		free(id_table_remove(&map->groups, group->node.id));
}

static void remove_thread(struct thread_map *map, pid_t tid)
{
	struct tracked_thread *thread = id_table_remove(&map->threads, tid);

	if (!thread)
		return;
	map->foreign_count -= is_foreign(thread);
	TAILQ_REMOVE(&thread->group->threads, thread, siblings);
	drop_if_empty(map, thread->group);
	free(thread);
}

static struct thread_group *group_of(struct thread_map *map, pid_t pid)
{
	struct thread_group *group = id_table_find(&map->groups, pid);

	if (group || !(group = malloc(sizeof(*group))))
		return group;
	group->node.id = pid;
	TAILQ_INIT(&group->threads);
	if (id_table_add(&map->groups, &group->node))
		return group;
	free(group);
	return NULL;
}

/* TID must be new. */
static enum fc_status add_thread(struct thread_map *map, pid_t pid, pid_t tid,
				 const struct task_stat *stat, uint64_t flags)
{
	struct thread_group *group = group_of(map, pid);
	struct tracked_thread *thread = group ? malloc(sizeof(*thread)) : NULL;

	if (thread)
		*thread =
			(struct tracked_thread){{.id = tid}, group, .flags = flags, .stat = *stat};
	if (!thread || !id_table_add(&map->threads, &thread->node)) {
		free(thread);
		if (group)
			drop_if_empty(map, group);
		return FC_ERROR_MEMORY;
	}
	TAILQ_INSERT_TAIL(&group->threads, thread, siblings);
	map->foreign_count += is_foreign(thread);
	return FC_OK;
}

/* Two owners of an id that start within one clock tick cannot be told apart. */
static bool is_successor(const struct tracked_thread *thread, const struct task_stat *now)
{
	return thread->stat.start_time && thread->stat.start_time != now->start_time;
}

static enum fc_status check_task(pid_t tid, void *pid)
{
	struct task_stat stat;

	return procfs_read_task(*(pid_t *)pid, tid, &stat);
}

static void remove_group(struct thread_map *map, pid_t pid)
{
	for (const struct thread_group *group; (group = id_table_find(&map->groups, pid));)
		remove_thread(map, TAILQ_FIRST(&group->threads)->node.id);
}

/* A new leader means a new process, which must not get the old one's mappings or threads. */
static void drop_succeeded(struct fc_tracker *tracker, pid_t pid, pid_t tid)
{
	remove_thread(&tracker->threads, tid);
	if (tid == pid) {
		remove_group(&tracker->threads, pid);
		process_set_map(tracker, pid, NULL);
	}
}

static bool drop_if_gone(struct fc_tracker *tracker, pid_t tid)
{
	struct thread_map *map = &tracker->threads;
	const struct tracked_thread *thread = id_table_find(&map->threads, tid);
	struct task_stat now;

	if (!thread || !is_foreign(thread))
		return false;
	pid_t pid = thread->group->node.id;
	const enum fc_status status = procfs_read_task(pid, tid, &now);

	if (status == FC_OK && is_successor(thread, &now)) {
		drop_succeeded(tracker, pid, tid);
		return true;
	}
	if (status != FC_ERROR_GONE)
		return false;
	remove_thread(map, tid);
	if (!id_table_find(&map->groups, pid) &&
	    procfs_each_task(pid, check_task, &pid) == FC_ERROR_GONE)
		process_set_map(tracker, pid, NULL);
	return true;
}

bool thread_map_drop_if_gone(struct fc_tracker *tracker, pid_t tid)
{
	HOLD(&tracker->threads.lock);

	return drop_if_gone(tracker, tid);
}

/* Dropping a thread can resize the table and drop others, so the ids are listed first. */
static void prune(struct fc_tracker *tracker)
{
	struct thread_map *map = &tracker->threads;
	pid_t *tids = calloc(map->foreign_count + 1, sizeof(*tids));
	size_t count = 0;

	if (!tids)
		return;
	for (size_t i = 0; i < map->threads.bucket_count; i++) {
		for (const struct id_node *node = map->threads.buckets[i]; node;
		     node = node->next) {
			if (is_foreign((const struct tracked_thread *)node))
				tids[count++] = node->id;
		}
	}
	for (size_t i = 0; i < count; i++)
		drop_if_gone(tracker, tids[i]);
	free(tids);
	/* Doubling keeps the cost of each addition constant. */
	map->prune_at = 2 * map->foreign_count + MIN_PRUNE_AT;
}

size_t fc_tracker_prune(struct fc_tracker *tracker)
{
	HOLD(&tracker->threads.lock);
	const size_t before = tracker->threads.foreign_count;

	prune(tracker);
	return before - tracker->threads.foreign_count;
}

/* With REFRESH, a thread that is already there is taken to be the same unless /proc denies it. */
static enum fc_status store(struct fc_tracker *tracker, pid_t pid, pid_t tid,
			    const struct task_stat *stat, uint64_t flags, bool refresh)
{
	struct thread_map *map = &tracker->threads;
	HOLD(&map->lock);

	if (map->foreign_count >= map->prune_at)
		prune(tracker);
	struct tracked_thread *old = id_table_find(&map->threads, tid);

	if (old && old->group->node.id == pid && stat->start_time && is_successor(old, stat)) {
		drop_succeeded(tracker, pid, tid);
	} else if (old && old->group->node.id == pid && refresh) {
		map->foreign_count -= is_foreign(old);
		old->stat = *stat;
		old->flags = flags;
		map->foreign_count += is_foreign(old);
		return FC_OK;
	}
	remove_thread(map, tid);
	return add_thread(map, pid, tid, stat, flags);
}

static enum fc_status check_thread(pid_t pid, pid_t tid, uint64_t flags)
{
	if (flags & ~(uint64_t)FC_THREAD_FOREIGN)
		return FC_ERROR_UNSUPPORTED;
	return pid < 0 || tid <= 0 ? FC_ERROR_ARGUMENT : FC_OK;
}

static void set_name(struct task_stat *stat, const char *name)
{
	snprintf(stat->name, sizeof(stat->name), "%s", name ?: "");
}

enum fc_status fc_thread_add(struct fc_tracker *tracker, pid_t pid, pid_t tid, const char *name,
			     uint64_t flags)
{
	const enum fc_status status = pid ? check_thread(pid, tid, flags) : FC_ERROR_ARGUMENT;
	struct task_stat stat = {0};

	if (status != FC_OK)
		return status;
	/* Events come late: one for a thread that is already gone still names its samples. */
	if (flags & FC_THREAD_FOREIGN)
		procfs_read_task(pid, tid, &stat);
	set_name(&stat, name);
	return store(tracker, pid, tid, &stat, flags, false);
}

enum fc_status fc_thread_read(struct fc_tracker *tracker, pid_t pid, pid_t tid, uint64_t flags)
{
	enum fc_status status = check_thread(pid, tid, flags);
	struct task_stat stat;

	if (status == FC_OK && !pid)
		status = procfs_read_pid(tid, &pid);
	if (status == FC_OK)
		status = procfs_read_task(pid, tid, &stat);
	if (status == FC_ERROR_GONE)
		thread_map_drop_if_gone(tracker, tid);
	return status == FC_OK ? store(tracker, pid, tid, &stat, flags, true) : status;
}

struct group_reading {
	struct fc_tracker *tracker;
	pid_t pid;
	uint64_t flags;
};

static enum fc_status read_member(pid_t tid, void *arg)
{
	const struct group_reading *reading = arg;

	return fc_thread_read(reading->tracker, reading->pid, tid, reading->flags);
}

static void prune_group(struct fc_tracker *tracker, pid_t pid)
{
	HOLD(&tracker->threads.lock);
	const struct thread_group *group = id_table_find(&tracker->threads.groups, pid);

	for (pid_t tid = group ? TAILQ_FIRST(&group->threads)->node.id : 0; tid;) {
		const struct tracked_thread *thread = id_table_find(&tracker->threads.threads, tid);
		const struct tracked_thread *next = thread ? TAILQ_NEXT(thread, siblings) : NULL;
		const pid_t next_tid = next ? next->node.id : 0;

		drop_if_gone(tracker, tid);
		tid = next_tid;
	}
}

enum fc_status fc_process_read_threads(struct fc_tracker *tracker, pid_t pid, uint64_t flags)
{
	const enum fc_status status = check_thread(pid, pid, flags);

	if (status != FC_OK)
		return status;
	prune_group(tracker, pid);
	return procfs_each_task(pid, read_member, &(struct group_reading){tracker, pid, flags});
}

enum fc_status fc_thread_set_name(struct fc_tracker *tracker, pid_t tid, const char *name)
{
	HOLD(&tracker->threads.lock);
	struct tracked_thread *thread = id_table_find(&tracker->threads.threads, tid);

	if (!thread)
		return FC_ERROR_NOT_FOUND;
	set_name(&thread->stat, name);
	return FC_OK;
}

enum fc_status fc_thread_get(struct fc_tracker *tracker, pid_t tid, struct fc_thread *thread)
{
	HOLD(&tracker->threads.lock);
	const struct tracked_thread *found = id_table_find(&tracker->threads.threads, tid);

	if (!thread || thread->size < SIZE_THROUGH(struct fc_thread, name))
		return FC_ERROR_ARGUMENT;
	if (!found)
		return FC_ERROR_NOT_FOUND;
	/* The fields of a later release get their default. */
	memset((char *)thread + sizeof(thread->size), 0, thread->size - sizeof(thread->size));
	thread->pid = found->group->node.id;
	thread->tid = tid;
	thread->flags = found->flags;
	snprintf(thread->name, sizeof(thread->name), "%s", found->stat.name);
	return FC_OK;
}

void fc_thread_remove(struct fc_tracker *tracker, pid_t tid)
{
	HOLD(&tracker->threads.lock);

	remove_thread(&tracker->threads, tid);
}

size_t fc_process_threads(struct fc_tracker *tracker, pid_t pid, pid_t *tids, size_t capacity)
{
	HOLD(&tracker->threads.lock);
	const struct thread_group *group = id_table_find(&tracker->threads.groups, pid);
	size_t count = 0;

	for (const struct tracked_thread *thread = group ? TAILQ_FIRST(&group->threads) : NULL;
	     thread; thread = TAILQ_NEXT(thread, siblings)) {
		if (count < capacity)
			tids[count] = thread->node.id;
		count++;
	}
	return count;
}

pid_t thread_map_pid(struct thread_map *map, pid_t tid)
{
	HOLD(&map->lock);
	const struct tracked_thread *thread = id_table_find(&map->threads, tid);

	return thread ? thread->group->node.id : 0;
}

void thread_map_remove_process(struct thread_map *map, pid_t pid)
{
	HOLD(&map->lock);

	remove_group(map, pid);
}

/* The tracker's threads, by tid and by pid. */
#pragma once

#include <pthread.h>

#include "harness/unwind/framecheck.h"
#include "harness/unwind/id_table.h"

struct thread_map {
	pthread_mutex_t lock;
	struct id_table threads, groups;
	size_t foreign_count;
	size_t prune_at; /* the foreign_count at which the map prunes itself */
};

void thread_map_init(struct thread_map *map);
void thread_map_deinit(struct thread_map *map);

/* 0 for an unknown TID. */
pid_t thread_map_pid(struct thread_map *map, pid_t tid);
void thread_map_remove_process(struct thread_map *map, pid_t pid);

/* Drops TID if it is foreign, and gone or succeeded by another thread of that id. */
bool thread_map_drop_if_gone(struct fc_tracker *tracker, pid_t tid);

/*
 * The files that a tracker has parsed. One is shared by inode without being read again, and by
 * build id across inodes. A few that nobody maps are kept, for the next short-lived process.
 */
#pragma once

#include "harness/unwind/file.h"

struct file_cache {
	pthread_mutex_t lock;
	struct file_cache_entry *entries; /* the most recently used first */
};

void file_cache_init(struct file_cache *cache);
void file_cache_deinit(struct file_cache *cache);

/* A new reference to the file that MAPPING's `path` or `bytes` hold. */
enum fc_status file_cache_get(struct file_cache *cache, const struct fc_mapping *mapping,
			      struct unwind_file **file);

/* Closes the unused files beyond those that are kept. */
void file_cache_sweep(struct file_cache *cache);

/*
 * The files that a tracker has parsed. One is shared by inode without being read again, and by
 * build id across inodes. A few that nobody maps are kept, for the next short-lived process.
 */
#pragma once

#include "harness/unwind/file.h"

struct shelf {
	pthread_mutex_t lock;
	struct shelf_entry *entries; /* the most recently used first */
};

void shelf_init(struct shelf *shelf);
void shelf_deinit(struct shelf *shelf);

/* A new reference to the file that MAPPING's `path` or `bytes` hold. */
enum fc_status shelf_get(struct shelf *shelf, const struct fc_mapping *mapping,
			 struct unwind_file **file);

/* Closes the unused files beyond those that are kept. */
void shelf_sweep(struct shelf *shelf);

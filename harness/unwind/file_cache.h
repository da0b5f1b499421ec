/*
 * The files that a tracker has parsed. One is shared by inode without being read again, and by
 * build id across inodes. A few that nobody maps are kept, for the next short-lived process.
 */
#pragma once

#include "harness/unwind/file.h"

struct cached_file;

/* NULL if memory ran out. */
struct file_cache *file_cache_create(void);
/* Entries that are in use hold until they are released. Accepts NULL. */
void file_cache_destroy(struct file_cache *cache);

/* The file that MAPPING's `path` or `bytes` hold, for the caller to release. */
enum fc_status file_cache_get(struct file_cache *cache, const struct fc_mapping *mapping,
			      struct cached_file **found);
/* From any thread. Accepts NULL. */
void cached_file_release(struct cached_file *entry);

struct unwind_file *cached_file_parsed(const struct cached_file *entry);

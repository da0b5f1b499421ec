/* One parsed ELF file, shared by all who map it, and the means to find the entry for an address. */
#pragma once

#include <pthread.h>

#include "harness/tables/table.h"
#include "harness/unwind/framecheck.h"
#include "harness/unwind/refcount.h"
#include "harness/unwind/target.h"

struct entry_start {
	uint64_t address;
	size_t offset;
};

/* Built on first use, for a section that has no search table. */
struct entry_index {
	atomic_bool built;
	struct entry_start *starts;
	size_t count;
};

struct unwind_file {
	atomic_size_t references;
	uint64_t serial; /* never 0 and never reused, so that a cache may outlive the file */
	struct image *image;
	const struct target *target;
	uint8_t build_id[64]; /* a copy, which holds even if the file is overwritten */
	size_t build_id_size;
	pthread_mutex_t index_lock;
	struct entry_index indexes[TABLE_KINDS];
};

/* DEBUG_FD may be -1. The descriptors remain the caller's. */
enum fc_status unwind_file_create(int fd, int debug_fd, struct unwind_file **created);
struct unwind_file *unwind_file_ref(struct unwind_file *file);
void unwind_file_unref(struct unwind_file *file);

/* In the first of those TABLES that has one. FC_ERROR_NOT_FOUND if none covers ADDRESS. */
enum fc_status unwind_file_find_entry(struct unwind_file *file, table_order tables,
				      uint64_t address, struct cfi_entry *fde);

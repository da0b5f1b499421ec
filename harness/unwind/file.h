/* One parsed ELF file, shared by all who map it, and the means to find the entry for an address. */
#pragma once

#include <pthread.h>

#include "harness/tables/table.h"
#include "harness/unwind/contents.h"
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

struct build_id {
	uint8_t size, bytes[64]; /* the rest is zero */
};

/* One that is too long becomes none. */
void build_id_set(struct build_id *id, const void *bytes, size_t size);

static inline int build_id_compare(const struct build_id *a, const struct build_id *b)
{
	return memcmp(a, b, sizeof(*a));
}

/* Its tables are copies, which hold whatever happens to the file. */
struct unwind_file {
	atomic_size_t references;
	uint64_t serial; /* never 0 and never reused, so that a cache may outlive the file */
	struct image *image;
	const struct target *target;
	struct build_id build_id;
	bool is_object; /* see object.h */
	struct contents contents;
	pthread_mutex_t index_lock;
	struct entry_index indexes[TABLE_KINDS];
};

/* NULL if memory ran out. The caller fills in `contents`, and then has it parsed. */
struct unwind_file *unwind_file_create(void);
/* FD is read only if the contents are partial. DEBUG_FD may be -1. Both remain the caller's. */
enum fc_status unwind_file_parse(struct unwind_file *file, int fd, int debug_fd);
struct unwind_file *unwind_file_ref(struct unwind_file *file);
void unwind_file_unref(struct unwind_file *file);

/* An order of files with one build id, in which those are equal that can stand for each other. */
int unwind_file_compare(const struct unwind_file *a, const struct unwind_file *b);

/* In the first of those TABLES that has one. FC_ERROR_NOT_FOUND if none covers ADDRESS. */
enum fc_status unwind_file_find_entry(struct unwind_file *file, table_order tables,
				      uint64_t address, struct cfi_entry *fde);

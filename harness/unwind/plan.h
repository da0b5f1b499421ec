/*
 * A plan is a CFI row made ready to apply: columns are register indexes, and all that can be
 * decided without the sample has been. Plans live in a cache of fixed size, keyed by file and
 * address, so they hold for every process and need no invalidation. One thread uses a cache.
 */
#pragma once

#include "harness/tables/table.h"
#include "harness/unwind/file.h"

enum plan_kind {
	PLAN_SIMPLE, /* the CFA is a register plus an offset, and every rule loads a word near it */
	PLAN_GENERAL,
	PLAN_STOP,
};

struct plan_slot {
	int32_t offset; /* from the CFA */
	uint32_t index;
};

struct plan_simple {
	struct regset saved; /* the pc, sp, and those that have a slot */
	int32_t cfa_offset, return_offset;
	uint8_t cfa_index;
	int8_t return_index; /* or -1, if the return address is at return_offset */
	uint8_t kept_index;  /* if it forgets: one more register that keeps its value, or the pc */
	struct plan_slot slots[];
};

struct plan_general {
	struct cfa_rule cfa;
	struct cfi_rule return_rule;
	struct cfi_rule rules[]; /* only for registers that the target has */
};

/* A plan_simple or a plan_general follows it. */
struct plan {
	uint64_t address, file_serial;
	uint32_t next; /* in its bucket, as an offset in the cache */
	uint8_t kind;
	uint8_t count; /* of slots or rules; for PLAN_STOP, the fc_stop */
	uint8_t method;
	bool signal_frame : 1, return_address_signed : 1;
	bool forgets : 1; /* only the registers that it names keep a value */
};

enum {
	PLAN_CACHE_MIN_SIZE = 16 * 1024
};

/*
 * Buckets, then plans. It is emptied when it is full, and when it needs more buckets: what is hot
 * returns at once. Few buckets keep a small working set in the processor's cache.
 */
struct plan_cache {
	uint32_t *buckets;
	size_t size, used, count;
	unsigned shift;	    /* from a hash to a bucket */
	table_order tables; /* the order of those that its plans come from */
};

bool plan_cache_init(struct plan_cache *cache, size_t size, table_order tables);
void plan_cache_deinit(struct plan_cache *cache);

/* Makes a plan, which holds until the next is made. NULL if memory ran out. */
const struct plan *plan_cache_add(struct plan_cache *cache, struct unwind_file *file,
				  uint64_t address);

static inline uint32_t *plan_cache_bucket(const struct plan_cache *cache, uint64_t file_serial,
					  uint64_t address)
{
	return &cache->buckets[(address + (file_serial << 32)) * UINT64_C(0x9e3779b97f4a7c15) >>
			       cache->shift];
}

static inline const struct plan *plan_cache_get(struct plan_cache *cache, struct unwind_file *file,
						uint64_t address)
{
	for (uint32_t offset = *plan_cache_bucket(cache, file->serial, address); offset;) {
		const struct plan *plan = (const void *)((const char *)cache->buckets + offset);

		if (__builtin_expect(plan->address == address && plan->file_serial == file->serial,
				     1))
			return plan;
		offset = plan->next;
	}
	return plan_cache_add(cache, file, address);
}

static inline void *plan_body(const struct plan *plan)
{
	return (void *)(plan + 1);
}

/*
 * Room for the stacks and frame lists of large samples. What a destroyed sample leaves is brought
 * up to date for a later one, so a sample costs what has changed and not its whole stack.
 */
#pragma once

#include "harness/format/sample.h"

enum {
	/* Enough for a caller that keeps the previous sample, while two threads take turns. */
	POOL_STORES = 4
};

struct sample_pool {
	struct sample_store *stores[POOL_STORES];
	size_t next_victim;
};

void sample_pool_deinit(struct sample_pool *pool);

/* Of that segment of TID, only the UNCHANGED bytes below its top are as in its previous sample. */
void sample_pool_note_change(struct sample_pool *pool, uint32_t tid, size_t segment,
			     size_t unchanged);

/* As sample_create(). The pool must have been told of every change. */
struct sample *sample_pool_create(struct sample_pool *pool, const struct sample *draft);

void sample_store_unref(struct sample_store *store);

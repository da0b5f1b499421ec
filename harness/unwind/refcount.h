/* A count of references that any thread may take or drop. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

static inline void refcount_take(atomic_size_t *count)
{
	atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

/* True if that was the last. */
static inline bool refcount_drop(atomic_size_t *count)
{
	return atomic_fetch_sub_explicit(count, 1, memory_order_acq_rel) == 1;
}

static inline bool refcount_is_sole(const atomic_size_t *count)
{
	return atomic_load_explicit(count, memory_order_acquire) == 1;
}

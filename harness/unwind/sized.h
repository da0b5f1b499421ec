/* Public structs that begin with their size, from callers built against any release. */
#pragma once

#include "harness/unwind/framecheck.h"

/* Later releases may only add to a struct, so FIRST_SIZE is its size in the first. */
static inline enum fc_status sized_check(const void *given, size_t first_size, size_t our_size)
{
	const size_t size = given ? *(const size_t *)given : 0;

	if (size < first_size)
		return FC_ERROR_ARGUMENT;
	for (size_t i = our_size; i < size; i++) {
		if (((const char *)given)[i])
			return FC_ERROR_UNSUPPORTED;
	}
	return FC_OK;
}

#define SIZE_THROUGH(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))

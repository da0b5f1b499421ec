/* Finding where two answers part. */
#pragma once

#include "harness/subject/answer.h"
#include "harness/subject/description.h"

struct difference {
	size_t frame;
	int reg; /* -1 if one answer lacks the frame, or if they stop there for different reasons */
};

/* Compares the first LIMIT frames, and the reasons to stop if EXPECTED has fewer. */
bool answers_differ(const struct answer *expected, const struct answer *actual,
		    const struct arch_support *support, size_t limit,
		    struct difference *difference);

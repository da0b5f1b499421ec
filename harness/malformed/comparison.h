/* Keeping answers, and finding where two of them part. */
#pragma once

#include "harness/judge/answer.h"
#include "harness/judge/description.h"

/* A copy in one allocation, which the caller frees with g_free(). NULL for NULL. */
struct answer *answer_copy(const struct answer *answer);

struct difference {
	size_t frame;
	int reg; /* -1 if one answer lacks the frame, or if they stop there for different reasons */
};

/* Compares the first LIMIT frames, and the reasons to stop if EXPECTED has fewer. */
bool answers_differ(const struct answer *expected, const struct answer *actual,
		    const struct arch_support *support, size_t limit,
		    struct difference *difference);

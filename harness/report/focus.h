/* The one value that an explanation is about, and the sentence that says whose fault it is. */
#pragma once

#include "harness/report/explain.h"

struct focus {
	bool differs; /* else there is nothing to explain, and the first step is shown */
	size_t frame; /* may be one past the true frames */
	int reg;
	bool reported; /* the unwinder gave a value */
	uint64_t value;
	enum evidence_kind obstacle;
	size_t step; /* the frame whose row matters: where the obstacle begins, or the callee */
	int step_reg;
};

struct focus focus_of(const struct trial *trial, int wanted);

/* The caller frees it. */
char *focus_blame(const struct trial *trial, const struct focus *focus);

/* Of a deep stack, only the ends and the frames around the focus are shown. */
bool focus_shows_frame(const struct trial *trial, const struct focus *focus, size_t index);

static inline size_t trial_frame_count(const struct trial *trial)
{
	return MAX(trial->sample->frame_count, trial->answer->frame_count);
}

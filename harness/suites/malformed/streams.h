/* The cases in which many samples go through one adapter. */
#pragma once

#include "harness/suites/malformed/experiment.h"

enum {
	LEAK_BYTES_A_SAMPLE = 16 /* less than the smallest block that malloc gives */
};

/* As case_run(). */
bool stream_run(struct experiment *experiment, enum case_id id, GArray *script,
		struct outcome *outcome, struct fc_error *err);

/* The cases in which many samples go through one adapter. */
#pragma once

#include "harness/suites/malformed/experiment.h"

enum {
	LEAK_BYTES_A_SAMPLE = 16 /* less than the smallest block that malloc gives */
};

/*
 * The forged program in each form of the case ID. Only libdw is asked: what others must read is
 * settled by probes.
 */
void write_forms(const struct experiment *experiment, enum case_id id, GArray *script);

/* As case_run(). */
bool stream_run(struct experiment *experiment, enum case_id id, GArray *script,
		struct outcome *outcome, struct fc_error *err);

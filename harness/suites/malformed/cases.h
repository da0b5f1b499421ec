/* The inputs of each named case, derived from the sample that an experiment has loaded, and their
 * trial. */
#pragma once

#include "harness/suites/malformed/experiment.h"

static inline bool case_is_stream(const struct setting *test)
{
	return case_id(test) >= CASE_STREAM_PROCESSES && case_id(test) <= CASE_STREAM_MEMORY;
}

static inline bool case_is_of_scratch(const struct setting *test)
{
	return case_id(test) == CASE_SCRATCH_FIRST || case_id(test) == CASE_SCRATCH_CALLER;
}

static inline bool case_is_of_scale(const struct setting *test)
{
	return case_id(test) >= CASE_SCALE_FIRST_SAMPLE && case_id(test) <= CASE_SCALE_FRAMES;
}

static inline bool case_is_of_leaks(const struct setting *test)
{
	return case_id(test) >= CASE_LEAK_LESS_INPUT && case_id(test) <= CASE_LEAK_WHOLE;
}

/* An empty array of struct mutation. */
GArray *script_create(void);

/* Adds MUTATION unless the unwinder cannot take it. */
void script_add(GArray *script, const struct experiment *experiment, struct mutation mutation);

/*
 * Fills SCRIPT with the case's inputs, and tries them. The outcome stays `not-run` if the case does
 * not apply. False only if the adapter cannot be started.
 */
bool case_run(struct experiment *experiment, const struct setting *test, GArray *script,
	      struct outcome *outcome, struct fc_error *err);

/*
 * The example's mutation and what the adapter said of it; NULL if all is
 * well. The caller frees it.
 */
char *outcome_detail(const struct outcome *outcome, const GArray *script, const struct arch *arch);

/* The offsets in the stack window, as guint64, of the slots that the true frames' CFI reads. */
GArray *slots_read(const struct experiment *experiment);

/*
 * Offsets in the sampled module's file, as guint64, of CFI bytes that
 * unwinding this sample needs.
 */
GArray *cfi_bytes_read(const struct experiment *experiment);

/* What is sent of the undamaged sample. */
size_t experiment_stack_size(const struct experiment *experiment);

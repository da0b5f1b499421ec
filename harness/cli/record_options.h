/* The options of every command that runs a guest. */
#pragma once

#include "generators/recorder/engines/record.h"
#include "harness/cli/command.h"

/* An argp child whose input is a struct record_options from record_options_init(). */
extern const struct argp record_options_argp;

void record_options_init(struct record_options *record);
void record_options_deinit(struct record_options *record);

/* Says on standard error how the guest ended, and what the recording does not hold. */
void record_result_report(const struct record_options *record, const struct record_result *result);

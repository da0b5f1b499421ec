/* The options of every command that prints results. */
#pragma once

#include "harness/cli/command.h"
#include "harness/report/report.h"

struct report_arguments {
	struct results *baseline; /* or NULL */
	report_writer *write;
	struct report_options options;
	GPtrArray *known_gaps; /* struct known_entry; NULL unless a list was named */
};

/* argp children whose input is a zeroed struct report_arguments. The second includes the first. */
extern const struct argp format_option_argp, report_options_argp;

/* Prints the report, and frees what the arguments hold. Returns whether the results fail. */
enum exit_status report_print(struct report_arguments *arguments, struct results *results);

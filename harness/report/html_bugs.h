/* The HTML page's conformance matrix, and its view by bug. */
#pragma once

#include "harness/report/report.h"

/* A style class for so great a share of faults: "fatal", or from "few" to "most"; "" for none. */
const char *html_grade(uint64_t faults, uint64_t total, bool is_fatal);

void html_print_bugs(FILE *out, const struct results *results,
		     const struct report_options *options);
void html_print_requirements(FILE *out, const struct results *results);

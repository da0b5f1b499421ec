/* The findings of one cell of the HTML page, each opening its frame-by-frame comparison. */
#pragma once

#include "harness/report/report.h"

/* FINDINGS are those of one unwinder on one architecture. */
void html_print_findings(FILE *out, const GPtrArray *findings, const struct results *results,
			 const struct report_options *options);

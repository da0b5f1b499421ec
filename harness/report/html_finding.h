/* The findings of one cell of the HTML page, each opening its frame-by-frame comparison. */
#pragma once

#include "harness/report/report.h"

void html_print_group(FILE *out, const struct finding_group *whole, const struct results *results,
		      const struct report_options *options);

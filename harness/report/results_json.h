/* The JSON report as values. The caller owns the results. */
#pragma once

#include "harness/report/json.h"
#include "harness/report/report.h"

json_t *results_json(const struct results *results, const struct report_options *options);
json_t *finding_json(const struct results *results, const struct finding *finding,
		     const struct report_options *options);

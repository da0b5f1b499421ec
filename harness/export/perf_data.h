/* Samples as the perf.data that `perf record --call-graph dwarf` writes on the target. */
#pragma once

#include "harness/base/outfile.h"
#include "harness/export/modules.h"

enum {
	/* A record's size is 16 bits, and its other fields need some of that. */
	PERF_MAX_STACK_BYTES = 65000
};

/* The target must have a perf register order. */
struct perf_data *perf_data_create(const struct arch *arch, struct saved_modules *saved,
				   size_t stack_bytes, struct fc_error *err);
void perf_data_destroy(struct perf_data *data);
DEFINE_AUTO(perf_data, perf_data_destroy)

/* Sample N is taken at N + 1 microseconds, which is how perf's output is matched with the truth. */
bool perf_data_add(struct perf_data *data, const struct sample *sample, const char *thread_name,
		   struct fc_error *err);
bool perf_data_finish(struct perf_data *data, struct fc_error *err);

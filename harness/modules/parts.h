/* Functions that a compiler has split, as into a hot and a cold part. Their symbols show it. */
#pragma once

#include "harness/modules/module.h"

struct parts_span {
	uint64_t start, end; /* both 0 if no function has parts */
};

/* From the lowest of all those parts to the highest. SYMBOLS is as module_symbols() gives it. */
struct parts_span parts_span_of(const GArray *symbols);

/* Frames that outlive their walk. */
#pragma once

#include "harness/unwind/framecheck.h"

/* Drops the frames and keeps their memory. */
void trace_clear(struct fc_trace *trace);

/* Frames that outlive their walk. */
#pragma once

#include "harness/unwind/framecheck.h"

/* Drops the frames and keeps their memory. */
void trace_clear(struct fc_trace *trace);

/* Unwinds on from the last frame of TRACE, over SAMPLE's stack. SAMPLE's registers are ignored. */
enum fc_status trace_continue(struct fc_tracker *tracker, struct fc_sample sample,
			      struct fc_trace *trace);

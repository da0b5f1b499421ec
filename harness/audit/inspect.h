/* Compares each sample's rows with its truth, and notes faults at the row's own instruction. */
#pragma once

#include "harness/audit/audit.h"
#include "harness/format/reader.h"

/* RECORDING is what faults call it, or NULL. */
bool inspect_recording(struct audit *audit, struct reader *reader, const char *recording,
		       struct fc_error *err);

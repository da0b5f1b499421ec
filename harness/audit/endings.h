/* How the guest's processes ended, and whether the emulator was the cause. */
#pragma once

#include "harness/audit/inspection.h"

/* After the last sample: adds the caveats. */
void endings_conclude(struct inspection *in, const struct summary *summary);

/* Says on standard error what a segmentation fault touched, before it ends the adapter. */
#pragma once

#include "harness/adapters/protocol.h"

void fault_install(void);

/* The sample being unwound, or NULL. */
void fault_watch(const struct sample_message *sample);

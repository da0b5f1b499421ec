/* Says on standard error what a segmentation fault touched, before it ends the adapter. */
#pragma once

#include <setjmp.h>

#include "harness/adapters/protocol.h"

void fault_install(void);

/* While this is set, a fault jumps there instead. */
extern _Thread_local sigjmp_buf *volatile fault_escape;

/* The sample being unwound, or NULL. */
void fault_watch(const struct sample_message *sample);

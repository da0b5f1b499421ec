/* FDEs that are right, but that a running program's own unwinder has no way to find. */
#pragma once

#include "harness/audit/audit.h"

/* Notes one fault for all of CODE, at the first selected instruction that needed such an FDE. */
void unreachable_note(const struct code *code);

/* How much of a module and of its functions was checked. */
#pragma once

#include "harness/audit/code.h"

/*
 * CODE must be sorted. Instructions are counted, with objdump, in the required functions, and in
 * the selected ones if COUNT_SELECTED.
 */
bool coverage_measure(struct code *code, bool count_selected, struct fc_error *err);

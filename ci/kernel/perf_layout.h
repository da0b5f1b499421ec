/* Holds a sample from the kernel's perf_event against the target's `perf` layout. */
#pragma once

/* Prints a line for each comparison. Returns 0 if all agree, and else 1. */
int perf_layout_check(void);

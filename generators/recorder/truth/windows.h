/*
 * SPARC keeps callers' registers in windows, and writes them to their save areas only when it runs
 * out. A kernel flushes them before it samples a stack; QEMU does not, so the recorder does.
 */
#pragma once

#include "harness/format/encoder.h"

/* Points the segments at flushed copies, and returns those; NULL if ARCH has no windows. */
GPtrArray *windows_flush(const struct arch *arch, struct encoder_sample *sample);

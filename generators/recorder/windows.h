/*
 * SPARC keeps callers' registers in windows, and writes them to their save areas only when it runs
 * out. A kernel flushes them before it samples a stack; QEMU does not, so the recorder does.
 */
#pragma once

#include "harness/format/encoder.h"

/* A flushed copy of the sample's first segment, or NULL if ARCH has no windows. The caller frees
 * it. */
uint8_t *windows_flush(const struct arch *arch, const struct encoder_sample *sample);

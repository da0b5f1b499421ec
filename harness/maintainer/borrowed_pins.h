/*
 * Pins are kept for one host. A build for another behaves the same wherever the same entries hold
 * on both, and is held to those pins there.
 */
#pragma once

#include "harness/run/run.h"

/* For each of RUN's unwinders that has no pins for its own host. */
bool pins_borrow(const struct run_options *run, struct fc_error *err);

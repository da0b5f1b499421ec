/*
 * A maintainer's own folder, which holds a tree to what it has already fixed. It has the tree's
 * pins for each entry point and host, and `fixed.ini`: the known bugs that excuse nothing any more.
 * The causes stay in framecheck's catalogue, so the folder needs no upkeep when that grows.
 */
#pragma once

#include "harness/run/run.h"

/* Narrows the expectations of RUN's libdw unwinders to what FOLDER leaves of them. */
bool locks_apply(const char *folder, const struct run_options *run, struct fc_error *err);

/*
 * Adds to FOLDER what RESULTS, of a run that passed, show to be fixed, and prints it. RUN is run
 * again for the pins.
 */
bool locks_write(const char *folder, const struct run_options *run, const struct results *results,
		 struct fc_error *err);

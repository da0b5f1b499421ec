/* The program that is to be recorded, whatever the engine. */
#pragma once

#include "generators/recorder/engines/record.h"

struct launch {
	const struct record_options *options;
	char *program; /* the path that is run */
	struct image *image;
	const struct machine *machine;
};

/* Finds the program and its target. After either outcome, call launch_deinit(). */
bool launch_init(struct launch *launch, const struct record_options *options, struct fc_error *err);
void launch_deinit(struct launch *launch);

/* Its PT_INTERP, or NULL. */
const char *launch_loader(const struct launch *launch);

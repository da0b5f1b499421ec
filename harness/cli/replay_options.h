/* The options of every command that presents samples to unwinders. */
#pragma once

#include "harness/cli/command.h"
#include "harness/run/run.h"

struct replay_arguments {
	GPtrArray *unwinders, *paths; /* strings from the command line */
	unsigned layouts;
	bool names_layouts; /* else they are `full` */
	bool needs_no_path;
	bool has_sample;
	uint64_t sample;
	struct replay_options replay;
};

/* argp children whose input is a struct replay_arguments. The second includes the first. */
extern const struct argp
	input_options_argp; /* the paths, --sample, --layout and how input is cut */
extern const struct argp replay_options_argp; /* --unwinder, --timeout and --wrap */

void replay_arguments_init(struct replay_arguments *arguments);
void replay_arguments_deinit(struct replay_arguments *arguments);

/* For a command that takes one recording and one layout: anything more is bad usage. */
void replay_arguments_need_single(const struct replay_arguments *arguments,
				  const struct argp_state *state);

/* That one presentation; false if the recording's target lacks the layout. */
bool replay_arguments_presentation(const struct replay_arguments *arguments,
				   const struct summary *summary, struct presentation *how,
				   struct fc_error *err);

/* The options of `explain` and `repro`, which name one sample as one unwinder saw it. */
#pragma once

#include "harness/cli/replay_options.h"
#include "harness/suites/suite.h"

struct question_arguments {
	struct replay_arguments replay;
	const char *register_name, *after;
	const struct setting *test;
};

/* An argp child whose input is a struct question_arguments. It includes replay_options_argp. */
extern const struct argp question_options_argp;

/* Opens the sample and the one unwinder, and hands the question to ANSWER. */
bool question_ask(const struct question_arguments *arguments,
		  bool (*answer)(const struct question *question, const void *context,
				 struct fc_error *err),
		  const void *context, struct fc_error *err);

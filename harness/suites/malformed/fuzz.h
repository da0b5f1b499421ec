/* Random mutations of recorded samples, judged by the rules of the malformed suite. */
#pragma once

#include "harness/run/run.h"

struct fuzz_options {
	uint32_t seed;
	double seconds;
	uint64_t inputs;    /* stop after this many; 0 for no limit */
	const char *folder; /* findings are saved here */
};

/* Takes the recordings, the first unwinder and the replay options from RUN. NULL on an error. */
struct results *fuzz_run(const struct run_options *run, const struct fuzz_options *options,
			 struct fc_error *err);

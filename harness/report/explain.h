/* One sample, one unwinder: what it was given, what it said, and whose fault the difference is. */
#pragma once

#include <stdio.h>

#include "harness/judge/verdict.h"

struct explanation {
	const char *unwinder, *recording;
	enum layout layout;
	const struct sample *sample;
	const struct input *input;
	const struct checker *checker;
	const struct evidence *evidence;
	const struct arch_support *support;
	const struct answer *answer;
	const struct judgement *judgement;
	int reg; /* the register to look at instead of the worst fault's, or -1 */
};

static inline size_t explanation_frame_count(const struct explanation *e)
{
	return MAX(e->sample->frame_count, e->answer->frame_count);
}

void explain(FILE *out, const struct explanation *e);

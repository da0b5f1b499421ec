/* Which faults of one block the entries of an expectation file excuse. */
#pragma once

#include "harness/scoring/pinned.h"

struct excuser {
	const struct pinned *pinned; /* which has the trial at hand */
	GPtrArray *entries;	     /* that hold on this target and in this setting */
	bool strict, keeps_optional, gated;
};

void excuser_init(struct excuser *excuser, const struct job *job, const struct pinned *pinned);
void excuser_deinit(struct excuser *excuser);

/* Replaces PARTS with copies of FAULTS, split so that each is excused as a whole or not at all. */
void excuser_split(const struct excuser *excuser, const GArray *faults, GArray *parts);

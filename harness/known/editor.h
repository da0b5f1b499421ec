/* Brings expectation files up to date with a run. Reasons and comments stay as they were typed. */
#pragma once

#include "harness/known/expectations.h"

/* What a run showed of one unwinder. */
struct edit {
	const struct unwinder *unwinder;
	const GPtrArray *expectations; /* of all the run's unwinders, which may share a file */
	const struct pins *seen;
	bool is_whole;	/* it got every sample */
	bool has_loose; /* some recordings do not repeat exactly */
	bool by_cause;	/* entries that name only a symptom give way */
};

struct edit_counts {
	unsigned added, removed, drafts; /* entries; drafts are those that still lack a reason */
};

/* Writes the files of the unwinder with this index. What the run did not cover is kept. */
bool expectations_edit(const struct edit *edit, guint unwinder, const struct results *results,
		       struct edit_counts *counts, struct fc_error *err);

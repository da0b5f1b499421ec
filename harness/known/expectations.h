/* One unwinder's known findings, each with its reason. docs/expectations.md describes the files. */
#pragma once

#include "harness/known/entries.h"
#include "harness/known/pins.h"
#include "harness/results/results.h"
#include "harness/subject/unwinder.h"

#define UNWRITTEN_REASON "TODO"

struct expectations {
	char *path, *pins_path;
	bool exists;
	GPtrArray *entries; /* struct known_entry */
	GTree *pins;
};

/* Empty if FOLDER has no file for this unwinder. An entry needs a reason unless DRAFTS_ALLOWED. */
struct expectations *expectations_read(const char *folder, const struct unwinder *unwinder,
				       const GPtrArray *settings, bool drafts_allowed,
				       struct fc_error *err);
void expectations_destroy(struct expectations *expectations);

/* The first entry that covers a finding, or NULL. */
const struct known_entry *expectations_match(const struct expectations *expectations,
					     const struct finding *finding);

bool expectation_is_pinned(const struct expectations *expectations,
			   const struct known_entry *entry);

/* Whether sorted RESULTS have a finding of UNWINDER that ENTRY covers, or where they should. */
struct awaited expectation_awaited(const struct known_entry *entry, const struct results *results,
				   const char *unwinder);

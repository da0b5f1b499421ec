/* One unwinder's known findings, each with its reason. docs/expectations.md describes the files. */
#pragma once

#include "harness/judge/pins.h"
#include "harness/judge/results.h"
#include "harness/judge/unwinder.h"

#define UNWRITTEN_REASON "TODO"

struct expectation {
	const char *title, *reason; /* interned */
	unsigned first_line, last_line;
	GPtrArray *arches;
	uint64_t settings; /* layouts, or cases */
	enum verdict verdict;
	char **registers; /* NULL where the verdict names none */
	bool optional;	  /* it need not occur */
};

struct expectations {
	char *path, *pins_path;
	bool exists;
	GPtrArray *entries;
	GTree *pins;
};

/* Empty if FOLDER has no file for this unwinder. An entry needs a reason unless DRAFTS_ALLOWED. */
struct expectations *expectations_read(const char *folder, const struct unwinder *unwinder,
				       bool drafts_allowed, struct fc_error *err);
void expectations_destroy(struct expectations *expectations);

/* The registers that ENTRY covers in any of SETTINGS; the pc's bit where the verdict names none. */
struct regset expectation_regs(const struct expectation *entry, const struct arch *arch,
			       uint64_t settings);

/* The first entry that covers a finding, or NULL. */
const struct expectation *expectations_match(const struct expectations *expectations,
					     const struct finding *finding);

bool expectation_is_pinned(const struct expectations *expectations,
			   const struct expectation *entry);

/* A cell of UNWINDER that ENTRY applies to and that judged samples, if ENTRY matched nothing; or
 * NULL. */
const struct cell *expectation_unmet_in(const struct expectation *entry,
					const struct results *results, const char *unwinder);

/* One unwinder's known bugs, each with its reason. docs/expectations.md describes the files. */
#pragma once

#include "harness/known/entries.h"
#include "harness/known/pins.h"
#include "harness/results/results.h"
#include "harness/subject/unwinder.h"

#define UNWRITTEN_REASON "TODO"

struct expectations {
	char *path, *pins_path;
	bool exists;
	bool is_catalogue; /* the file is the subject's, for all its versions and entry points */
	bool is_listed;	   /* it says something of this very version and host */
	char *inherits; /* if it does not: the nearest that it does, as "0.196.x86_64"; or NULL */
	bool is_from_other_host; /* that one, whose pins then do not count */
	GPtrArray *all;		 /* struct known_entry */
	GPtrArray *entries;	 /* those that are about this unwinder */
	struct pins *pins;
};

/* Empty if FOLDER has no file for this unwinder. TO_REWRITE allows drafts, and inherits nothing. */
struct expectations *expectations_read(const char *folder, const struct unwinder *unwinder,
				       const GPtrArray *settings, bool to_rewrite,
				       struct fc_error *err);
void expectations_destroy(struct expectations *expectations);

/* Whether it names requirements or a place. One that names only a symptom covers that anywhere. */
static inline bool expectation_is_by_cause(const struct known_entry *entry)
{
	return entry->lines[KNOWN_REQUIREMENT] || entry->lines[KNOWN_MODULE] ||
	       entry->lines[KNOWN_FUNCTION];
}

/* LAYOUT is that of a case that sends whole samples, and else LAYOUT_COUNT or the setting's. */
bool expectation_holds_in(const struct known_entry *entry, const struct arch *arch,
			  const struct setting *setting, enum layout layout);

/* Those in which it covers that verdict. */
struct regset expectation_regs(const struct known_entry *entry, const struct arch *arch,
			       enum verdict verdict);

/* Whether it covers a step with FEATURES. *TO, unless NULL, gets the requirements that match. */
bool expectation_charge(const struct known_entry *entry, const struct features *features,
			struct features *to);

/* The entry that a pin belongs to; NULL if that could be several, or none. */
const struct known_entry *expectations_for_pin(const struct expectations *expectations,
					       const struct cell *cell, enum verdict verdict,
					       int reg);

bool expectation_is_pinned(const struct expectations *expectations,
			   const struct known_entry *entry);

/*
 * Whether sorted RESULTS have a fault of UNWINDER that ENTRY covers, or where they should. With
 * BY_PINS, that is only where a pin has gone stale.
 */
struct awaited expectation_awaited(const struct known_entry *entry, const struct results *results,
				   const char *unwinder, bool by_pins);

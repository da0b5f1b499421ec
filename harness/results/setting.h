/* What a suite varies: a layout of whole samples, or a named case. Results count each apart. */
#pragma once

#include "harness/subject/verdict.h"

/* What the rest of framecheck needs to know of the suite that a setting belongs to. */
struct suite_traits {
	const char *name;
	/* Its settings are chosen with --case and `case =`, and not as layouts. */
	bool has_cases;
	/* It takes a few samples of each block and derives inputs from them, so that a part of a
	 * run asks other things than the whole does, and only counts can be compared. */
	bool derives_inputs;
	bool has_own_samples; /* it takes none of the run's */
	/* How many times rarer its inputs are, in a profiler's life, than whole samples. */
	unsigned rarity;
};

extern const struct suite_traits replay_traits, malformed_traits, tracker_traits, probes_traits;

struct setting {
	const struct suite_traits *suite;
	const char *name;
	const char *rule; /* the requirement that a case tests; NULL for a layout */
	bool lawful;	  /* the header allows a case's input, so that a crash breaks a promise */
};

/* The one setting of the probes. It is no layout, and has no rule of its own. */
extern const struct setting probes_setting;

/* The name of a case, or NULL for a layout. */
static inline const char *setting_case_name(const struct setting *setting)
{
	return setting->suite->has_cases ? setting->name : NULL;
}

/* The rule that this verdict breaks in this setting; NULL in a layout. */
const struct requirement *rule_broken(const struct setting *setting, enum verdict verdict);

/* "header" or "recommendation". */
static inline const char *rule_source_name(const struct requirement *rule)
{
	return rule->source == SOURCE_HEADER ? "header" : "recommendation";
}

/*
 * Adds to CHOSEN those of ALL that WORD names: CASES by a pattern such as "stream-*", or else a
 * layout by its name or as "all".
 */
bool settings_choose(GPtrArray *chosen, const GPtrArray *all, const char *word, bool cases,
		     struct fc_error *err);

/* Their names, or WHOLE where they are all the layouts and that is not NULL. The caller frees it.
 */
char *settings_text(const GPtrArray *settings, const char *separator, const char *whole);

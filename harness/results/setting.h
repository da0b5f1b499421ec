/* What a suite varies: a layout of whole samples, or a named case. Results count each apart. */
#pragma once

#include "harness/subject/verdict.h"

struct setting {
	const char *suite, *name;
	const char *rule; /* the requirement that a case tests; NULL for a layout */
	bool lawful;	  /* the header allows a case's input, so that a crash breaks a promise */
};

static inline bool setting_is_case(const struct setting *setting)
{
	return setting->rule;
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

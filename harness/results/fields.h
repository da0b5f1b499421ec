/*
 * The fields of one JSON object, in either direction: each function stores a value in the object,
 * or loads it from there. So a record is described once, and its writer and reader cannot differ.
 * As with a cursor, the first failure is kept and later reads are harmless.
 */
#pragma once

#include "arch/arch.h"
#include "harness/base/json.h"

struct fields {
	json_t *object;
	bool reading;
	bool lenient; /* a field that is absent keeps its value */
	/* JSON holds only UTF-8. This maps each text that lost bytes to its original. May be NULL.
	 */
	json_t *originals;
	const char *bad; /* the first field that was missing or wrong */
};

void field_require(struct fields *f, const char *name, bool holds);

/* Texts are interned. The first may be NULL. */
void field_optional_text(struct fields *f, const char *name, const char **text);
void field_text(struct fields *f, const char *name, const char **text);

void field_count(struct fields *f, const char *name, uint64_t *count);

/* These return the value that was stored or loaded. */
bool field_flag(struct fields *f, const char *name, bool flag);
int field_choice(struct fields *f, const char *name, int choice, const char *const *names,
		 size_t size);

/* An object with a count for each of NAMES; zeros are left out. Returns their sum. */
uint64_t field_counts(struct fields *f, const char *name, uint64_t *counts,
		      const char *const *names, size_t size);

void field_arch(struct fields *f, const struct arch **arch);

/* For what follows from the others, and so is only written. Takes VALUE. */
void field_derived(struct fields *f, const char *name, json_t *value);

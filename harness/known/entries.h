/*
 * Files of findings that are known, each entry with its reason: an unwinder's expectations, an
 * audit's suppressions, and lists of CFI gaps. They differ only in the keys that they take.
 */
#pragma once

#include "harness/results/setting.h"

enum known_key {
	KNOWN_UNWINDER,
	KNOWN_VERSION,
	KNOWN_HOST,
	KNOWN_REQUIREMENT,
	KNOWN_ARCH,
	KNOWN_LAYOUT,
	KNOWN_CASE,
	KNOWN_VERDICT,
	KNOWN_EVIDENCE,
	KNOWN_TABLE,
	KNOWN_MODULE,
	KNOWN_FUNCTION,
	KNOWN_REGISTER,
	KNOWN_OFFSETS,
	KNOWN_FRAME,
	KNOWN_SIGNAL,
	KNOWN_CRASH_IN,
	KNOWN_OPTIONAL,
	KNOWN_KIND,
	KNOWN_FIXED_IN,
	KNOWN_CONFIRMED, /* this and the next are sentences */
	KNOWN_REASON,
	KNOWN_KEYS,
};

extern const char *const known_key_names[KNOWN_KEYS];

struct address_range {
	uint64_t first, last; /* of instructions */
};

/* One word of each key that it has must match. */
struct known_entry {
	const char *title, *reason, *place; /* interned; the last is "file:line" */
	unsigned first_line, last_line;
	unsigned lines[KNOWN_KEYS]; /* where each key is, or 0 */
	GPtrArray *words[KNOWN_KEYS];
	GPtrArray *settings; /* that its layouts and cases name */
	struct regset *regs; /* that it names on each of `arches` */
	unsigned kinds;	     /* a bit for each verdict or evidence */
	GArray *causes;	     /* struct features: a step needs all of one */
	unsigned ruled_out;  /* a bit for each of `arches` on which its `host` does not hold */
	bool optional;	     /* it need not occur */
	bool used;
};

struct known_form {
	unsigned keys;		  /* one bit for each that is allowed, beside the reason */
	bool keys_repeat;	  /* and their words add up */
	const char *const *kinds; /* the names that `verdict` or `evidence` takes */
	size_t kind_count;
	const GPtrArray *settings; /* of every suite, if it takes layouts and cases */
};

/* What is known of one finding. */
struct known_facts {
	const struct arch *arch;
	const struct setting *setting;
	const char *kind;  /* its verdict or evidence */
	int reg;	   /* -1 for none */
	const char *table; /* may be NULL */
	const char *module;
	const void *function;
	bool (*function_matches)(const void *function, const char *pattern);
	struct address_range offsets; /* in the function */
};

/* An empty array of struct known_entry pointers. */
GPtrArray *known_create(void);

/* Adds the entries of a file. Errors name its line. */
bool known_read(GPtrArray *entries, const char *path, const struct known_form *form,
		struct fc_error *err);

bool known_applies_to(const struct known_entry *entry, const struct arch *arch);
struct regset known_regs(const struct known_entry *entry, const struct arch *arch);
/* For a key whose words are patterns: whether it is absent, or matches NAME. */
bool known_names(const struct known_entry *entry, enum known_key key, const char *name);
/* By its module and function alone. */
bool known_covers_place(const struct known_entry *entry, const struct known_facts *facts);
/* By its frame, which may be NO_FRAME, and by the DETAIL of a crash, which is else NULL. */
bool known_covers_event(const struct known_entry *entry, size_t frame, const char *detail);
bool known_covers(const struct known_entry *entry, const struct known_facts *facts);

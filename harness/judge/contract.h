/* The named cases of the malformed suite, and the rules that they test. docs/malformed.md. */
#pragma once

#include "harness/judge/verdict.h"

enum rule_source {
	SOURCE_HEADER,	       /* elfutils' libdwfl_stacktrace.h says so */
	SOURCE_RECOMMENDATION, /* framecheck's advice, which no header promises */
	SOURCE_COUNT,
};

extern const char *const rule_source_names[SOURCE_COUNT];

struct contract_rule {
	const char *name;
	enum rule_source source;
	const char *text;
};

enum case_id {
	CASE_UNDAMAGED,

	CASE_STACK_WORDS,
	CASE_STACK_INSIDE_WORD,
	CASE_STACK_EMPTY,
	CASE_STACK_PERF_SIZES,
	CASE_REGS_SHORT,
	CASE_REGS_EMPTY,
	CASE_MAPPING_SHORT,
	CASE_MAPPING_EMPTY,
	CASE_NO_REGISTER,
	CASE_NO_PC,
	CASE_NO_SP,

	CASE_ANY_ORDER,
	CASE_NEGATIVE_NUMBERS,
	CASE_HUGE_NUMBERS,
	CASE_UNKNOWN_NUMBERS,
	CASE_SAME_DUPLICATE,
	CASE_EXTRA_REGISTERS,
	CASE_UNALIGNED_STACK,
	CASE_HIGH_GARBAGE,

	CASE_FLIPPED_STACK,
	CASE_FRAME_CYCLE,
	CASE_WILD_PC,
	CASE_WILD_SP,
	CASE_WILD_REGISTER,
	CASE_CONFLICTING_DUPLICATE,
	CASE_FOREIGN_SAMPLE,
	CASE_DAMAGED_CFI,

	CASE_PERF_PREFERRED_MASK,
	CASE_PERF_EXTRA_BITS,
	CASE_PERF_MISSING_BITS,
	CASE_PERF_UNDEFINED_BITS,
	CASE_PERF_WRONG_ABI,
	CASE_PERF_WRONG_COUNT,
	CASE_PERF_FIRST_CALL,

	CASE_STREAM_PROCESSES,
	CASE_STREAM_THREADS,
	CASE_STREAM_MAPPINGS,
	CASE_STREAM_WORD_SIZES,
	CASE_STREAM_REUSED_IDS,
	CASE_STREAM_MODULE_REPLACED,
	CASE_STREAM_ELF_ARGUMENT,
	CASE_STREAM_EARLY_STOP,
	CASE_STREAM_AFTER_BAD,
	CASE_STREAM_MEMORY,

	CASE_ARCH_QUERIES,
	CASE_COUNT,
};

struct contract_case {
	const char *name;
	const struct contract_rule *rule;
	bool lawful; /* the header allows this input, so that a crash breaks a promise */
};

extern const struct contract_case contract_cases[CASE_COUNT];

static inline enum case_id case_id(const struct contract_case *test)
{
	return (enum case_id)(test - contract_cases);
}

/* NULL if there is no such case. */
const struct contract_case *case_named(const char *name, struct fc_error *err);

/* Adds a case, or those that match a pattern such as "stream-*", to a set: one bit each. */
bool case_set_add(uint64_t *cases, const char *pattern, struct fc_error *err);

/* The caller frees it. */
char *case_set_text(uint64_t cases, const char *separator);

/* The rule that this verdict breaks in this case; NULL if TEST is. */
const struct contract_rule *rule_broken(const struct contract_case *test, enum verdict verdict);

/*
 * Expectations and pins place a finding in a layout of the replay suite or in a case of the
 * malformed one. A set of such settings has the layouts' bits, then the cases'.
 */
_Static_assert(LAYOUT_COUNT + CASE_COUNT <= 64, "a set of settings is one word");

static inline uint64_t settings_of_cases(uint64_t cases)
{
	return cases << LAYOUT_COUNT;
}

static inline uint64_t cases_of_settings(uint64_t settings)
{
	return settings >> LAYOUT_COUNT;
}

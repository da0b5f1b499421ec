/*
 * The outcome of a run: plain data, which holds no recording or unwinder open. Adding parts in any
 * order gives the same whole, so the number of jobs never shows in a report.
 */
#pragma once

#include "harness/judge/contract.h"

/* A signal trampoline that QEMU supplies; a real kernel's is in its vDSO, with other CFI. */
#define QEMU_SIGRETURN_MAPPING "[qemu-sigreturn]"

/* Strings are interned with g_intern_string(), so they compare as pointers and are never freed. */
struct cell {
	const char *unwinder, *host;
	const struct arch *arch;
	enum layout layout;
	const struct contract_case *test; /* of the malformed suite; NULL in the replay suite */
};

static inline const char *cell_suite_name(const struct cell *cell)
{
	return cell->test ? "malformed" : "replay";
}

/* Its bit in a set of settings. */
static inline uint64_t cell_setting(const struct cell *cell)
{
	return cell->test ? settings_of_cases(UINT64_C(1) << case_id(cell->test))
			  : UINT64_C(1) << cell->layout;
}

struct tally {
	struct cell cell;
	uint64_t samples, whole_stacks;
	uint64_t evidence[EVIDENCE_COUNT], verdicts[VERDICT_COUNT];
	/* Preserved registers in frames that can be found, by their own evidence. */
	uint64_t register_evidence[EVIDENCE_COUNT];
	uint64_t qemu_sigreturn; /* samples whose true stack passes through that mapping */
	uint64_t inputs;	 /* that a case derived from the samples; 0 in the replay suite */
};

struct example {
	const char *recording;
	uint64_t sample;
};

/* One kind of fault in one register, in however many samples. */
struct finding {
	struct cell cell;
	enum verdict verdict;
	int reg;    /* REG_PC where the verdict names none */
	bool stale; /* not a fault: samples that were expected to have it, and did not */
	uint64_t count;
	uint64_t new_count; /* those that fail the run */
	struct example
		example;    /* a new one, if there is any; none for an entry that matched nothing */
	const char *detail; /* what the adapter said there, or NULL */
	const char *expectation, *reason; /* the entry that covers it, or NULL */
	uint64_t qemu_sigreturn;	  /* of `count`, as in a tally */
	const char *mutation; /* keeps apart what `fuzz` saved in different files; else NULL */
};

/* NULL in the replay suite. */
static inline const struct contract_rule *finding_rule(const struct finding *finding)
{
	return rule_broken(finding->cell.test, finding->verdict);
}

/* Where the program's own CFI is missing or wrong, whatever the unwinder and the layout. */
struct cfi_gap {
	const struct arch *arch;
	enum evidence_kind evidence;
	const char *module, *function; /* the function may be NULL */
	int reg;		       /* -1 for the whole frame */
	uint64_t count;
	struct example example;
};

struct result_unwinder {
	const char *name, *argument;
	bool ungated; /* it has no expectation file, and so fails nothing */
	bool thinned; /* it is slow, and got only a few of the samples */
};

struct results {
	GArray *unwinders;	     /* struct result_unwinder, in the order given */
	GPtrArray *replay_arguments; /* options that a command needs to repeat an example */
	GPtrArray *tallies, *findings, *gaps;
	GHashTable *index;
};

struct results *results_create(void);
void results_destroy(struct results *results);
DEFINE_AUTO(results, results_destroy)

/* Each adds to the record with the same key, or starts one. */
void results_add_tally(struct results *results, const struct tally *tally);
void results_add_finding(struct results *results, const struct finding *finding);
void results_add_gap(struct results *results, const struct cfi_gap *gap);

/* Puts everything in the order of reports: findings worst first. */
void results_sort(struct results *results);

const struct result_unwinder *results_unwinder(const struct results *results, const char *name);

/* The samples, over all cells, in findings that fail the run. */
uint64_t results_unexpected(const struct results *results);

static inline uint64_t tally_judged(const struct tally *tally)
{
	return tally->samples - tally->verdicts[VERDICT_NOT_RUN];
}

/*
 * The outcome of a run: plain data, which holds no recording or unwinder open. Adding parts in any
 * order gives the same whole, so the number of jobs never shows in a report.
 */
#pragma once

#include "harness/base/json.h"
#include "harness/results/outcomes.h"
#include "harness/results/ranges.h"
#include "harness/results/setting.h"
#include "harness/subject/layout.h"

/* Strings are interned with g_intern_string(), so they compare as pointers and are never freed. */
struct cell {
	const char *unwinder, *host;
	const struct arch *arch;
	enum layout layout; /* of a case, the one that it sends */
	const struct setting *setting;
};

struct tally {
	struct cell cell;
	uint64_t samples, whole_stacks;
	uint64_t evidence[EVIDENCE_COUNT], verdicts[VERDICT_COUNT];
	/* Preserved registers in frames that can be found, by their own evidence. */
	uint64_t register_evidence[EVIDENCE_COUNT];
	uint64_t qemu_sigreturn; /* samples whose true stack passes through that mapping */
	uint64_t inputs;	 /* that a case derived from the samples */
	uint64_t nanoseconds,
		timed_frames; /* with --time: the unwinder's own, for so many frames */
};

/* What came of asking for an example again, in a new adapter process. */
enum repeat {
	REPEAT_NOT_ASKED,
	REPEAT_ALONE,
	REPEAT_AFTER_OTHERS,
	REPEAT_NEVER,
	REPEAT_KINDS,
};

struct example {
	const char *recording;
	uint64_t sample;
	const char *options; /* more that `explain` needs, parted by blanks; or NULL */
	enum repeat repeat;
};

/* One kind of fault in one register, in however many samples. */
struct finding {
	struct cell cell;
	enum verdict verdict;
	int reg;    /* REG_PC where the verdict names none */
	bool stale; /* not a fault: samples that were expected to have it, and did not */
	uint64_t count;
	uint64_t new_count; /* those that fail the run */
	/* A new one, if there is any; none for an entry that matched nothing. */
	struct example example;
	const char *detail;		  /* what the adapter said there, or NULL */
	const char *expectation, *reason; /* the entry that covers it, or NULL */
	uint64_t qemu_sigreturn;	  /* of `count`, as in a tally */
	const char *mutation; /* keeps apart what `fuzz` saved in different files; else NULL */
};

/* An expected finding that has no pins. Only a whole run shows that it is stale. */
struct awaited {
	bool met;
	struct finding
		stale; /* in the first cell that should have had it; no unwinder if none ran */
};

/* What an answer lacks. A verdict names only the worst, and so hides one more lost register. */
struct shortfall {
	uint64_t frames; /* that it owed and did not give */
	struct regset wrong, lost;
	GArray *samples; /* ranges */
};

/* Which samples got which verdict. With counts alone, ten fixes would hide one break from `diff`.
 */
struct sample_verdicts {
	struct cell cell; /* without a host */
	const char *recording, *key;
	GArray *samples[VERDICT_COUNT]; /* ranges */
	GArray *shortfalls;		/* NULL in the results of a release that kept none */
};

/* Where the program's own CFI is missing or wrong, whatever the unwinder and the layout. */
struct cfi_gap {
	const struct arch *arch;
	enum evidence_kind evidence;
	const char *module, *function, *table; /* the last two may be NULL */
	int reg;			       /* -1 for the whole frame */
	uint64_t count;
	struct example example;
	const char *entry; /* the title under which --known-gaps lists it, or NULL */
};

enum step_fate {
	STEPS_PASSED,
	STEPS_OFFERED, /* this and the next: of cases alone */
	STEPS_UNDECLARED,
	STEP_FATES,
};

/* Steps that have the same features. For the fates but the first there is one, with all features.
 */
struct step_count {
	const char *unwinder;
	const struct arch *arch;
	enum step_fate fate;
	struct features features;
	struct regset
		regs; /* that were right in some of them; only the pc for the frame as a whole */
	uint64_t count;
};

/* Faults that start in steps with the same features, and what is known of them. */
struct fault_count {
	struct finding finding; /* `count` is of the faults, and `reg` is the example's */
	struct regset regs;
	struct features features;
	bool charged; /* `features` are the requirements that it breaks, and else the step's */
	bool example_is_plain; /* no earlier fault of that register is in the example */
	bool is_astray;	       /* crashes that stand for the wrong frames of their requirement */
	bool is_loose;	       /* all are in recordings that do not repeat exactly */
	const char *module, *function; /* of the step; NULL where it is charged */
	uint64_t samples, frames_lost;
	uint64_t stacks_lost; /* that it spoils, and that the evidence would have allowed whole */
};

struct result_unwinder {
	const char *name, *argument;
	const char *subject;  /* whose bugs it has */
	const char *inherits; /* NULL, or the version whose known bugs stand in for its own */
	json_t *declared;     /* see declaration_json(); may be NULL */
	bool ungated;	      /* it has no expectation file, and so fails nothing */
	bool thinned;	      /* it is slow, and got only a few of the samples */
};

struct results {
	const GPtrArray *settings;   /* of every suite, in the order of reports */
	GArray *unwinders;	     /* struct result_unwinder, in the order given */
	GPtrArray *replay_arguments; /* options that a command needs to repeat an example */
	GPtrArray *tallies, *findings, *gaps, *steps, *faults;
	GPtrArray *outcomes; /* struct requirement_outcomes */
	GPtrArray *bugs;     /* NULL until results_charge() */
	GArray *awaited;     /* in an order that all shards share */
	/* Each of these is NULL unless it was asked for. */
	GPtrArray *sample_verdicts;
	GPtrArray *unused_gap_entries; /* titles; with these, bad CFI that has no entry fails the
					  run */
	json_t *comparisons;	       /* the frames of each example, by finding_key() */
	json_t *shard;		       /* what tells this run's shards from another's */
	json_t *since_baseline;	       /* from results_diff() */
	GHashTable *index;	       /* of the records above, by what makes two the same */
};

struct results *results_create(const GPtrArray *settings);
void results_destroy(struct results *results);
DEFINE_AUTO(results, results_destroy)

/* Each adds to the record with the same key, or starts one. */
void results_add_tally(struct results *results, const struct tally *tally);
void results_add_finding(struct results *results, const struct finding *finding);
void results_add_gap(struct results *results, const struct cfi_gap *gap);

void results_add_faults(struct results *results, const struct fault_count *faults);

/* A finding that is of no step, and its faults. */
void results_add_charged_finding(struct results *results, const struct finding *finding,
				 const struct requirement *broken);
void results_add_steps(struct results *results, const struct step_count *steps);
void results_add_awaited(struct results *results, guint index, const struct awaited *awaited);

/* The record for these, to which the caller adds samples. */
struct sample_verdicts *results_sample_verdicts(struct results *results, struct cell cell,
						const char *recording, const char *key);
/* The ranges of the samples that lack just what LIKE does, to which the caller adds. */
GArray *sample_verdicts_lacking(struct sample_verdicts *row, const struct shortfall *like);
void results_keep_sample_verdicts(struct results *results);

/* Those of one unwinder on one target. The first adds them if need be; the second gives NULL. */
struct requirement_outcomes *results_outcomes(struct results *results, guint unwinder,
					      const struct arch *arch);
const struct requirement_outcomes *results_probed(const struct results *results, guint unwinder,
						  const struct arch *arch);

/* Puts everything in the order of reports: findings worst first. */
void results_sort(struct results *results);

/* Whether A shows its fault better than B does. It is a total order on different examples. */
bool fault_example_is_better(const struct fault_count *a, const struct fault_count *b,
			     const struct results *results);

/* Once a whole run is in: what is still awaited becomes a stale finding. */
void results_settle(struct results *results);

/* Its place among the unwinders, or -1. NAME is interned. */
int results_unwinder_index(const struct results *results, const char *name);

static inline const struct result_unwinder *results_unwinder(const struct results *results,
							     guint index)
{
	return &g_array_index(results->unwinders, struct result_unwinder, index);
}

/* Over the cells of one unwinder on ARCH, or on all if that is NULL; WITH_CASES, or layouts only.
 */
struct tally results_sum(const struct results *results, guint unwinder, const struct arch *arch,
			 bool with_cases);

/* Whether some cell is of that setting. */
bool results_cover(const struct results *results, const struct setting *setting);

bool results_fail(const struct results *results);

/* False if no sample was judged; with BY_EACH, if none was for some unwinder. */
bool results_judged_something(const struct results *results, bool by_each, struct fc_error *err);

/* The command that shows a finding's example, or NULL if it has none. The caller frees it. */
char *finding_command(const struct results *results, const struct finding *finding,
		      const char *program);

/* The same as valid UTF-8: it names all that the example depends on. */
char *finding_key(const struct results *results, const struct finding *finding);

/* NULL where the verdict names none. */
const char *finding_register_name(const struct finding *finding);

static inline uint64_t tally_judged(const struct tally *tally)
{
	return tally->samples - tally->verdicts[VERDICT_NOT_RUN];
}

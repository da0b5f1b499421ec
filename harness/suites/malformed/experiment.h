/* One unwinder and one sample: sends mutations of the sample, and judges what comes back. */
#pragma once

#include "harness/results/outcomes.h"
#include "harness/subject/trial.h"
#include "harness/suites/comparison.h"
#include "harness/suites/malformed/mutated.h"

/* The answer to the sample without damage, whose faults are not held against a mutation again. */
struct baseline {
	struct answer *answer; /* NULL until it is needed */
	struct regset given;   /* the registers of its input */
	uint64_t perf_mask;
	struct judgement judgement;
	struct marks marks;
	size_t crashing_frame; /* if it failed; NO_FRAME if that is unknown */
	size_t sure_frames;    /* those that it gave and that the evidence allows */
};

struct experiment {
	struct subject *subject;
	const struct unwinder *unwinder;
	const struct sample *sample;
	struct presentation how; /* in the first layout that the unwinder takes */
	struct checker checker;
	const struct arch_support *support;	     /* NULL if the unwinder cannot be asked */
	const struct requirement_outcomes *outcomes; /* NULL without probes */
	struct baseline baselines[2];		     /* in how.layout, and with a perf mask */
	GHashTable *cold_answers;		     /* by the text of a mutation */
};

/* What became of a list of mutations. */
struct outcome {
	int wanted_reg;	      /* prefer an example with a fault in it; or -1 */
	uint64_t inputs;      /* judged */
	struct judgement all; /* every fault of every input, and the worst verdict */
	/* The example: the first input that has the worst verdict. */
	size_t index;
	struct judgement judgement;
	struct answer *answer;
	struct answer *expected; /* the baseline's, or a cold start's; may be NULL */
	char *note;		 /* says what is wrong, where an answer does not show it */
};

void outcome_init(struct outcome *outcome, int wanted_reg);
void outcome_deinit(struct outcome *outcome);

/* Counts one more input. ANSWER and EXPECTED may be NULL. */
void outcome_add(struct outcome *outcome, size_t index, const struct judgement *judgement,
		 const struct answer *answer, const struct answer *expected);

/* Sets the note: the example's mutation, which is in SCRIPT, and then these words. */
void outcome_note(struct outcome *outcome, const GArray *script, const struct arch *arch,
		  const char *format, ...) PRINTF_LIKE(4, 5);

/* A judgement with this one fault, or none for VERDICT_PASS. */
struct judgement judgement_of(enum verdict verdict, size_t frame);

/* The arguments must outlive it. */
struct experiment *experiment_create(struct subject *subject, const struct recording *recording,
				     const struct sample *sample);
void experiment_destroy(struct experiment *experiment);
DEFINE_AUTO(experiment, experiment_destroy)

/* The undamaged sample in the layout `full`, with its evidence. It is not sent. */
struct trial experiment_whole(const struct experiment *experiment);

/* Whether the unwinder declares the layout that a mutation needs. */
bool experiment_takes(const struct experiment *experiment, const struct mutation *mutation);

/* Each function below is false, or NULL, only if the adapter cannot be started. */

const struct baseline *experiment_baseline(struct experiment *experiment, bool with_mask,
					   struct fc_error *err);

/* Whether there is an answer to spoil: it neither failed nor refused. */
bool baseline_is_usable(const struct baseline *baseline);

/* The answer of an adapter that is started for this input alone. */
const struct answer *experiment_cold_answer(struct experiment *experiment,
					    const struct mutation *mutation, struct fc_error *err);

/* Judges each input by itself: against the truth, and against the baseline. */
bool experiment_try(struct experiment *experiment, const struct mutation *mutations, size_t count,
		    struct outcome *outcome, struct fc_error *err);

/* The trial has its input and an answer with frames. `not-run` leaves the input uncounted. */
typedef struct judgement answer_judge(const struct experiment *experiment,
				      const struct trial *trial);

/* Has JUDGE decide on each input by itself. A crash is left to the case that the input is from. */
bool experiment_ask(struct experiment *experiment, const GArray *script, answer_judge *judge,
		    struct outcome *outcome, struct fc_error *err);

/* Sends the inputs to one adapter, and compares each answer with that of a cold start. */
bool experiment_stream(struct experiment *experiment, const struct mutation *mutations,
		       size_t count, struct outcome *outcome, struct fc_error *err);

/* Sends the inputs round and round, TOTAL in all, and judges only that the adapter survives. */
bool experiment_soak(struct experiment *experiment, const struct mutation *mutations, size_t count,
		     size_t total, struct outcome *outcome, struct fc_error *err);

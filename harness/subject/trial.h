/*
 * One sample, presented to one subject and judged. A crash, a hang or garbage is an answer like any
 * other: the process is started again, and the run goes on.
 */
#pragma once

#include "harness/subject/subject.h"
#include "harness/subject/verdict.h"

struct trial {
	const struct sample *sample;
	struct presentation how;
	struct checker checker;

	/* The caller may set these. */
	struct input *input;  /* in place of the sample as `how` presents it */
	struct space *space;  /* in place of the sample's */
	uint32_t frame_limit; /* in place of the input's, unless 0 */
	bool skipped;
	bool new_process;   /* an earlier process with this pid has ended */
	bool only_sp;	    /* no other register will be looked at */
	bool survival_only; /* the input is false, so that the answer cannot be held to the truth */

	/* The evidence holds for every subject that is shown as much, and reads the same tables. */
	bool examined;
	size_t stack_limit; /* this and the next are the latest subject's; 0 for none */
	enum medium medium;
	struct evidence evidence;

	/* From the latest run. */
	const struct arch_support *support; /* NULL if the target or the layout is not declared */
	struct judgement judgement;
	struct marks marks;
	uint64_t nanoseconds, timed_frames; /* both 0 unless the adapter said how long it took */
	const char
		*detail; /* interned: why the adapter stopped, where that is the fault; or NULL */
	bool crashed_astray; /* after a wrong frame, or where a wrong rule led it in its own process
			      */
	struct answer *answer; /* NULL unless answers are kept */
};

struct trial_policy {
	/* The rest is not asked once failures have cost this much. A crash costs 1, and a hang 2.
	 */
	unsigned patience;
	bool forgives; /* an answer clears that cost */
	bool keeps_answers;
	bool asks_for_time;
	/*
	 * Finds the frame of each crash, by asking again with lower frame limits. A crash further
	 * in than frame 0 is then cheap, and one in frame 0 of both the first and the middle sample
	 * ends the run.
	 */
	bool locates_crashes;
	step_observer *observe; /* may be NULL; sees the steps of the samples that are examined */
	void *context;
	/* May be NULL. It gets each trial once that is judged, and still in the processor's cache.
	 */
	void (*take)(void *taker, const struct trial *trial);
	void *taker;
};

struct trial trial_of(const struct sample *sample, const struct presentation *how);
void trial_deinit(struct trial *trial);

/* An empty array of struct trial, with room for so many. */
GArray *trials_create(guint expected);

/* Fits it to what an adapter declares. trials_run() does so itself. */
void trial_suit(struct trial *trial, const struct description *description);

/* The trial's input, which may be built in STORAGE.
 * It finds the evidence, if that is new. EXAMINER is as for evidence_init(). */
struct input *trial_present(struct trial *trial, struct input *storage,
			    const struct examiner *examiner);

/* Judges ANSWER as the trial's, which must have been presented. */
void trial_judge(struct trial *trial, const struct answer *answer);

/* Each run begins with no processes. False only if the adapter cannot be started, or says that it
 * is unable. */
bool trials_run(struct subject *subject, struct trial *trials, size_t count,
		const struct trial_policy *policy, struct fc_error *err);

/* One trial, whose answer is kept. */
static inline bool trial_run(struct subject *subject, struct trial *trial, struct fc_error *err)
{
	return trials_run(subject, trial, 1,
			  &(struct trial_policy){.patience = 1, .keeps_answers = true}, err);
}

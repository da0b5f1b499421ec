/* From a judged trial to its faults: the step where each starts, or the fault that it follows from.
 */
#pragma once

#include "harness/known/entries.h"
#include "harness/subject/trial.h"

/* One kind of fault in one frame, in registers that have the same rule. */
struct fault {
	size_t frame; /* NO_FRAME if it is unknown */
	struct regset regs;
	struct regset reads;	   /* the callee's registers that it comes from */
	struct features features;  /* of the step; or the one that a self-evident fault breaks */
	struct features step;	   /* of a self-evident fault's step, if it has one */
	struct features next_step; /* of the step out of a frame that was not reported */
	struct features rule;	   /* those that belong to these registers alone */
	enum verdict verdict;
	int index, cause; /* its own place, and that of the callee's fault behind it or -1 */
	bool is_self_evident;
	bool is_astray;			  /* a crash that stands for a wrong frame */
	bool keeps_value;		  /* each of its registers comes from itself alone */
	const struct requirement *charge; /* from faults_charge(); NULL if it is unexplained */
	bool has_rival_cause;		  /* another failed requirement would explain it too */
	/* The rest is filled in the copies that excuser_split() makes. */
	bool starts_here; /* else it only follows from one of the callee's, and is as new as that */
	bool excused, is_new;
	const struct known_entry *entry; /* that covers it, even if it is not pinned; or NULL */
};

static inline bool fault_is_of_registers(const struct fault *fault)
{
	return fault->verdict == VERDICT_WRONG_REGISTER || fault->verdict == VERDICT_LOST_REGISTER;
}

/*
 * Replaces FAULTS, an array of struct fault, with the trial's, by frame. TEST is the case whose
 * inputs the trial sums up, or NULL if it is one answer that was judged frame by frame.
 */
void faults_find(GArray *faults, const struct trial *trial, const struct setting *test);

/*
 * A fault in a register that is not reported shows only in a frame that is found through it. These
 * are the features of the earlier steps that gave FAULT's such registers.
 */
struct features fault_unseen_features(const struct fault *fault, const struct trial *trial);

/* Of the code whose rules find FRAME. The names last as long as the sample; the function may be
 * NULL. */
const char *step_module(const struct sample *sample, size_t frame, const char **function);

/* For a verdict that says by itself what it breaks; else -1. */
int requirement_broken_by(enum verdict verdict);

/* The features that the layout gives to the step that finds FRAME. */
struct features layout_features(const struct trial *trial, size_t frame);

/* Those of the step as a whole, where its rules for REGS are followed. */
struct features frame_features(const struct step_facts *facts, const struct checker *checker,
			       struct regset regs);

/* Probes put to one unwinder. A probe fails only if it fails again, alone and in a new adapter
 * process. */
#pragma once

#include "harness/scoring/faults.h"
#include "harness/suites/probes/probe.h"

enum attempt_result {
	ATTEMPT_UNDECLARED,
	ATTEMPT_LUCKY, /* the frame is right, but was only guessed, which shows nothing */
	ATTEMPT_PASSED,
	ATTEMPT_FAILED,
};

struct attempt {
	const struct probe *probe;
	enum attempt_result result;
	enum layout layout;
	GArray *trials;	    /* one for each sample, with only the marks that the probe is about */
	GArray *causes;	    /* struct fault: where each of those starts */
	struct regset regs; /* that were judged */
	bool is_irregular;  /* it passed only when it was asked again; `trials` has the faults */
};

/* As far as it shows before the probe's evidence is known. */
bool probe_is_declared(const struct probe *probe, const struct unwinder *unwinder);

struct attempt *attempt_create(const struct probe *probe);
void attempt_destroy(struct attempt *attempt);

/* The registers of the probe that an unwinder with this one's tables, medium and limits owes. */
struct regset probe_owed_regs(const struct probe *probe, const struct trial *trial);

/* Fills in each of ATTEMPTS. False only if the run cannot go on. */
bool attempts_make(struct subject *subject, const GPtrArray *attempts, struct fc_error *err);

/* The one input that shows a finding best, for `explain` and `repro`. */
#pragma once

#include <stdio.h>

#include "harness/malformed/cases.h"

struct question {
	const struct contract_case *test; /* NULL for the undamaged sample */
	const char *mutation;		  /* that a saved recording names; it wins over the case */
	int reg;			  /* or -1 */
};

struct witness {
	const struct contract_case *test;
	struct rig *rig;
	GArray *script;
	struct outcome outcome;
};

/* NULL on an error, or if the case does not apply. */
struct witness *witness_find(const struct unwinder *unwinder, const struct replay_options *options,
			     const struct sample *sample, const struct presentation *how,
			     const struct question *question, struct fc_error *err);
void witness_destroy(struct witness *witness);
DEFINE_AUTO(witness, witness_destroy)

void witness_explain(FILE *out, const struct witness *witness, const char *recording);

/* The same for FINDING's example, or why there is none. The caller frees it. */
char *witness_text(const struct unwinder *unwinder, const struct replay_options *options,
		   const struct recording *recording, const struct sample *sample,
		   const struct finding *finding);

/* Whether a sample's fault repeats, and which earlier samples it needs. Each try has a new adapter
 * process. */
#pragma once

#include "harness/suites/suite.h"

/* One sample, as one unwinder was asked about it, with the samples that may have gone before. */
struct history {
	struct subject *subject;
	struct presentation how;
	GPtrArray *samples; /* struct sample: those of its block */
	const struct sample *sample;
	/* The fault that is looked for: FAULT_KINDS for any, and -1 for any register. */
	enum verdict verdict;
	int reg;
};

/* Fills `samples`. Where SLICE is not NULL, the block has only the samples that it chose. */
bool history_load(struct history *history, const char *path, uint64_t number,
		  const struct slice *slice, struct fc_error *err);
void history_deinit(struct history *history);

/* Adds the samples of "3,7-9" to EARLIER, in that order. */
bool history_parse(const struct history *history, const char *text, GPtrArray *earlier,
		   struct fc_error *err);

/* The reverse. The caller frees it. */
char *history_text(const GPtrArray *earlier);

/* Asks for EARLIER and then the sample, whose trial is the last of those returned. NULL on an
 * error. */
GArray *history_ask(const struct history *history, const GPtrArray *earlier, struct fc_error *err);

bool history_shows(const struct history *history, const struct trial *trial);

/* For REPEAT_AFTER_OTHERS, EARLIER gets the shortest history that was found. */
bool history_find(const struct history *history, enum repeat *repeat, GPtrArray *earlier,
		  struct fc_error *err);

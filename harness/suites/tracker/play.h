/* Tells one story to one unwinder, with one recorded sample, and judges what comes back. */
#pragma once

#include "harness/suites/suite.h"
#include "harness/suites/tracker/files.h"

/* What the stories of one sample and one unwinder share. It points into itself. */
struct playback {
	struct subject *subject;
	struct input input;
	struct trial plain; /* the sample outside any story; its faults are the replay suite's */
	struct story_files *files; /* NULL if no story can be judged */
};

struct ending {
	struct judgement judgement; /* of the first fault, which ends the story */
	guint step;		    /* where that was */
	uint64_t inputs;	    /* answers and counts that were judged */
	char *detail;
	struct answer *answer; /* if frames are at fault */
};

/* NULL only if the run cannot go on. */
struct playback *playback_create(struct subject *subject, const struct recording *recording,
				 const struct sample *sample, struct fc_error *err);
void playback_destroy(struct playback *playback);
DEFINE_AUTO(playback, playback_destroy)

/* In a new adapter process. False only if the run cannot go on; ENDING is filled in any case. */
bool playback_play(struct playback *playback, const GArray *story, struct ending *ending,
		   struct fc_error *err);
void ending_deinit(struct ending *ending);

/* Both of the above, for one question. NULL on an error, or if its case does not apply. */
struct playback *playback_answer(const struct question *question, const GArray *story,
				 struct ending *ending, struct fc_error *err);

/* The request of a step that samples. It points into STORAGE and the playback. */
struct sample_message playback_sample(const struct playback *playback,
				      const struct story_step *step,
				      uint64_t storage[MAX_INPUT_REGS]);

/* A page that the sample's process leaves free, for the file that is not ELF. */
uint64_t playback_free_page(const struct playback *playback);

enum {
	FREE_PAGE_BYTES = 4096
};

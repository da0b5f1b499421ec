/* What a recording says of itself, and the amendments that apply to its samples. */
#pragma once

#include "harness/format/container.h"
#include "harness/format/sample.h"

struct summary {
	const struct arch *arch;
	uint64_t signature_mask;
	uint64_t sample_count, instruction_count;
	GPtrArray *properties; /* key, value, key, value ... in the file's order */

	/* The file's register numbers: a later release may have added rows to the table. */
	int reg_index[MAX_REGS];
	size_t reg_count;
	GHashTable *amended_samples; /* thread to a GArray of disjoint, rising ranges */
	GHashTable *amended_frames;  /* frame id to the violated registers */
	GHashTable *conjectures;     /* a conjecture's number to its enum conjecture_outcome */
	uint32_t process;	     /* whose amendments are being read */
};

/* After either outcome the caller calls summary_deinit(). */
bool summary_init(struct summary *summary, struct cursor records, struct fc_error *err);
void summary_deinit(struct summary *summary);

/* Fails if it claims more samples than the body of IN has room for. Work is planned by that. */
bool summary_check_totals(const struct summary *summary, const struct container_in *in,
			  struct fc_error *err);

/* NULL if it is not there. */
const char *summary_property(const struct summary *summary, const char *key);

/* For a KEY that may repeat: its next value from *AT on, which is 0 at first; or NULL. */
const char *summary_next_property(const struct summary *summary, const char *key, guint *at);

/* Each process numbers its own threads, samples, frames and conjectures. */
enum truth summary_truth(const struct summary *summary, uint32_t process, uint32_t tid,
			 uint64_t sample, enum truth recorded);
/* NULL if that frame has no amendment. */
const struct regset *summary_violated(const struct summary *summary, uint32_t process,
				      uint64_t frame_id);
enum conjecture_outcome summary_conjecture(const struct summary *summary, uint32_t process,
					   uint64_t conjecture);

/*
 * The next entry of a register list as an index of the table; -1 at the
 * list's end or on failure.
 */
int summary_read_reg(const struct summary *summary, struct cursor *c);
struct regset summary_read_regset(const struct summary *summary, struct cursor *c);

/* For a record of a TYPE that the reader has no use for: an error unless it is optional. */
bool record_may_be_skipped(uint64_t type, struct fc_error *err);
bool record_malformed(uint64_t type, struct fc_error *err);

/* An error if COUNT of WHAT are more than a reader accepts. */
bool record_within(uint64_t count, int limit, const char *what, struct fc_error *err);

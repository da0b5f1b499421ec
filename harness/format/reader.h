/* Reads a recording as a stream of samples, amendments applied. Errors begin with its path. */
#pragma once

#include "harness/format/encoder.h"
#include "harness/format/summary.h"

struct reader *reader_open(const char *path, struct fc_error *err);
void reader_close(struct reader *reader);
DEFINE_AUTO(reader, reader_close)

const struct summary *reader_summary(const struct reader *reader);

/* Before the first sample: modules are to need module_wake(), and so any number can be held. */
void reader_rest_modules(struct reader *reader);

/* *SAMPLE is the caller's, and may outlive the reader. It is NULL after the last. */
bool reader_next(struct reader *reader, struct sample **sample, struct fc_error *err);

/* Reads on to sample NUMBER; it is an error if there is none. */
struct sample *reader_seek(struct reader *reader, uint64_t number, struct fc_error *err);

/* The thread's name as of the latest sample, or NULL. */
const char *reader_thread_name(const struct reader *reader, uint32_t tid);

struct placed_violation {
	struct violation violation;
	struct space *space;
	uint64_t next_sample;
};

/* Those read so far: an array of struct placed_violation that the reader owns. */
GArray *reader_violations(const struct reader *reader);

/* The struct second_half that the latest reader_next() passed, each for its thread's next sample.
 */
const GArray *reader_second_halves(const struct reader *reader);

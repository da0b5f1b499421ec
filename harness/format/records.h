/* The constants of the recording format, which docs/recording.md specifies. Never renumber them. */
#pragma once

#include "harness/base/buffer.h"

#define FCR_MAGIC \
	"\x89"    \
	"FCR\r\n\x1a\n"
#define FCR_END_MAGIC "FCR-END\n"

enum {
	FCR_VERSION = 2,
	/* A file that uses nothing of a later version says this one, so that more can read it. */
	FCR_FIRST_VERSION = 1,
	FCR_MAGIC_SIZE = 8,
	FCR_HEADER_SIZE = FCR_MAGIC_SIZE + 4,
	FCR_TRAILER_SIZE = 8 + FCR_MAGIC_SIZE,
	FCR_MAX_SEGMENTS = 4,
	FCR_HASH_SIZE = 32,
};

/* A fuzzer that may ask for a gigabyte spends its time on little else. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define FCR_LIMIT(real, fuzzing) (fuzzing)
#else
#define FCR_LIMIT(real, fuzzing) (real)
#endif

/* What a reader accepts, so that a small file cannot claim all memory. These may only rise. */
enum {
	FCR_MAX_CHUNK = FCR_LIMIT(1 << 30, 1 << 20),
	FCR_MAX_SEGMENT = FCR_LIMIT(1 << 28, 1 << 18),
	FCR_MAX_MODULE_BYTES = FCR_LIMIT(INT32_MAX, 1 << 20),
	FCR_MAX_CODE = 1 << 16,
	FCR_MAX_BLOBS = FCR_LIMIT(1 << 14, 16),
	FCR_MAX_MAPPINGS = FCR_LIMIT(1 << 14, 64),
	FCR_MAX_PROCESSES = FCR_LIMIT(1 << 10, 8), /* at one time */
	/* At one time, over all threads. */
	FCR_MAX_THREADS = FCR_LIMIT(1 << 16, 64),
	FCR_MAX_FRAMES = FCR_LIMIT(1 << 20, 1 << 12),
	FCR_MAX_STACK_BYTES = FCR_LIMIT(1 << 30, 1 << 20),
};

enum record_type {
	/* The body. */
	RECORD_BLOB = 1,
	RECORD_BLOB_DATA = 2,
	RECORD_MAP = 3,
	RECORD_UNMAP = 4,
	RECORD_THREAD_NAME = 5,
	RECORD_THREAD_END = 6,
	RECORD_SAMPLE = 7,
	RECORD_VIOLATION = 8,
	RECORD_PROCESS = 9, /* in the summary too */
	RECORD_FORK = 10,
	RECORD_PROCESS_END = 11,
	/* The summary, which is written last and read first. */
	RECORD_TARGET = 32,
	RECORD_PROPERTY = 33,
	RECORD_AMEND_SAMPLES = 34,
	RECORD_AMEND_FRAME = 35,
	RECORD_TOTALS = 36,
	RECORD_SETTLE_CONJECTURE = 37,
	/* A reader skips types from here on that it does not know. */
	RECORD_OPTIONAL = 64,
	RECORD_PASSED_VIOLATION = 65,
	RECORD_SECOND_HALF = 70,
	RECORD_CODE = 72,
	/* Only from the recorder to the writer: the file needs FCR_VERSION. */
	RECORD_NEEDS_VERSION = 126,
	/* Only from the recorder to the writer, which turns it into blobs and a RECORD_MAP. */
	RECORD_MAP_FILE = 127,
};

enum frame_flag {
	FRAME_INTERRUPTED = 1,
	FRAME_CONJECTURED = 2, /* a conjecture's number follows */
	/* Only in earlier releases: that conjecture, unless it is settled, counts as refuted. */
	FRAME_UNLIKELY = 4,
};

/* What became of a frame that the recorder was not sure of. */
enum conjecture_outcome {
	CONJECTURE_OPEN, /* nothing is known of it, or of the frames outside it */
	CONJECTURE_CONFIRMED,
	CONJECTURE_REFUTED, /* there was no such frame, and the others stand */
};

static inline void record_put(struct buffer *out, enum record_type type, const void *payload,
			      size_t size)
{
	buffer_put_uleb(out, type);
	buffer_put_uleb(out, size);
	buffer_put(out, payload, size);
}

/* The next record's payload. C fails if it holds no whole record. */
static inline struct cursor record_take(struct cursor *c, uint64_t *type)
{
	*type = cursor_uleb(c);
	return cursor_take(c, cursor_uleb(c));
}

/*
 * The bytes of a file, in memory of our own, so that nothing that later happens to the file can
 * raise a signal. A small file is read whole. A large one is read as it is needed, by a system
 * call, from any of its origins that still looks as it did.
 */
#pragma once

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>

#include "harness/unwind/framecheck.h"

/* A mapping of one inode that has the contents. It holds no descriptor, and is never touched. */
struct origin {
	struct origin *next, *previous; /* for insque() */
	const uint8_t *mapped;		/* NULL if there is none */
	size_t size;
};

/* The ends of an ELF file, which hold its headers and its build id. */
struct fingerprint {
	uint8_t head[1024], tail[256];
};

struct partial_contents {
	pthread_mutex_t lock;
	struct origin origins; /* the head of a list */
	struct fingerprint fingerprint;
	atomic_bool fetched[]; /* for each block */
};

struct contents {
	uint8_t *bytes;
	size_t size;
	struct partial_contents *partial; /* NULL if all the bytes are there */
};

/* After either outcome, the caller calls contents_deinit(), and origin_deinit() before that. */
enum fc_status contents_init_copy(struct contents *contents, const void *bytes, size_t size);
enum fc_status contents_init_file(struct contents *contents, struct origin *origin, int fd,
				  uint64_t size);
void contents_deinit(struct contents *contents);

/* Moves ORIGIN between contents that compare equal. */
void origin_move(struct origin *origin, struct contents *from, struct contents *to);
void origin_deinit(struct origin *origin, struct contents *contents);

/* An order. Large files are compared by size and fingerprint alone. */
int contents_compare(const struct contents *a, const struct contents *b);

/* The image_fetcher of partial contents. */
bool contents_fetch(void *context, uint64_t offset, size_t size);

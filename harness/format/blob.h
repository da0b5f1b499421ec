/*
 * The contents of module files, named by their SHA-256. A blob is inside its recording, or shared
 * with the recording's neighbours as modules/HASH.zst in the same folder.
 */
#pragma once

#include <glib.h>

#include "harness/base/error.h"
#include "harness/format/records.h"

enum blob_place {
	BLOB_INSIDE,
	BLOB_SHARED,
};

void blob_hash(const void *bytes, size_t size, uint8_t hash[FCR_HASH_SIZE]);

/* Stores a blob beside the recording at RECORDING_PATH. */
bool blob_share(const char *recording_path, const uint8_t *hash, const void *bytes, size_t size,
		struct fc_error *err);

/* A blob being read, into an anonymous file that adapters can open and nothing has to remove. */
struct blob {
	int fd;		   /* -1 once it has been taken */
	GMappedFile *file; /* the contents from then on */
	uint64_t missing;  /* bytes still to come */
};

struct blob *blob_create(uint64_t size, struct fc_error *err);
void blob_destroy(struct blob *blob);

/* For bytes from the recording itself, whose chunks have checksums of their own. */
bool blob_append(struct blob *blob, const void *bytes, size_t size, struct fc_error *err);

/* Verifies HASH. */
bool blob_load_shared(struct blob *blob, const char *recording_path, const uint8_t *hash,
		      struct fc_error *err);

/* A descriptor of a whole blob, which the caller closes; or -1. The blob keeps none. */
int blob_take_descriptor(struct blob *blob, struct fc_error *err);

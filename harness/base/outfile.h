/* A file that appears under its name whole or not at all; what was there stays until then. */
#pragma once

#include <stddef.h>

#include "harness/base/error.h"

struct outfile {
	char *path;
	char *partial_path; /* NULL for a device, a pipe or a file without a name: no rename */
	int fd;
	int lock; /* on the partial file, to tell it from one that a killed run left */
};

/* After either outcome the caller calls outfile_close(). */
bool outfile_open(struct outfile *file, const char *path, struct fc_error *err);
bool outfile_write(struct outfile *file, const void *bytes, size_t size, struct fc_error *err);
bool outfile_commit(struct outfile *file, struct fc_error *err);

/* Discards what was not committed. */
void outfile_close(struct outfile *file);

/* All of the above, for contents that are at hand. */
bool outfile_save(const char *path, const void *bytes, size_t size, struct fc_error *err);

/* The outer layer of a recording: header, checksummed zstd chunks and trailer. */
#pragma once

#include <zstd.h>

#include "harness/base/outfile.h"
#include "harness/format/records.h"

struct container_out {
	struct outfile file;
	ZSTD_CCtx *zstd;
	uint64_t offset;
	struct buffer packed;
	bool needs_latest_version; /* may be set until container_out_finish() */
};

/* After either outcome the caller calls container_out_close(). */
bool container_out_open(struct container_out *out, const char *path, struct fc_error *err);
void container_out_close(struct container_out *out);

/* Writes RECORDS as one chunk, unless there are none, and empties the buffer. */
bool container_out_chunk(struct container_out *out, struct buffer *records, struct fc_error *err);

/* Writes the summary chunk and the trailer, and gives the file its name. */
bool container_out_finish(struct container_out *out, struct buffer *summary, struct fc_error *err);

struct container_in {
	int fd;
	ZSTD_DCtx *zstd;
	uint64_t offset, summary_offset, trailer_offset;
	struct buffer packed, records;
};

/* Reads the summary into `records`. After either outcome the caller calls container_in_close(). */
bool container_in_open(struct container_in *in, const char *path, struct fc_error *err);
void container_in_close(struct container_in *in);

static inline bool container_in_at_end(const struct container_in *in)
{
	return in->offset >= in->summary_offset;
}

/* Reads the next chunk of the body into `records`, verified. */
bool container_in_chunk(struct container_in *in, struct fc_error *err);

/* Whether the body has room for COUNT records of SIZE bytes. It unpacks nothing. */
bool container_in_may_hold(const struct container_in *in, uint64_t count, unsigned size);

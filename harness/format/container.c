#include "harness/format/container.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/base/io.h"

static bool write_packed(struct container_out *out, struct fc_error *err)
{
	size_t size = out->packed.size;

	out->packed.size = 0;
	out->offset += size;
	return outfile_write(&out->file, out->packed.bytes, size, err);
}

bool container_out_open(struct container_out *out, const char *path, struct fc_error *err)
{
	*out = (struct container_out){.zstd = ZSTD_createCCtx()};
	if (!out->zstd)
		return error_set(err, "out of memory");
	ZSTD_CCtx_setParameter(out->zstd, ZSTD_c_checksumFlag, 1);
	if (!outfile_open(&out->file, path, err))
		return false;
	buffer_put(&out->packed, FCR_MAGIC, FCR_MAGIC_SIZE);
	/* What has gone into a pipe cannot be corrected at the end. */
	buffer_put_uint(&out->packed, 4, out->file.partial_path ? FCR_FIRST_VERSION : FCR_VERSION);
	return write_packed(out, err);
}

void container_out_close(struct container_out *out)
{
	outfile_close(&out->file);
	ZSTD_freeCCtx(out->zstd);
	buffer_deinit(&out->packed);
}

bool container_out_chunk(struct container_out *out, struct buffer *records, struct fc_error *err)
{
	if (!records->size)
		return true;
	if (records->size > FCR_MAX_CHUNK)
		return error_set(
			err,
			"a chunk of %zu bytes exceeds the format's limit; record fewer samples",
			records->size);
	size_t bound = ZSTD_compressBound(records->size);
	uint8_t *chunk = buffer_extend(&out->packed, 4 + bound);
	size_t size = ZSTD_compress2(out->zstd, chunk + 4, bound, records->bytes, records->size);

	if (ZSTD_isError(size))
		return error_set(err, "cannot compress: %s", ZSTD_getErrorName(size));
	store_uint(chunk, 4, false, size);
	out->packed.size = 4 + size;
	records->size = 0;
	return write_packed(out, err);
}

static bool correct_version(struct container_out *out, struct fc_error *err)
{
	if (!out->needs_latest_version || !out->file.partial_path)
		return true;
	if (lseek(out->file.fd, FCR_MAGIC_SIZE, SEEK_SET) < 0)
		return error_set(err, "cannot seek in %s: %s; write to another file system",
				 out->file.path, strerror(errno));
	buffer_put_uint(&out->packed, 4, FCR_VERSION);
	return write_packed(out, err);
}

bool container_out_finish(struct container_out *out, struct buffer *summary, struct fc_error *err)
{
	uint64_t summary_offset = out->offset;

	if (!container_out_chunk(out, summary, err))
		return false;
	buffer_put_uint(&out->packed, 8, summary_offset);
	buffer_put(&out->packed, FCR_END_MAGIC, FCR_MAGIC_SIZE);
	return write_packed(out, err) && correct_version(out, err) &&
	       outfile_commit(&out->file, err);
}

static bool read_at(int fd, uint64_t offset, void *bytes, size_t size)
{
	return lseek(fd, (off_t)offset, SEEK_SET) >= 0 && io_read_all(fd, bytes, size);
}

static bool damaged(uint64_t offset, const char *cause, struct fc_error *err)
{
	return error_set(err, "damaged at byte %" PRIu64 " (%s); copy or record it again", offset,
			 cause);
}

/* The chunk at *OFFSET, which must end by LIMIT. */
static bool read_chunk(struct container_in *in, uint64_t *offset, uint64_t limit,
		       struct fc_error *err)
{
	uint8_t length[4];

	if (limit - *offset < 4 || !read_at(in->fd, *offset, length, 4))
		return damaged(*offset, "no chunk", err);
	size_t packed_size = load_uint(length, 4, false);

	in->packed.size = in->records.size = 0;
	if (packed_size > limit - *offset - 4 ||
	    !io_read_all(in->fd, buffer_extend(&in->packed, packed_size), packed_size))
		return damaged(*offset, "the chunk overruns its place", err);
	unsigned long long size = ZSTD_getFrameContentSize(in->packed.bytes, packed_size);

	if (size > FCR_MAX_CHUNK)
		return damaged(*offset, "the chunk's size is implausible", err);
	size_t result = ZSTD_decompressDCtx(in->zstd, buffer_extend(&in->records, size), size,
					    in->packed.bytes, packed_size);

	if (result != size)
		return damaged(*offset, ZSTD_getErrorName(result), err);
	*offset += 4 + packed_size;
	return true;
}

bool container_in_open(struct container_in *in, const char *path, struct fc_error *err)
{
	uint8_t header[FCR_HEADER_SIZE], trailer[FCR_TRAILER_SIZE];
	struct stat status;

	*in = (struct container_in){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
				    .offset = FCR_HEADER_SIZE};
	if (in->fd < 0 || fstat(in->fd, &status) != 0)
		return error_set(err, "%s; name a recording made by 'framecheck record'",
				 strerror(errno));
	if (!S_ISREG(status.st_mode) || !read_at(in->fd, 0, header, sizeof(header)) ||
	    memcmp(header, FCR_MAGIC, FCR_MAGIC_SIZE) != 0)
		return error_set(err, "not a recording; make one with 'framecheck record'");
	uint64_t version = load_uint(header + FCR_MAGIC_SIZE, 4, false);

	if (version == 0 || version > FCR_VERSION)
		return error_set(err,
				 "format version %" PRIu64
				 ", but this framecheck reads up to %d; upgrade it",
				 version, FCR_VERSION);
	in->trailer_offset = (uint64_t)status.st_size - FCR_TRAILER_SIZE;
	if (status.st_size < FCR_HEADER_SIZE + FCR_TRAILER_SIZE ||
	    !read_at(in->fd, in->trailer_offset, trailer, sizeof(trailer)) ||
	    memcmp(trailer + 8, FCR_END_MAGIC, FCR_MAGIC_SIZE) != 0)
		return error_set(err, "the recording is cut short; copy or record it again");
	uint64_t offset = in->summary_offset = load_uint(trailer, 8, false);

	if (offset < FCR_HEADER_SIZE || offset > in->trailer_offset)
		return damaged(in->trailer_offset, "the summary's offset is wrong", err);
	in->zstd = ZSTD_createDCtx();
	return in->zstd ? read_chunk(in, &offset, in->trailer_offset, err)
			: error_set(err, "out of memory");
}

void container_in_close(struct container_in *in)
{
	io_close(&in->fd);
	ZSTD_freeDCtx(in->zstd);
	buffer_deinit(&in->packed);
	buffer_deinit(&in->records);
}

bool container_in_chunk(struct container_in *in, struct fc_error *err)
{
	return read_chunk(in, &in->offset, in->summary_offset, err);
}

bool container_in_may_hold(const struct container_in *in, uint64_t count, unsigned size)
{
	enum {
		MOST_RATIO = 1 << 15, /* zstd's blocks give at most 128 KiB for 4 bytes */
		MOST_FRAME_HEADER = 18,
	};
	uint64_t room = 0;

	for (uint64_t at = FCR_HEADER_SIZE; at < in->summary_offset && room / size < count;) {
		uint8_t head[4 + MOST_FRAME_HEADER];

		/* Damage is left to container_in_chunk(), which can say more about it. */
		if (!read_at(in->fd, at, head, sizeof(head)))
			return true;
		const uint64_t packed = load_uint(head, 4, false);
		const uint64_t claimed = ZSTD_getFrameContentSize(head + 4, MOST_FRAME_HEADER);

		room += MIN(claimed, MIN(packed, in->summary_offset - at) * MOST_RATIO);
		at += 4 + packed;
	}
	return room / size >= count;
}

#include "harness/suites/malformed/packing.h"

#include <bzlib.h>
#include <glib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

enum {
	/* For zlib's deflateInit2(). */
	WINDOW_BITS = 15,
	AS_GZIP = 16,
	MEMORY_LEVEL = 8,
};

/* libdw miscounts a packed symbol table, which shows only if that has not become smaller. */
static bool deflate_with(int window_bits, uint8_t *to, size_t *size, const struct buffer *from)
{
	z_stream z = {.next_in = from->bytes,
		      .avail_in = (uInt)from->size,
		      .next_out = to,
		      .avail_out = (uInt)*size};
	const bool is_done = deflateInit2(&z, Z_NO_COMPRESSION, Z_DEFLATED, window_bits,
					  MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK &&
			     deflate(&z, Z_FINISH) == Z_STREAM_END;

	*size = z.total_out;
	return deflateEnd(&z) == Z_OK && is_done;
}

/* There are *SIZE bytes at TO. That becomes the number that were written. */
static bool pack(enum packing packing, uint8_t *to, size_t *size, const struct buffer *from)
{
	const size_t room = *size;
	unsigned written = (unsigned)room;
	int status;

	switch (packing) {
	case PACKING_ZLIB:
		return deflate_with(WINDOW_BITS, to, size, from);
	case PACKING_GZIP:
		return deflate_with(WINDOW_BITS + AS_GZIP, to, size, from);
	case PACKING_BZIP2:
		status = BZ2_bzBuffToBuffCompress((char *)to, &written, (char *)from->bytes,
						  (unsigned)from->size, 1, 0, 0);
		*size = written;
		return status == BZ_OK;
	case PACKING_XZ:
		*size = 0;
		return lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, NULL, from->bytes, from->size,
					       to, size, room) == LZMA_OK;
	case PACKING_ZSTD:
		*size = ZSTD_compress(to, room, from->bytes, from->size, 1);
		return !ZSTD_isError(*size);
	default:
		*size = from->size;
		memcpy(to, from->bytes, from->size);
		return true;
	}
}

void packing_put(struct buffer *out, enum packing packing, const struct buffer *contents)
{
	/* More than any of these formats adds to bytes that it cannot compress. */
	size_t size = 2 * contents->size + 1024;
	g_autofree uint8_t *packed = g_malloc(size);

	if (!pack(packing, packed, &size, contents))
		g_error("out of memory while compressing a file");
	buffer_put(out, packed, size);
}

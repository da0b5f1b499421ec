#include "harness/suites/malformed/packing.h"

#include <glib.h>

#include "harness/modules/debugfile.h"
#include "harness/modules/fields.h"

/* One last block of RFC 1951. */
static void put_stored(struct buffer *out, const struct buffer *contents)
{
	buffer_put_uint(out, 1, 1);
	buffer_put_uint(out, 2, contents->size);
	buffer_put_uint(out, 2, ~contents->size);
	buffer_put(out, contents->bytes, contents->size);
}

/* RFC 1950. */
static void put_zlib(struct buffer *out, const struct buffer *contents)
{
	uint32_t low = 1, high = 0;

	buffer_put(out, "\x78\x01", 2);
	put_stored(out, contents);
	for (size_t i = 0; i < contents->size; i++) {
		low = (low + contents->bytes[i]) % 65521;
		high = (high + low) % 65521;
	}
	put_big_endian(out, 4, high << 16 | low);
}

/* RFC 1952. */
static void put_gzip(struct buffer *out, const struct buffer *contents)
{
	buffer_put(out, "\x1f\x8b\x08\0\0\0\0\0\0\x03", 10);
	put_stored(out, contents);
	buffer_put_uint(out, 4, crc32_of(contents->bytes, contents->size));
	buffer_put_uint(out, 4, contents->size);
}

static void put_checked(struct buffer *out, const void *bytes, size_t size)
{
	buffer_put(out, bytes, size);
	buffer_put_uint(out, 4, crc32_of(bytes, size));
}

/* One block without a check, which is one stored chunk of LZMA2. */
static void put_xz(struct buffer *out, const struct buffer *contents)
{
	AUTO_FIELDS index = {0}, footer = {0};

	buffer_put(out, "\xfd\x37zXZ", 6);
	put_checked(out, "\0", 2);
	const size_t block_at = out->size;

	put_checked(out, "\x02\0\x21\x01\0\0\0", 8);
	buffer_put_uint(out, 1, 1);
	put_big_endian(out, 2, contents->size - 1);
	buffer_put(out, contents->bytes, contents->size);
	buffer_put_uint(out, 1, 0);

	buffer_put(&index.buffer, "\0\x01", 2);
	buffer_put_uleb(&index.buffer, out->size - block_at);
	buffer_put_uleb(&index.buffer, contents->size);
	buffer_put_uint(out, -out->size % 4, 0);
	fields_align(&index, 4);
	put_checked(out, index.buffer.bytes, index.buffer.size);

	buffer_put_uint(&footer.buffer, 4, index.buffer.size / 4);
	buffer_put_uint(&footer.buffer, 2, 0);
	buffer_put_uint(out, 4, crc32_of(footer.buffer.bytes, footer.buffer.size));
	buffer_put(out, footer.buffer.bytes, footer.buffer.size);
	buffer_put(out, "YZ", 2);
}

/* How often the byte at OFFSET comes in a row, up to MOST times. */
static size_t run_at(const struct buffer *b, size_t offset, size_t most)
{
	size_t length = 1;

	while (length < most && offset + length < b->size &&
	       b->bytes[offset + length] == b->bytes[offset])
		length++;
	return length;
}

/* RFC 8878: a window of 128 KiB, a block for each run of one byte, and an empty last block. */
static void put_zstd(struct buffer *out, const struct buffer *contents)
{
	enum {
		LAST = 1,
		RUN = 2
	};

	buffer_put(out, "\x28\xb5\x2f\xfd\0\x38", 6);
	for (size_t i = 0, length; i < contents->size; i += length) {
		length = run_at(contents, i, SIZE_MAX);
		buffer_put_uint(out, 3, length << 3 | RUN);
		buffer_put_uint(out, 1, contents->bytes[i]);
	}
	buffer_put_uint(out, 3, LAST);
}

struct bits {
	struct buffer *out;
	unsigned count;
};

/* The highest first. */
static void put_bits(struct bits *b, unsigned count, uint64_t value)
{
	for (; count-- > 0; b->count++) {
		if (b->count % 8 == 0)
			buffer_put_uint(b->out, 1, 0);
		b->out->bytes[b->out->size - 1] |= (value >> count & 1) << (7 - b->count % 8);
	}
}

static uint32_t bzip2_check(const struct buffer *contents)
{
	uint32_t crc = UINT32_MAX;

	for (size_t i = 0; i < contents->size; i++) {
		crc ^= (uint32_t)contents->bytes[i] << 24;
		for (int bit = 0; bit < 8; bit++)
			crc = crc << 1 ^ (crc >> 31 ? 0x04c11db7 : 0);
	}
	return ~crc;
}

/* TWICE has a block and then its copy, so that each rotation is a plain range. */
static int compare_rotations(const void *left, const void *right, void *twice)
{
	const struct buffer *b = twice;

	return memcmp(b->bytes + *(const guint *)left, b->bytes + *(const guint *)right,
		      b->size / 2);
}

enum {
	BZIP2_SYMBOLS = 258, /* two digits for runs of rank 0, the other 255 ranks, and the end */
	BZIP2_CODE_BITS = 9,
	BZIP2_GROUP = 50,
};

/* The last column of the sorted rotations, moved to front. Returns the block's own row. */
static guint bzip2_symbols(struct buffer *twice, GArray *symbols)
{
	const guint size = (guint)twice->size / 2;
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(guint));
	guint own = 0, zeros = 0;
	uint8_t ranks[256];

	for (guint i = 0; i < size; i++)
		g_array_append_val(rows, i);
	g_array_sort_with_data(rows, compare_rotations, twice);
	for (size_t i = 0; i < sizeof(ranks); i++)
		ranks[i] = (uint8_t)i;
	for (guint i = 0; i <= size; i++) {
		guint symbol = BZIP2_SYMBOLS - 1;

		if (i < size) {
			const guint start = g_array_index(rows, guint, i);
			const uint8_t byte = twice->bytes[start + size - 1];
			const guint rank = (guint)((uint8_t *)memchr(ranks, byte, 256) - ranks);

			memmove(ranks + 1, ranks, rank);
			ranks[0] = byte;
			own = start ? own : i;
			zeros += !rank;
			if (!rank)
				continue;
			symbol = rank + 1;
		}
		for (; zeros; zeros = (zeros - 1) / 2)
			g_array_append_vals(symbols, &(guint){(zeros - 1) % 2}, 1);
		g_array_append_val(symbols, symbol);
	}
	return own;
}

/* One block, in which every byte is said to occur and each symbol's code is its own number. */
static void put_bzip2(struct buffer *out, const struct buffer *contents)
{
	g_autoptr(GArray) symbols = g_array_new(FALSE, FALSE, sizeof(guint));
	AUTO_FIELDS twice = {0};
	struct bits b = {out};

	for (int copy = 0; copy < 2; copy++) {
		for (size_t i = 0, length; i < contents->size; i += length) {
			length = run_at(contents, i, 255);
			buffer_put(&twice.buffer, contents->bytes + i, MIN(length, 4));
			buffer_put_uint(&twice.buffer, length >= 4, length - 4);
		}
	}
	const guint own_row = bzip2_symbols(&twice.buffer, symbols);
	const guint groups = (symbols->len + BZIP2_GROUP - 1) / BZIP2_GROUP;

	buffer_put(out, "BZh11AY&SY", 10);
	put_bits(&b, 32, bzip2_check(contents));
	put_bits(&b, 1 + 24, own_row);
	for (int map = 0; map < 1 + 16; map++)
		put_bits(&b, 16, UINT16_MAX);
	put_bits(&b, 3, 2); /* the least number of tables; each group takes the first */
	put_bits(&b, 15, groups);
	for (guint i = 0; i < groups; i++)
		put_bits(&b, 1, 0);
	for (int table = 0; table < 2; table++) {
		put_bits(&b, 5, BZIP2_CODE_BITS);
		for (int i = 0; i < BZIP2_SYMBOLS; i++)
			put_bits(&b, 1, 0);
	}
	for (guint i = 0; i < symbols->len; i++)
		put_bits(&b, BZIP2_CODE_BITS, g_array_index(symbols, guint, i));
	put_bits(&b, 48, 0x177245385090);
	put_bits(&b, 32, bzip2_check(contents));
}

static void put_plain(struct buffer *out, const struct buffer *contents)
{
	buffer_put(out, contents->bytes, contents->size);
}

void packing_put(struct buffer *out, enum packing packing, const struct buffer *contents)
{
	static void (*const writers[])(struct buffer *, const struct buffer *) = {
		[PACKING_NONE] = put_plain,  [PACKING_ZLIB] = put_zlib, [PACKING_GZIP] = put_gzip,
		[PACKING_BZIP2] = put_bzip2, [PACKING_XZ] = put_xz,	[PACKING_ZSTD] = put_zstd};

	writers[packing](out, contents);
}

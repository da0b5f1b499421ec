/*
 * Compressed streams that every decoder takes, made without the libraries that a host may lack.
 * They are meant for a few kilobytes, and hardly compress.
 */
#pragma once

#include "harness/base/buffer.h"

enum packing {
	PACKING_NONE,
	PACKING_ZLIB,
	PACKING_GZIP,
	PACKING_BZIP2,
	PACKING_XZ,
	PACKING_ZSTD,
	PACKINGS,
};

/* Appends CONTENTS, which must have 1 to 65,535 bytes, to an OUT of whole four-byte words. */
void packing_put(struct buffer *out, enum packing packing, const struct buffer *contents);

static inline void put_big_endian(struct buffer *b, size_t size, uint64_t value)
{
	store_uint(buffer_extend(b, size), size, true, value);
}

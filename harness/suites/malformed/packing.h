/* Compressed streams, in each format that libelf or libdw may be built to read. */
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

/* Appends CONTENTS, which must not be empty. */
void packing_put(struct buffer *out, enum packing packing, const struct buffer *contents);

/* An ELF file at an offset inside another file, as Android maps libraries from their archive. */
#pragma once

#include "harness/unwind/framecheck.h"

struct inner_file {
	uint64_t base; /* in the outer file */
	void *bytes;   /* a copy */
	size_t size;
};

/* The nearest that begins on a page at or below OFFSET of PATH, but not at its start. */
enum fc_status inner_file_open(struct inner_file *inner, const char *path, uint64_t offset);
void inner_file_close(struct inner_file *inner);

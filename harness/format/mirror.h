/* The last recorded contents of a stack, which the encoder and the reader both keep in step. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct mirror {
	uint64_t top;
	uint8_t *bytes; /* the `capacity` bytes that end at `top` */
	size_t capacity;
};

void mirror_deinit(struct mirror *mirror);

/* The SIZE bytes that end at TOP. Bytes never recorded are zero, as are all when TOP changes. */
uint8_t *mirror_window(struct mirror *mirror, uint64_t top, size_t size);

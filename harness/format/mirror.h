/* The last recorded contents of a stack, which the encoder and the reader both keep in step. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct mirror {
	uint64_t top;
	uint8_t *bytes; /* the `capacity` bytes that end at `top` */
	size_t capacity;
};

/* The capacity that a mirror takes when it has to grow to SIZE. */
static inline size_t mirror_room_for(size_t size)
{
	return size + size / 2 + 1024;
}

void mirror_deinit(struct mirror *mirror);

/* The SIZE bytes that end at TOP. Bytes never recorded are zero, as are all when TOP changes. */
uint8_t *mirror_window(struct mirror *mirror, uint64_t top, size_t size);

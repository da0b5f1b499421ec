#include "harness/base/buffer.h"

#include <stdio.h>
#include <stdlib.h>

void buffer_deinit(struct buffer *b)
{
	free(b->bytes);
	*b = (struct buffer){0};
}

void buffer_reserve(struct buffer *b, size_t extra)
{
	if (b->bytes && b->capacity - b->size >= extra)
		return;
	size_t capacity = 2 * b->size + extra + 256;
	uint8_t *bytes = capacity > extra ? realloc(b->bytes, capacity) : NULL;

	if (!bytes) {
		fputs("framecheck: out of memory\n", stderr);
		abort();
	}
	b->bytes = bytes;
	b->capacity = capacity;
}

void buffer_put_sleb(struct buffer *b, int64_t value)
{
	for (; value < -64 || value >= 64; value >>= 7)
		buffer_put_uint(b, 1, (uint64_t)value | 0x80);
	buffer_put_uint(b, 1, (uint64_t)value & 0x7f);
}

void buffer_put_string(struct buffer *b, const char *text)
{
	if (!text)
		text = "";
	buffer_put(b, text, strlen(text) + 1);
}

void buffer_consume(struct buffer *b, size_t size)
{
	b->size -= size;
	if (size && b->size)
		memmove(b->bytes, b->bytes + size, b->size);
}

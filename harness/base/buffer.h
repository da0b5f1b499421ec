/*
 * A growing buffer of little-endian fields: the writing counterpart of a cursor. It needs libc
 * only, since the adapter kit uses it, and aborts when memory runs out, as GLib does.
 */
#pragma once

#include "harness/base/cursor.h"

struct buffer {
	uint8_t *bytes;
	size_t size, capacity;
};

void buffer_deinit(struct buffer *b);
void buffer_reserve(struct buffer *b, size_t extra);

/* Appends SIZE bytes for the caller to fill; the pointer holds until the next append. */
static inline uint8_t *buffer_extend(struct buffer *b, size_t size)
{
	if (!b->bytes || b->capacity - b->size < size)
		buffer_reserve(b, size);
	b->size += size;
	return b->bytes + b->size - size;
}

static inline void buffer_put(struct buffer *b, const void *bytes, size_t size)
{
	if (size)
		memcpy(buffer_extend(b, size), bytes, size);
}

static inline void buffer_put_uint(struct buffer *b, size_t size, uint64_t value)
{
	store_uint(buffer_extend(b, size), size, false, value);
}

static inline void buffer_put_uleb(struct buffer *b, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buffer_put_uint(b, 1, value | 0x80);
	buffer_put_uint(b, 1, value);
}

void buffer_put_sleb(struct buffer *b, int64_t value);

/* With its NUL; NULL is written as "". */
void buffer_put_string(struct buffer *b, const char *text);

/* Drops the first SIZE bytes. */
void buffer_consume(struct buffer *b, size_t size);

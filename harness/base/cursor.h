/*
 * Checked reading of untrusted bytes. The first failure sticks and later reads yield zero, so a
 * parser tests cursor_ok() once per record, and before it loops or allocates on a decoded value.
 */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at;
	size_t left;
	bool big_endian;
	bool failed;
};

/* The value of SIZE bytes, 0 to 8. */
static inline uint64_t load_uint(const uint8_t *bytes, size_t size, bool big_endian)
{
	uint64_t value = 0;

	if (size == 8) {
		memcpy(&value, bytes, 8);
		return big_endian ? be64toh(value) : le64toh(value);
	}
	if (size == 4) {
		uint32_t word;

		memcpy(&word, bytes, 4);
		return big_endian ? be32toh(word) : le32toh(word);
	}
	for (size_t i = 0; i < size; i++)
		value = value << 8 | bytes[big_endian ? i : size - 1 - i];
	return value;
}

static inline void store_uint(uint8_t *bytes, size_t size, bool big_endian, uint64_t value)
{
	if (!big_endian) {
		value = htole64(value);
		memcpy(bytes, &value, size);
		return;
	}
	for (size_t i = size; i-- > 0; value >>= 8)
		bytes[i] = (uint8_t)value;
}

/* All ones in the low SIZE bytes. */
static inline uint64_t size_mask(size_t size)
{
	return size >= 8 ? UINT64_MAX : (UINT64_C(1) << (8 * size)) - 1;
}

static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
	return bits ? (int64_t)(value << (64 - bits)) >> (64 - bits) : 0;
}

static inline struct cursor cursor_over(const void *bytes, size_t size, bool big_endian)
{
	return (struct cursor){.at = bytes, .left = size, .big_endian = big_endian};
}

static inline bool cursor_ok(const struct cursor *c)
{
	return !c->failed;
}

static inline void cursor_fail(struct cursor *c)
{
	c->failed = true;
	c->left = 0;
}

/* Skips SIZE bytes and returns where they start, or NULL if there are fewer. */
static inline const uint8_t *cursor_bytes(struct cursor *c, uint64_t size)
{
	const uint8_t *start = c->at;

	if (c->failed || !start || size > c->left) {
		cursor_fail(c);
		return NULL;
	}
	c->at += size;
	c->left -= size;
	return start;
}

/* The next SIZE bytes as a cursor of their own. */
static inline struct cursor cursor_take(struct cursor *c, uint64_t size)
{
	const uint8_t *start = cursor_bytes(c, size);
	struct cursor part = cursor_over(start, start ? size : 0, c->big_endian);

	part.failed = c->failed;
	return part;
}

static inline uint64_t cursor_uint(struct cursor *c, size_t size)
{
	const uint8_t *bytes = cursor_bytes(c, size);

	return bytes ? load_uint(bytes, size, c->big_endian) : 0;
}

static inline int64_t cursor_int(struct cursor *c, size_t size)
{
	return sign_extend(cursor_uint(c, size), 8 * size);
}

static inline uint8_t cursor_u8(struct cursor *c)
{
	return (uint8_t)cursor_uint(c, 1);
}

static inline uint32_t cursor_u32(struct cursor *c)
{
	return (uint32_t)cursor_uint(c, 4);
}

static inline uint64_t cursor_u64(struct cursor *c)
{
	return cursor_uint(c, 8);
}

/* Both accept padding, which assemblers emit, and fail on a value that needs over 64 bits. */
uint64_t cursor_long_uleb(struct cursor *c);
int64_t cursor_sleb(struct cursor *c);

static inline uint64_t cursor_uleb(struct cursor *c)
{
	return c->left && *c->at < 0x80 ? cursor_u8(c) : cursor_long_uleb(c);
}

/* A NUL-terminated string in place; "" on failure. */
const char *cursor_string(struct cursor *c);

#include "harness/base/cursor.h"

uint64_t cursor_long_uleb(struct cursor *c)
{
	uint64_t value = 0;
	uint8_t byte = 0x80;

	for (uint64_t shift = 0; byte & 0x80; shift += 7) {
		byte = cursor_u8(c);
		uint64_t bits = byte & 0x7f;

		if (shift >= 64 ? bits != 0 : bits << shift >> shift != bits)
			cursor_fail(c);
		else if (shift < 64)
			value |= bits << shift;
	}
	return cursor_ok(c) ? value : 0;
}

int64_t cursor_sleb(struct cursor *c)
{
	uint64_t value = 0, shift = 0;
	uint8_t byte = 0x80;

	for (; byte & 0x80; shift += 7) {
		byte = cursor_u8(c);
		uint64_t bits = byte & 0x7f;

		if (shift < 64)
			value |= bits << shift;
		/* From bit 63 on, only copies of the sign may follow. */
		if (shift >= 63 && bits != (value >> 63 ? 0x7f : 0))
			cursor_fail(c);
	}
	if (!cursor_ok(c))
		return 0;
	return shift < 64 ? sign_extend(value, (unsigned)shift) : (int64_t)value;
}

const char *cursor_string(struct cursor *c)
{
	const uint8_t *end = c->left ? memchr(c->at, 0, c->left) : NULL;

	if (!end) {
		cursor_fail(c);
		return "";
	}
	return (const char *)cursor_bytes(c, (size_t)(end - c->at) + 1);
}

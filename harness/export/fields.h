/* A buffer of fields in a target's byte order. */
#pragma once

#include "arch/arch.h"
#include "harness/base/buffer.h"

struct fields {
	const struct arch *arch;
	struct buffer buffer;
};

static inline void fields_deinit(struct fields *f)
{
	buffer_deinit(&f->buffer);
}

#define AUTO_FIELDS __attribute__((cleanup(fields_deinit))) struct fields

static inline void fields_put(struct fields *f, size_t size, uint64_t value)
{
	store_uint(buffer_extend(&f->buffer, size), size, f->arch->big_endian, value);
}

static inline void fields_put_word(struct fields *f, uint64_t value)
{
	fields_put(f, f->arch->word_size, value);
}

static inline void fields_set(struct fields *f, size_t offset, size_t size, uint64_t value)
{
	store_uint(f->buffer.bytes + offset, size, f->arch->big_endian, value);
}

static inline void fields_put_zeros(struct fields *f, size_t count)
{
	memset(buffer_extend(&f->buffer, count), 0, count);
}

static inline void fields_align(struct fields *f, size_t alignment)
{
	fields_put_zeros(f, (alignment - f->buffer.size % alignment) % alignment);
}

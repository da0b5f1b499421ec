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

/* Zeros up to OFFSET, which it returns. That must not lie behind. */
static inline size_t fields_pad_to(struct fields *f, size_t offset)
{
	fields_put_zeros(f, offset - f->buffer.size);
	return offset;
}

static inline size_t fields_align(struct fields *f, size_t alignment)
{
	return fields_pad_to(f, (f->buffer.size + alignment - 1) / alignment * alignment);
}

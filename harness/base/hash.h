/* For hash tables whose keys are plain structs. */
#pragma once

#include <stdint.h>
#include <string.h>

/* SIZE is a multiple of 8. */
static inline unsigned hash_words(const void *key, size_t size)
{
	uint64_t hash = 0, word;

	for (size_t at = 0; at + sizeof(word) <= size; at += sizeof(word)) {
		memcpy(&word, (const char *)key + at, sizeof(word));
		hash = (hash ^ word ^ hash >> 32) * 0x9e3779b97f4a7c15;
	}
	return (unsigned)(hash >> 32);
}

/* A stage's side of orders.h. It ends with its input. */
#pragma once

#include <endian.h>
#include <stdio.h>
#include <unistd.h>

#include "harness/replicas/stage/orders.h"

static inline uint64_t get(void)
{
	uint64_t word;

	if (fread(&word, sizeof(word), 1, stdin) != 1)
		_exit(0);
	return le64toh(word);
}

static inline void put(uint64_t word)
{
	word = htole64(word);
	fwrite(&word, sizeof(word), 1, stdout);
}

static inline void put_event(enum event event, uint64_t first, uint64_t second)
{
	put(event);
	put(first);
	put(second);
}

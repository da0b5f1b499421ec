/* Sets of sample numbers, written "0-10 14". */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct range {
	uint64_t first, last;
};

/* Arrays of struct range. All but the two that add need them sorted and disjoint. */
GArray *ranges_create(void);
void ranges_add(GArray *ranges, uint64_t number);
void ranges_normalise(GArray *ranges);
bool ranges_contain(const GArray *ranges, uint64_t number);

/* Adds a list of numbers and ranges, and normalises. False if TEXT is something else. */
bool ranges_add_text(GArray *ranges, const char *text);
char *ranges_text(const GArray *ranges);

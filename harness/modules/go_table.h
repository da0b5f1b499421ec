/* Go's own table of functions (runtime/symtab.go, pcHeader), which even a stripped program has. */
#pragma once

#include "harness/tables/image.h"

/* The code that the table lists. What an external linker adds, such as cgo's C, lies outside. */
bool go_table_find_code(const struct image *image, uint64_t *start, uint64_t *end);

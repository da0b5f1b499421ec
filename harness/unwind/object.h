/*
 * The relocatable objects of gdb's JIT interface. They have no segments: the JIT has written each
 * section's run-time address into its header, and has mostly left the relocations undone.
 */
#pragma once

#include "harness/tables/image.h"

/* Relocates the tables, which must be writable. False if none is left that can be read. */
bool object_relocate(struct image *image);

/* The address of a section of code that lies at least partly in [START, END), or 0. */
uint64_t object_code_in(const struct image *image, uint64_t start, uint64_t end);

/* For our adapters of peers: the mapped ELF files of every process, in one list. */
#pragma once

#include <glib.h>

#include "harness/adapters/protocol.h"
#include "harness/tables/image.h"

struct mapped_file {
	uint32_t pid;
	uint64_t start, end, offset, bias;
	char *path, *debug_path; /* the second may be empty */
	struct image *image;
};

/* These three are a kit_adapter's. A mapping with neither a usable file nor bytes is left out. */
void mappings_map(const struct map_message *map);
void mappings_unmap(uint32_t pid, uint64_t start, uint64_t end);
void mappings_exit(uint32_t pid);

/* The struct mapped_file pointers, oldest first. */
const GList *mappings_all(void);

/* From ADDRESS on, the bytes of its mapping, also between a file's sections; perhaps none. */
struct cursor mappings_code_at(uint32_t pid, uint64_t address);

/* Grows with every change to the list. */
uint64_t mappings_generation(void);

/*
 * The guest's code mappings, recorded when code in them first runs. Modules that never run stay out
 * of the recording, and both engines find the same ones at the same moment.
 */
#pragma once

#include "generators/recorder/truth/hostmaps.h"
#include "harness/format/encoder.h"

enum {
	GUEST_PAGE_SIZE = 4096
};

struct codemap {
	const struct host_view *host;
	struct encoder *encoder;
	char *folder;	  /* files below it are named relative to it */
	char *sysroot;	  /* NULL if the guest has none */
	GArray *mappings; /* struct code_mapping */
};

void codemap_init(struct codemap *map, const struct host_view *host, struct encoder *encoder);
void codemap_deinit(struct codemap *map);

/* Records the mapping that holds PC. True if it is new. */
bool codemap_cover(struct codemap *map, uint64_t pc);

/* Records the end of the mappings in [START, END) that are gone or replaced, and tells GONE. */
void codemap_revalidate(struct codemap *map, uint64_t start, uint64_t end,
			void (*gone)(void *context, uint64_t start, uint64_t end), void *context);

/* Announces anonymous memory that holds a whole ELF file, of which there is a copy at PATH. */
void codemap_add_image(struct codemap *map, uint64_t start, uint64_t size, const char *name,
		       const char *path);

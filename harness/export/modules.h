/* The ELF files of an export, saved in its folder for other tools to open. */
#pragma once

#include "harness/format/sample.h"

struct saved_modules {
	char *folder;	   /* absolute */
	GHashTable *paths; /* from a module, which it keeps alive */
};

void saved_modules_init(struct saved_modules *saved, const char *folder);
void saved_modules_deinit(struct saved_modules *saved);

/*
 * Saves those of SPACE that are new. A separate debug file goes beside
 * its module, as PATH.debug.
 */
bool saved_modules_add(struct saved_modules *saved, const struct space *space,
		       struct fc_error *err);
const char *saved_module_path(const struct saved_modules *saved, const struct module *module);

/* A loadable segment, widened to whole pages as the kernel maps it. */
struct region {
	const struct mapping *mapping;
	uint64_t start, end, offset;
	uint32_t flags; /* PF_ */
};

enum {
	EXPORT_PAGE_SIZE = 4096
};

/* Recordings hold code mappings only. This gives every struct region of their files. */
GArray *space_regions(const struct space *space);

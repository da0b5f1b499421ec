/* An ELF file of a recording, open for the judge and for adapters. Threads may share it. */
#pragma once

#include <glib.h>

#include "harness/cfi/entry.h"

struct symbol {
	uint64_t address, size;
	const char *name;
	uint64_t end; /* without a size, that of its section: the next symbol may come first */
};

struct module {
	char *name; /* its path when it was recorded */
	struct image *image;
	int fd, debug_fd;
	/* Paths that open the same bytes from another process, while the module lives. */
	char *path, *debug_path;
	struct module_tables *tables;
};

/* Duplicates the descriptors; DEBUG_FD may be -1. */
struct module *module_create(const char *name, int fd, int debug_fd, struct fc_error *err);
struct module *module_ref(struct module *module);
void module_unref(struct module *module);

const char *module_base_name(const struct module *module);

/* Addresses below are the file's own. */

/* By the FDEs' own ranges, never by a search table; .eh_frame wins over .debug_frame. */
bool module_find_fde(const struct module *module, uint64_t address, struct fde *fde);

/* The function that holds ADDRESS, or NULL. */
const struct symbol *module_find_symbol(const struct module *module, uint64_t address);

/* The struct symbol of every function, by address. The module owns the array. */
const GArray *module_symbols(const struct module *module);

/* Where each FDE starts, as uint64_t in no order. The caller frees it. */
GArray *module_fde_starts(const struct module *module);

/* The name of the section of code that holds ADDRESS, with its HEADER; or NULL. */
const char *module_code_section(const struct module *module, uint64_t address, GElf_Shdr *header);

/* "file.c:9", or NULL. The caller frees it. */
char *module_source_line(const struct module *module, uint64_t address);

/* An ELF file of a recording, open for the judge and for adapters. Threads may share it. */
#pragma once

#include <glib.h>

#include "harness/modules/runtimes.h"
#include "harness/tables/table.h"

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

/*
 * For one thread that holds more modules than it may have descriptors. From its first call on,
 * MODULE has its descriptors and paths only while it is among the few that were woken last.
 */
void module_wake(const struct module *module);

/* An anonymous file that holds BYTES, or -1. */
int module_file_create(const void *bytes, size_t size, struct fc_error *err);

const char *module_base_name(const struct module *module);

/* Addresses below are the file's own. */

/* The entry of one table that covers ADDRESS, or NULL: by its own range, never by a search table.
 */
const struct cfi_entry *module_entry_in(const struct module *module, enum table_kind kind,
					uint64_t address);

/* The same in the first table that has one. */
const struct cfi_entry *module_find_entry(const struct module *module, uint64_t address);

/* The function that holds ADDRESS, or NULL. */
const struct symbol *module_find_symbol(const struct module *module, uint64_t address);

/* Whether ADDRESS is in or between the parts of functions that a compiler has split. */
bool module_is_among_parts(const struct module *module, uint64_t address);

/* Narrows [*START, *END) to the code around ADDRESS that has neither a symbol nor an entry. */
void module_narrow_to_gap(const struct module *module, uint64_t address, uint64_t *start,
			  uint64_t *end);

/* The runtime whose code is proved to be at ADDRESS; or NULL. */
const struct runtime *module_runtime_at(const struct module *module, uint64_t address);

/* The runtime in it that excuses the code which it generates; or NULL. */
const struct runtime *module_generating_runtime(const struct module *module);

/* The struct symbol of every function, by address. The module owns the array. */
const GArray *module_symbols(const struct module *module);

/* Whether some part of that table cannot be read as an entry. */
bool module_has_unreadable_entry(const struct module *module, enum table_kind kind);

/* Whether cie_is_rare() holds for some entry of that table. */
bool module_has_rare_entry(const struct module *module, enum table_kind kind);

/* How far the entries reach that a linker left at 0 for functions that it discarded. */
uint64_t module_discarded_end(const struct module *module, enum table_kind kind);

/* The struct cfi_entry of one table, by address. The module owns the array. */
const GArray *module_entries(const struct module *module, enum table_kind kind);

/* The name of the section of code that holds ADDRESS, with its HEADER; or NULL. */
const char *module_code_section(const struct module *module, uint64_t address, GElf_Shdr *header);

/* "file.c:9", or NULL. The caller frees it. */
char *module_source_line(const struct module *module, uint64_t address);

/* Damage that keeps an unwinder from finding an entry, and that would otherwise pass for absence.
 */
#pragma once

#include "harness/modules/module.h"

struct damage {
	const char *table; /* as reports name it; NULL if nothing is damaged */
	const char *what;  /* a sentence */
};

/* Whether the module's .eh_frame_hdr has a search table. */
bool has_search_table(const struct image *image);

/* ENTRY is the first of those TABLES that covers ADDRESS, or NULL. */
struct damage damage_at(const struct module *module, table_order tables,
			const struct cfi_entry *entry, uint64_t address);

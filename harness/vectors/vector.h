/* One sample as a test vector: what an unwinder is given, and what it owes. See docs/vectors.md. */
#pragma once

#include "harness/base/json.h"
#include "harness/subject/trial.h"

/* The ELF files that vectors name. Each is saved once, under a digest of its bytes. */
struct elf_store {
	const char *folder; /* of the whole export */
	GHashTable *names;  /* from a module, which it keeps alive, to a json_t of its files */
};

void elf_store_init(struct elf_store *store, const char *folder);
void elf_store_deinit(struct elf_store *store);

/* Presents TRIAL, and saves its modules. NULL if one of them cannot be written. */
json_t *vector_json(struct trial *trial, struct elf_store *store, struct fc_error *err);

/* "pc", or the DWARF number. It is interned. */
const char *vector_register_key(const struct arch *arch, int index);

json_t *vector_tables_json(table_order tables);

/* What a reader of vectors needs to know of their target. */
json_t *vector_target_json(const struct arch *arch);

/* What a process has mapped in one call: a name, and a file at a bias or bare code. Immutable. */
#pragma once

#include "harness/unwind/file_cache.h"

struct fc_module {
	atomic_size_t references;
	uint64_t bias;
	struct unwind_file *file;  /* may be NULL */
	struct cached_file *entry; /* which holds it */
	const char *name;
	bool is_qemu_sigreturn;
	uint64_t code_address; /* without a file, what the caller gave of its memory */
	size_t code_size;
	uint8_t code[];
};

/* *CREATED is NULL only with FC_ERROR_MEMORY. With another error, it has no file. */
enum fc_status unwind_module_create(struct file_cache *cache, const struct fc_mapping *mapping,
				    struct fc_module **created);
struct fc_module *unwind_module_ref(const struct fc_module *module);
void unwind_module_unref(const struct fc_module *module);

/* The code from the run-time ADDRESS on; empty if it is not known. */
struct cursor unwind_module_code(const struct fc_module *module, const struct target *target,
				 uint64_t address);

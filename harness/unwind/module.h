/* One ELF file and the means to find the FDE for an address in it. */
#pragma once

#include "harness/cfi/entry.h"

struct fde_start {
	uint64_t address;
	size_t offset;
};

/* Built on first use, for a section that has no search table. */
struct fde_index {
	bool built;
	struct fde_start *starts;
	size_t count;
};

struct unwind_module {
	struct image *image;
	struct fde_index eh_index, debug_index;
};

bool unwind_module_init(struct unwind_module *module, const char *path, const char *debug_path);
void unwind_module_deinit(struct unwind_module *module);

/* .eh_frame first, then .debug_frame. */
bool unwind_module_find_fde(struct unwind_module *module, uint64_t address, struct fde *fde);

/* Linkers' stubs, which often have no CFI, recognised by their instructions. */
#pragma once

#include "harness/tables/table.h"
#include "harness/unwind/file.h"

/* The row that a stub would have, if the instruction at ADDRESS is part of one. */
bool plt_row(const struct unwind_file *file, uint64_t address, struct cfi_row *row);

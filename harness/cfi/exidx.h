/*
 * ARM's exception index (EHABI sections 6 and 10), presented as FDEs so that it counts as CFI. An
 * entry has one row for a whole function, which holds only once the prologue has run.
 */
#pragma once

#include "harness/cfi/row.h"

/* For an ADDRESS that no real FDE covers. False if it has no entry, or one that cannot unwind. */
bool exidx_find(const struct image *image, uint64_t address, struct fde *fde);

/* What cfi_row_at() does for such an FDE. ROW arrives with its range and no rules. */
bool exidx_row(const struct fde *fde, struct cfi_row *row);

/* Whether an adapter still declares all that it did when its pins were written. */
#pragma once

#include "harness/scoring/pinned.h"

/* What the expectations cover in this block and the adapter no longer declares; or NULL. The caller
 * frees it. */
char *declaration_lost(const struct pinned *pinned, const struct description *now);

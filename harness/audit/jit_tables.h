/* The JIT tables that a recording has no module for: those in a jitdump, and the damaged ones. */
#pragma once

#include "harness/audit/inspection.h"

struct jit_tables *jit_tables_create(struct audit *audit, const struct summary *summary);
void jit_tables_destroy(struct jit_tables *jit);

/* Both change the space for one in which a jitdump's code, where they need it, is a module. */
void jit_tables_place_sample(struct inspection *in, struct sample *sample);
void jit_tables_place_violation(struct inspection *in, struct placed_violation *placed);

/* Notes a fault for each damaged table. Whether its code ran or not, an unwinder would read it. */
void jit_tables_conclude(struct inspection *in, const struct summary *summary);

/* The definition of done for a port of libdw's sample entry points. docs/porting.md. */
#pragma once

#include "harness/run/run.h"

/* RUN has the unwinders of enum port_entry. PROGRAM names framecheck in the commands printed. */
bool checklist_print(const struct run_options *run, const struct arch *arch, const char *program,
		     bool *is_whole, struct fc_error *err);

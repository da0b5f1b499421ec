/* One sample as a Linux core file. */
#pragma once

#include "harness/export/modules.h"

/* The mapping of the module that is most like a program; NULL if there is no module. */
const struct mapping *core_program(const struct space *space);

/* Writes `core`, and `core.gdb` to load it, into the folder of SAVED, with the modules. */
bool core_export(const struct sample *sample, const struct arch *arch, uint64_t signature_mask,
		 struct saved_modules *saved, struct fc_error *err);

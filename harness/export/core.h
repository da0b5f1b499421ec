/* One sample as a Linux core file. */
#pragma once

#include "harness/export/modules.h"

/* Writes `core`, and `core.gdb` to load it, into the folder of SAVED, with the modules. */
bool core_export(const struct sample *sample, const struct arch *arch, struct saved_modules *saved,
		 struct fc_error *err);

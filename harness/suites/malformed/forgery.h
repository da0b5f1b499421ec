/* Modules that no recording holds: damaged copies, and a tiny program of any target. */
#pragma once

#include "harness/format/sample.h"
#include "harness/suites/malformed/program.h"

/* Where SECTION lies in its module's file; false if it is absent, compressed or in a debug file. */
bool section_file_offset(const struct cfi_section *section, size_t *offset);

/* SPACE with BYTES, of the original's size, in place of MODULE. NULL if they cannot be opened. */
struct space *space_with_copy(const struct space *space, const struct module *module,
			      const uint8_t *bytes);

/* A sample of three frames in the forged program, without truth. NULL on a failure. */
struct sample *forge_sample(const struct arch *arch, const struct form *form);

struct forged_size {
	unsigned functions; /* in each module */
	unsigned modules, frames;
};

/* So many samples of one process, whose frames are spread over all of it. NULL on a failure. */
GPtrArray *forge_large_process(const struct arch *arch, const struct forged_size *size,
			       unsigned count);

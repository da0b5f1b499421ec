/* Writes the ELF file for one run of registered code. */
#pragma once

#include "harness/modules/jit.h"
#include "harness/modules/module.h"

/*
 * CODE has its range, and gets its file. Only the code is in a segment: other code may lie right
 * behind it, and modules must not overlap. TABLE and SYMBOLS (struct symbol; may be NULL) are not.
 */
void jit_elf_write(struct jit_code *code, const struct jit_source *source,
		   const struct buffer *text, const struct cfi_section *table,
		   const GArray *symbols);

/* A few instructions of a module, through binutils' or LLVM's objdump. */
#pragma once

#include <stdio.h>

#include "harness/modules/module.h"

/* An objdump that knows ARCH, or NULL. The caller frees it. */
char *disassembler_find(const struct arch *arch);

/* Marks the instruction that holds ADDRESS, which is the module's own. Says why if it cannot. */
void disassembly_print(FILE *out, const struct module *module, uint64_t address);

/* The instruction that begins at ADDRESS, or NULL. *NEXT gets the address of the one after it. */
char *disassembly_line(const struct module *module, uint64_t address, uint64_t *next);

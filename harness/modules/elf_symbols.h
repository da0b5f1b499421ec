#pragma once

#include <gelf.h>
#include <stdbool.h>

/* Whether a symbol table of ELF has NAME as DEFINED there; or else as one that it needs. */
bool elf_has_symbol(Elf *elf, const char *name, bool defined);

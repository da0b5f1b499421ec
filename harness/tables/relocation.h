/* The unwind tables of an object file that a JIT has placed in memory, but has not relocated. */
#pragma once

#include "harness/tables/table.h"

/* False if the symbol's section does not exist. */
bool symbol_address(Elf *elf, const GElf_Sym *sym, uint64_t *address, bool *in_code);

/*
 * Applies the section RELOCATIONS to TABLE's bytes, and gives it an address from which four bytes
 * reach CODE. False for a relocation of an unknown kind; the table is then of no use.
 */
bool table_relocate(struct cfi_section *table, Elf *elf, Elf_Scn *relocations, uint64_t code);

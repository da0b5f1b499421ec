#include "harness/modules/elf_symbols.h"

#include <string.h>

bool elf_has_symbol(Elf *elf, const char *name, bool defined)
{
	GElf_Shdr header;
	GElf_Sym sym;

	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));) {
		if (!gelf_getshdr(scn, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		Elf_Data *symbols = elf_getdata(scn, NULL);

		for (int i = 0; gelf_getsym(symbols, i, &sym); i++) {
			const char *own = elf_strptr(elf, header.sh_link, sym.st_name);

			if (own && strcmp(own, name) == 0 && (sym.st_shndx != SHN_UNDEF) == defined)
				return true;
		}
	}
	return false;
}

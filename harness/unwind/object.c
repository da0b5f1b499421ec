#include "harness/unwind/object.h"

#include "harness/tables/relocation.h"

uint64_t object_code_in(const struct image *image, uint64_t start, uint64_t end)
{
	GElf_Shdr header;

	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(image->elf, scn));) {
		if (gelf_getshdr(scn, &header) && header.sh_flags & SHF_EXECINSTR &&
		    header.sh_addr && header.sh_size && header.sh_addr < end &&
		    start < header.sh_addr + header.sh_size)
			return header.sh_addr;
	}
	return 0;
}

static struct cfi_section *table_in(struct image *image, size_t section)
{
	Elf_Scn *scn = elf_getscn(image->elf, section);
	GElf_Shdr header;
	size_t names;

	if (!gelf_getshdr(scn, &header) || elf_getshdrstrndx(image->elf, &names) != 0)
		return NULL;
	const char *name = elf_strptr(image->elf, names, header.sh_name) ?: "";

	for (int kind = 0; kind < TABLE_KINDS; kind++) {
		if (image->tables[kind].size && strcmp(name, table_formats[kind]->section) == 0)
			return &image->tables[kind];
	}
	return NULL;
}

bool object_relocate(struct image *image)
{
	const uint64_t code = object_code_in(image, 0, UINT64_MAX);
	bool usable = false, refused = false;
	GElf_Shdr header;

	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(image->elf, scn));) {
		struct cfi_section *table =
			gelf_getshdr(scn, &header) &&
					(header.sh_type == SHT_RELA || header.sh_type == SHT_REL)
				? table_in(image, header.sh_info)
				: NULL;

		if (table && !table_relocate(table, image->elf, scn, code)) {
			table->size = 0;
			refused = true;
		}
	}
	for (int kind = 0; kind < TABLE_KINDS; kind++)
		usable |= image->tables[kind].size != 0;
	return usable || !refused;
}

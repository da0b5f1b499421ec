#include "harness/tables/relocation.h"

#include "harness/tables/dwarf.h"

enum {
	FDE_START_AT = 8 /* after its length and its CIE's place */
};

bool symbol_address(Elf *elf, const GElf_Sym *sym, uint64_t *address, bool *in_code)
{
	GElf_Ehdr file;
	GElf_Shdr section;

	if (!gelf_getehdr(elf, &file) || !gelf_getshdr(elf_getscn(elf, sym->st_shndx), &section))
		return false;
	*address = sym->st_value + (file.e_type == ET_REL ? section.sh_addr : 0);
	*in_code = section.sh_flags & SHF_EXECINSTR;
	return true;
}

/* The start of an FDE, to which TARGET is added. Its CIE says how, so no target's types matter. */
static bool relocate_start(const struct cfi_section *table, uint64_t field, uint64_t target)
{
	const struct arch *arch = table->image->arch;
	size_t offset = field - FDE_START_AT;
	struct cfi_entry fde;

	if (field < FDE_START_AT || cfi_read_entry(table, &offset, &fde) != CFI_ENTRY)
		return false;
	const uint8_t base = fde.cie.pointer_encoding & PE_BASE_MASK;
	const uint8_t format = fde.cie.pointer_encoding & PE_FORMAT_MASK & ~PE_SIGNED;
	const size_t size = format == PE_ABSPTR	  ? arch->word_size
			    : format == PE_UDATA4 ? 4
			    : format == PE_UDATA8 ? 8
						  : 0;
	uint8_t *at = (uint8_t *)table->bytes + field;

	if (!size || field + size > table->size || (base != PE_ABSPTR && base != PE_PCREL))
		return false;
	store_uint(at, size, arch->big_endian,
		   load_uint(at, size, arch->big_endian) + target -
			   (base == PE_PCREL ? table->address + field : 0));
	return true;
}

/* LLVM hands over its object file as it was compiled, but for the addresses of its sections. */
bool table_relocate(struct cfi_section *table, Elf *elf, Elf_Scn *relocations, uint64_t code)
{
	GElf_Shdr header;

	if (!gelf_getshdr(relocations, &header) ||
	    (table->kind != TABLE_EH_FRAME && table->kind != TABLE_DEBUG_FRAME))
		return false;
	table->address = table->kind == TABLE_EH_FRAME ? code : 0;
	Elf_Data *data = elf_getdata(relocations, NULL);
	Elf_Data *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
	GElf_Rela rela = {0};
	GElf_Rel rel;
	GElf_Sym sym;

	for (int i = 0; header.sh_type == SHT_RELA ? !!gelf_getrela(data, i, &rela)
						   : !!gelf_getrel(data, i, &rel);
	     i++) {
		uint64_t address;
		bool in_code;

		if (header.sh_type == SHT_REL)
			rela = (GElf_Rela){.r_offset = rel.r_offset, .r_info = rel.r_info};
		if (!gelf_getsym(symbols, (int)GELF_R_SYM(rela.r_info), &sym) ||
		    !symbol_address(elf, &sym, &address, &in_code) || table->size < 4 ||
		    rela.r_offset > table->size - 4)
			return false;
		if (in_code && !relocate_start(table, rela.r_offset, address + rela.r_addend))
			return false;
		/* In .debug_frame, the place of a CIE. In .eh_frame, what only exceptions need. */
		if (!in_code && table->kind == TABLE_DEBUG_FRAME && header.sh_type == SHT_RELA)
			store_uint((uint8_t *)table->bytes + rela.r_offset, 4,
				   table->image->arch->big_endian, sym.st_value + rela.r_addend);
	}
	return data;
}

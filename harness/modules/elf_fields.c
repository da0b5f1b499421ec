#include "harness/modules/elf_fields.h"

void fields_put_elf_header(struct fields *f, const GElf_Ehdr *header)
{
	const bool wide = f->arch->word_size == 8;
	const size_t size = wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);

	buffer_put(&f->buffer, ELFMAG, SELFMAG);
	fields_put(f, 1, wide ? ELFCLASS64 : ELFCLASS32);
	fields_put(f, 1, f->arch->big_endian ? ELFDATA2MSB : ELFDATA2LSB);
	fields_put(f, 1, EV_CURRENT);
	fields_put(f, 1, header->e_ident[EI_OSABI]);
	fields_align(f, EI_NIDENT);
	fields_put(f, 2, header->e_type);
	fields_put(f, 2, f->arch->elf_machine);
	fields_put(f, 4, EV_CURRENT);
	fields_put_word(f, header->e_entry);
	fields_put_word(f, size);
	fields_put_word(f, header->e_shoff);
	fields_put(f, 4, header->e_flags);
	fields_put(f, 2, size);
	fields_put(f, 2, wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
	fields_put(f, 2, header->e_phnum);
	fields_put(f, 2, !header->e_shnum ? 0 : wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
	fields_put(f, 2, header->e_shnum);
	fields_put(f, 2, header->e_shstrndx);
}

void fields_put_segment_header(struct fields *f, const GElf_Phdr *header)
{
	const uint64_t words[] = {header->p_offset, header->p_vaddr, header->p_paddr,
				  header->p_filesz, header->p_memsz};

	fields_put(f, 4, header->p_type);
	if (f->arch->word_size == 8)
		fields_put(f, 4, header->p_flags);
	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		fields_put_word(f, words[i]);
	if (f->arch->word_size == 4)
		fields_put(f, 4, header->p_flags);
	fields_put_word(f, header->p_align);
}

void fields_put_section_header(struct fields *f, const GElf_Shdr *header)
{
	fields_put(f, 4, header->sh_name);
	fields_put(f, 4, header->sh_type);
	fields_put_word(f, header->sh_flags);
	fields_put_word(f, header->sh_addr);
	fields_put_word(f, header->sh_offset);
	fields_put_word(f, header->sh_size);
	fields_put(f, 4, header->sh_link);
	fields_put(f, 4, header->sh_info);
	fields_put_word(f, header->sh_addralign);
	fields_put_word(f, header->sh_entsize);
}

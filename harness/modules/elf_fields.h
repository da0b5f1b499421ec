/* ELF's headers in a target's class and byte order, for the files that are made in memory. */
#pragma once

#include <gelf.h>

#include "harness/modules/fields.h"

/*
 * The program headers must follow it. The target gives the machine, the sizes and all of e_ident
 * but the OS ABI.
 */
void fields_put_elf_header(struct fields *f, const GElf_Ehdr *header);

void fields_put_segment_header(struct fields *f, const GElf_Phdr *header);
void fields_put_section_header(struct fields *f, const GElf_Shdr *header);

/* One segment of code, whose physical address is its virtual one. */
static inline GElf_Phdr code_segment(uint64_t offset, uint64_t address, uint64_t size,
				     uint64_t alignment)
{
	return (GElf_Phdr){.p_type = PT_LOAD,
			   .p_flags = PF_R | PF_X,
			   .p_offset = offset,
			   .p_vaddr = address,
			   .p_paddr = address,
			   .p_filesz = size,
			   .p_memsz = size,
			   .p_align = alignment};
}

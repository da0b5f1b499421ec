#include "harness/suites/malformed/draft.h"

enum {
	ALIGNMENT = 8,
	HEADERS_SIZE = sizeof(Elf64_Ehdr) + DRAFT_SEGMENTS * sizeof(Elf64_Phdr),
	PAGE = 0x1000,
};

void draft_init(struct draft *d, const struct arch *arch, uint16_t type, uint64_t base,
		uint64_t load_size)
{
	*d = (struct draft){.file.arch = arch,
			    .header = {.e_type = type, .e_phnum = 1, .e_shnum = 1},
			    .segments = {code_segment(0, base, load_size, PAGE)}};
	fields_pad_to(&d->file, HEADERS_SIZE);
	buffer_put_string(&d->names, "");
}

void draft_deinit(struct draft *d)
{
	fields_deinit(&d->file);
	buffer_deinit(&d->names);
}

uint64_t draft_next_address(struct draft *d)
{
	return d->segments[0].p_vaddr + fields_align(&d->file, ALIGNMENT);
}

unsigned draft_add(struct draft *d, const char *name, GElf_Shdr header,
		   const struct buffer *contents)
{
	const uint64_t address = draft_next_address(d);

	g_assert(d->header.e_shnum < DRAFT_SECTIONS);
	header.sh_name = (uint32_t)d->names.size;
	buffer_put_string(&d->names, name);
	header.sh_addr = header.sh_flags & SHF_ALLOC ? address : 0;
	header.sh_offset = d->file.buffer.size;
	header.sh_addralign = d->file.arch->word_size;
	if (contents) {
		header.sh_size = contents->size;
		buffer_put(&d->file.buffer, contents->bytes, contents->size);
	}
	d->sections[d->header.e_shnum] = header;
	return d->header.e_shnum++;
}

void draft_add_segment(struct draft *d, uint32_t type)
{
	const GElf_Shdr *section = &d->sections[d->header.e_shnum - 1];
	GElf_Phdr segment = code_segment(section->sh_offset, section->sh_addr, section->sh_size, 1);

	g_assert(d->header.e_phnum < DRAFT_SEGMENTS);
	segment.p_type = type;
	segment.p_flags = PF_R;
	d->segments[d->header.e_phnum++] = segment;
}

void draft_put_headers(struct fields *out, const struct draft *d)
{
	fields_put_elf_header(out, &d->header);
	/* The gABI wants PT_INTERP before any PT_LOAD. */
	for (int is_rest = 0; is_rest < 2; is_rest++) {
		for (unsigned i = 0; i < d->header.e_phnum; i++) {
			if ((d->segments[i].p_type != PT_INTERP) == is_rest)
				fields_put_segment_header(out, &d->segments[i]);
		}
	}
}

void draft_finish(struct draft *d, bool with_sections)
{
	AUTO_FIELDS headers = {.arch = d->file.arch};

	if (with_sections) {
		d->header.e_shstrndx = (uint16_t)draft_add(
			d, ".shstrtab", (GElf_Shdr){.sh_type = SHT_STRTAB}, &d->names);
		d->header.e_shoff = fields_align(&d->file, ALIGNMENT);
	} else {
		d->header.e_shnum = 0;
	}
	for (unsigned i = 0; i < d->header.e_shnum; i++)
		fields_put_section_header(&d->file, &d->sections[i]);
	draft_put_headers(&headers, d);
	memcpy(d->file.buffer.bytes, headers.buffer.bytes, headers.buffer.size);
}

#include "harness/modules/jit_elf.h"

#include "harness/modules/elf_fields.h"

enum {
	ALIGNMENT = 8,
	PAGE = 4096,
	HEADERS_ROOM = sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr),
};

enum section_number {
	SECTION_NONE,
	SECTION_TEXT,
	SECTION_TABLE,
	SECTION_SYMBOLS,
	SECTION_NAMES, /* of both symbols and sections */
	SECTION_COUNT,
};

static void put_symbol(struct fields *f, uint32_t name, const struct symbol *symbol)
{
	const bool wide = f->arch->word_size == 8;

	fields_put(f, 4, name);
	if (!wide) {
		fields_put_word(f, symbol->address);
		fields_put_word(f, symbol->size);
	}
	fields_put(f, 1, name ? GELF_ST_INFO(STB_GLOBAL, STT_FUNC) : 0);
	fields_put(f, 1, STV_DEFAULT);
	fields_put(f, 2, name ? SECTION_TEXT : SHN_UNDEF);
	if (wide) {
		fields_put_word(f, symbol->address);
		fields_put_word(f, symbol->size);
	}
}

static uint32_t add_name(struct buffer *names, const char *name)
{
	const size_t at = names->size;

	buffer_put_string(names, name);
	return (uint32_t)at;
}

static GElf_Shdr put_symbols(struct fields *f, const struct jit_code *code, const GArray *symbols,
			     struct buffer *names)
{
	GElf_Shdr header = {.sh_name = add_name(names, ".symtab"),
			    .sh_type = SHT_SYMTAB,
			    .sh_offset = fields_align(f, ALIGNMENT),
			    .sh_link = SECTION_NAMES,
			    .sh_info = 1,
			    .sh_addralign = f->arch->word_size};

	put_symbol(f, 0, &(struct symbol){0});
	header.sh_entsize = f->buffer.size - header.sh_offset;
	for (guint i = 0; symbols && i < symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);

		if (symbol->address >= code->start && symbol->address < code->end)
			put_symbol(f, add_name(names, symbol->name), symbol);
	}
	header.sh_size = f->buffer.size - header.sh_offset;
	return header;
}

/* The section headers are to follow. */
static void fill_in_headers(struct fields *file, const struct jit_code *code,
			    const struct jit_source *source)
{
	const GElf_Phdr segment = code_segment(code->offset, code->start, code->end - code->start,
					       source->alignment ?: 1);
	AUTO_FIELDS headers = {.arch = file->arch};

	fields_put_elf_header(&headers, &(GElf_Ehdr){.e_type = ET_EXEC,
						     .e_shoff = fields_align(file, ALIGNMENT),
						     .e_flags = source->elf_flags,
						     .e_phnum = 1,
						     .e_shnum = SECTION_COUNT,
						     .e_shstrndx = SECTION_NAMES});
	fields_put_segment_header(&headers, &segment);
	memcpy(file->buffer.bytes, headers.buffer.bytes, headers.buffer.size);
}

void jit_elf_write(struct jit_code *code, const struct jit_source *source,
		   const struct buffer *text, const struct cfi_section *table,
		   const GArray *symbols)
{
	struct fields file = {.arch = source->arch};
	struct buffer names = {0};
	GElf_Shdr sections[SECTION_COUNT] = {{.sh_name = add_name(&names, "")}};

	/* As in any file that can be mapped, the offset and the address agree within a page. */
	code->offset = code->start % PAGE + (code->start % PAGE < HEADERS_ROOM ? PAGE : 0);
	sections[SECTION_TEXT] = (GElf_Shdr){.sh_name = add_name(&names, ".text"),
					     .sh_type = SHT_PROGBITS,
					     .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
					     .sh_addr = code->start,
					     .sh_offset = fields_pad_to(&file, code->offset),
					     .sh_size = text->size};
	buffer_put(&file.buffer, text->bytes, text->size);
	sections[SECTION_TABLE] =
		(GElf_Shdr){.sh_name = add_name(&names, table_formats[table->kind]->section),
			    .sh_type = SHT_PROGBITS,
			    .sh_addr = table->address,
			    .sh_offset = fields_align(&file, ALIGNMENT),
			    .sh_size = table->size};
	buffer_put(&file.buffer, table->bytes, table->size);
	sections[SECTION_SYMBOLS] = put_symbols(&file, code, symbols, &names);
	sections[SECTION_NAMES] = (GElf_Shdr){.sh_name = add_name(&names, ".strtab"),
					      .sh_type = SHT_STRTAB,
					      .sh_offset = file.buffer.size};
	sections[SECTION_NAMES].sh_size = names.size;
	buffer_put(&file.buffer, names.bytes, names.size);
	fill_in_headers(&file, code, source);
	for (int i = 0; i < SECTION_COUNT; i++) {
		sections[i].sh_addralign = sections[i].sh_addralign ?: 1;
		fields_put_section_header(&file, &sections[i]);
	}
	code->file = file.buffer;
	buffer_deinit(&names);
}

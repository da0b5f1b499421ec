#include "harness/format/jit_elf.h"

enum {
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

struct elf_out {
	struct buffer *file;
	const struct arch *arch;
};

static void put(const struct elf_out *out, size_t size, uint64_t value)
{
	store_uint(buffer_extend(out->file, size), size, out->arch->big_endian, value);
}

static void put_word(const struct elf_out *out, uint64_t value)
{
	put(out, out->arch->word_size, value);
}

static size_t pad_to(const struct elf_out *out, size_t size)
{
	while (out->file->size < size)
		put(out, 1, 0);
	return size;
}

static size_t align(const struct elf_out *out)
{
	return pad_to(out, (out->file->size + 7) & ~(size_t)7);
}

static void put_headers(const struct elf_out *out, const struct jit_code *code,
			const struct jit_source *source, uint64_t sections_at)
{
	const bool wide = out->arch->word_size == 8;
	const size_t header_size = wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);

	buffer_put(out->file, ELFMAG, SELFMAG);
	put(out, 1, wide ? ELFCLASS64 : ELFCLASS32);
	put(out, 1, out->arch->big_endian ? ELFDATA2MSB : ELFDATA2LSB);
	put(out, 1, EV_CURRENT);
	pad_to(out, EI_NIDENT);
	put(out, 2, ET_EXEC);
	put(out, 2, out->arch->elf_machine);
	put(out, 4, EV_CURRENT);
	put_word(out, 0); /* no entry point */
	put_word(out, header_size);
	put_word(out, sections_at);
	put(out, 4, source->elf_flags);
	put(out, 2, header_size);
	put(out, 2, wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
	put(out, 2, 1);
	put(out, 2, wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
	put(out, 2, SECTION_COUNT);
	put(out, 2, SECTION_NAMES);

	put(out, 4, PT_LOAD);
	if (wide)
		put(out, 4, PF_R | PF_X);
	put_word(out, code->offset);
	put_word(out, code->start);
	put_word(out, code->start);
	put_word(out, code->end - code->start);
	put_word(out, code->end - code->start);
	if (!wide)
		put(out, 4, PF_R | PF_X);
	put_word(out, source->alignment ?: 1);
}

static void put_symbol(const struct elf_out *out, uint32_t name, const struct symbol *symbol)
{
	const bool wide = out->arch->word_size == 8;

	put(out, 4, name);
	if (!wide) {
		put_word(out, symbol->address);
		put_word(out, symbol->size);
	}
	put(out, 1, name ? GELF_ST_INFO(STB_GLOBAL, STT_FUNC) : 0);
	put(out, 1, STV_DEFAULT);
	put(out, 2, name ? SECTION_TEXT : SHN_UNDEF);
	if (wide) {
		put_word(out, symbol->address);
		put_word(out, symbol->size);
	}
}

static void put_section(const struct elf_out *out, const GElf_Shdr *header)
{
	put(out, 4, header->sh_name);
	put(out, 4, header->sh_type);
	put_word(out, header->sh_flags);
	put_word(out, header->sh_addr);
	put_word(out, header->sh_offset);
	put_word(out, header->sh_size);
	put(out, 4, header->sh_link);
	put(out, 4, header->sh_info);
	put_word(out, header->sh_type == SHT_SYMTAB ? out->arch->word_size : 1);
	put_word(out, header->sh_entsize);
}

static uint32_t add_name(struct buffer *names, const char *name)
{
	const size_t at = names->size;

	buffer_put_string(names, name);
	return (uint32_t)at;
}

static GElf_Shdr put_symbols(const struct elf_out *out, const struct jit_code *code,
			     const GArray *symbols, struct buffer *names)
{
	GElf_Shdr header = {.sh_name = add_name(names, ".symtab"),
			    .sh_type = SHT_SYMTAB,
			    .sh_offset = align(out),
			    .sh_link = SECTION_NAMES,
			    .sh_info = 1};

	put_symbol(out, 0, &(struct symbol){0});
	header.sh_entsize = out->file->size - header.sh_offset;
	for (guint i = 0; symbols && i < symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);

		if (symbol->address >= code->start && symbol->address < code->end)
			put_symbol(out, add_name(names, symbol->name), symbol);
	}
	header.sh_size = out->file->size - header.sh_offset;
	return header;
}

void jit_elf_write(struct jit_code *code, const struct jit_source *source,
		   const struct buffer *text, const struct cfi_section *table,
		   const GArray *symbols)
{
	struct buffer names = {0}, headers = {0};
	const struct elf_out out = {.file = &code->file, .arch = source->arch};
	GElf_Shdr sections[SECTION_COUNT] = {{.sh_name = add_name(&names, "")}};

	/* As in any file that can be mapped, the offset and the address agree within a page. */
	code->offset = code->start % PAGE + (code->start % PAGE < HEADERS_ROOM ? PAGE : 0);
	sections[SECTION_TEXT] = (GElf_Shdr){.sh_name = add_name(&names, ".text"),
					     .sh_type = SHT_PROGBITS,
					     .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
					     .sh_addr = code->start,
					     .sh_offset = pad_to(&out, code->offset),
					     .sh_size = text->size};
	buffer_put(out.file, text->bytes, text->size);
	sections[SECTION_TABLE] =
		(GElf_Shdr){.sh_name = add_name(&names, table_formats[table->kind]->section),
			    .sh_type = SHT_PROGBITS,
			    .sh_addr = table->address,
			    .sh_offset = align(&out),
			    .sh_size = table->size};
	buffer_put(out.file, table->bytes, table->size);
	sections[SECTION_SYMBOLS] = put_symbols(&out, code, symbols, &names);
	sections[SECTION_NAMES] = (GElf_Shdr){.sh_name = add_name(&names, ".strtab"),
					      .sh_type = SHT_STRTAB,
					      .sh_offset = out.file->size};
	sections[SECTION_NAMES].sh_size = names.size;
	buffer_put(out.file, names.bytes, names.size);
	put_headers(&(struct elf_out){.file = &headers, .arch = source->arch}, code, source,
		    align(&out));
	memcpy(out.file->bytes, headers.bytes, headers.size);
	for (int i = 0; i < SECTION_COUNT; i++)
		put_section(&out, &sections[i]);
	buffer_deinit(&headers);
	buffer_deinit(&names);
}

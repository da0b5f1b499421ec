/* The forged program's symbol tables. libdw loads one before it reads a word from a file. */
#include "harness/suites/malformed/program.h"

/* The null symbol, and one for each function. */
static const char NAMES[] = "\0a\0b\0d";
enum {
	SYMBOLS = 1 + PROGRAM_FUNCTIONS
};

static GElf_Shdr put_symbols(struct fields *f, const struct draft *d)
{
	const size_t size = f->arch->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);

	fields_put_zeros(f, size);
	for (size_t i = 0; i < PROGRAM_FUNCTIONS; i++) {
		AUTO_FIELDS extent = {.arch = f->arch};

		fields_put_word(&extent, d->segments[0].p_vaddr + PROGRAM_CODE_AT +
						 i * PROGRAM_FUNCTION_SIZE);
		fields_put_word(&extent, PROGRAM_FUNCTION_SIZE);
		fields_put(f, 4, 1 + 2 * i);
		if (f->arch->word_size == 4)
			buffer_put(&f->buffer, extent.buffer.bytes, extent.buffer.size);
		fields_put(f, 1, GELF_ST_INFO(STB_GLOBAL, STT_FUNC));
		fields_put(f, 1, STV_DEFAULT);
		fields_put(f, 2, SHN_ABS);
		if (f->arch->word_size == 8)
			buffer_put(&f->buffer, extent.buffer.bytes, extent.buffer.size);
	}
	return (GElf_Shdr){.sh_info = 1, .sh_entsize = size};
}

/* One chain holds every symbol. The 64-bit s390 ABI has entries of eight bytes. */
static void put_hash(struct fields *f)
{
	static const uint32_t words[] = {1, SYMBOLS, 3, 0, 0, 1, 2};

	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		fields_put(f, f->arch->elf_machine == EM_S390 ? 8 : 4, words[i]);
}

/* A letter's hash is 5381 * 33 plus its code, so "a" is in the first bucket and the rest follow. */
static void put_gnu_hash(struct fields *f)
{
	static const uint32_t header[] = {2, 1, 1, 0}, buckets[] = {1, 2};

	for (size_t i = 0; i < ARRAY_LEN(header); i++)
		fields_put(f, 4, header[i]);
	fields_put_word(f, UINT64_MAX); /* a Bloom filter that rules nothing out */
	for (size_t i = 0; i < ARRAY_LEN(buckets); i++)
		fields_put(f, 4, buckets[i]);
	for (size_t i = 0; i < PROGRAM_FUNCTIONS; i++)
		fields_put(f, 4, ((5381U * 33 + (uint8_t)NAMES[1 + 2 * i]) & ~1U) | (i != 1));
}

/* Without FORM_DYNSYM only the dynamic table leads to these, as after `strip -R .dynsym`. */
static unsigned add_tagged(struct draft *d, const struct form *form, struct fields *tags,
			   uint64_t tag, const char *name, GElf_Shdr header,
			   const struct buffer *contents)
{
	fields_put_word(tags, tag);
	fields_put_word(tags, draft_next_address(d) +
				      (form->traits & FORM_RELOCATED_TAGS ? PROGRAM_BASE : 0));
	header.sh_flags = SHF_ALLOC;
	if (form->traits & FORM_DYNSYM)
		return draft_add(d, name, header, contents);
	buffer_put(&d->file.buffer, contents->bytes, contents->size);
	return 0;
}

void program_add_dynamic(struct draft *d, const struct form *form)
{
	const struct arch *arch = d->file.arch;
	AUTO_FIELDS tags = {.arch = arch}, symbols = {.arch = arch}, hash = {.arch = arch},
		    gnu_hash = {.arch = arch};
	GElf_Shdr header = put_symbols(&symbols, d);

	header.sh_type = SHT_DYNSYM;
	header.sh_link = d->header.e_shnum + 1;
	const unsigned table =
		add_tagged(d, form, &tags, DT_SYMTAB, ".dynsym", header, &symbols.buffer);
	const unsigned names =
		add_tagged(d, form, &tags, DT_STRTAB, ".dynstr", (GElf_Shdr){.sh_type = SHT_STRTAB},
			   &(struct buffer){(uint8_t *)NAMES, sizeof(NAMES)});

	put_hash(&hash);
	put_gnu_hash(&gnu_hash);
	if (form->traits & FORM_HASH)
		add_tagged(d, form, &tags, DT_HASH, ".hash",
			   (GElf_Shdr){.sh_type = SHT_HASH,
				       .sh_link = table,
				       .sh_entsize = arch->elf_machine == EM_S390 ? 8 : 4},
			   &hash.buffer);
	if (form->traits & FORM_GNU_HASH)
		add_tagged(d, form, &tags, DT_GNU_HASH, ".gnu.hash",
			   (GElf_Shdr){.sh_type = SHT_GNU_HASH, .sh_link = table},
			   &gnu_hash.buffer);
	const uint64_t rest[] = {DT_STRSZ, sizeof(NAMES), DT_SYMENT, header.sh_entsize, DT_NULL, 0};

	for (size_t i = 0; i < ARRAY_LEN(rest); i++)
		fields_put_word(&tags, rest[i]);
	draft_add(d, ".dynamic",
		  (GElf_Shdr){.sh_type = SHT_DYNAMIC,
			      .sh_flags = SHF_ALLOC,
			      .sh_link = names,
			      .sh_entsize = 2 * (uint64_t)arch->word_size},
		  &tags.buffer);
	draft_add_segment(d, PT_DYNAMIC);
}

static void add_packed(struct draft *d, const struct form *form, const char *name, GElf_Shdr header,
		       const struct buffer *contents)
{
	AUTO_FIELDS packed = {.arch = d->file.arch};

	if (g_str_has_prefix(name, ".zdebug")) {
		buffer_put(&packed.buffer, "ZLIB", 4);
		store_uint(buffer_extend(&packed.buffer, 8), 8, true, contents->size);
	} else if (form->traits & FORM_ZLIB_SYMBOLS) {
		header.sh_flags = SHF_COMPRESSED;
		fields_put(&packed, 4, ELFCOMPRESS_ZLIB);
		fields_align(&packed, packed.arch->word_size);
		fields_put_word(&packed, contents->size);
		fields_put_word(&packed, packed.arch->word_size);
	}
	packing_put(&packed.buffer, packed.buffer.size ? PACKING_ZLIB : PACKING_NONE, contents);
	draft_add(d, name, header, &packed.buffer);
}

void program_add_symtab(struct draft *d, const struct form *form)
{
	static const uint8_t zeros[4 * SYMBOLS];
	const struct buffer indexes = {(uint8_t *)zeros, sizeof(zeros)};
	const bool is_before = form->traits & FORM_SHNDX_BEFORE;
	AUTO_FIELDS symbols = {.arch = d->file.arch};
	GElf_Shdr header = put_symbols(&symbols, d);

	header.sh_type = SHT_SYMTAB;
	header.sh_link = d->header.e_shnum;
	add_packed(d, form, form->traits & FORM_ZDEBUG_NAMES ? ".zdebug_str" : ".strtab",
		   (GElf_Shdr){.sh_type = SHT_STRTAB},
		   &(struct buffer){(uint8_t *)NAMES, sizeof(NAMES)});
	const GElf_Shdr extension = {.sh_type = SHT_SYMTAB_SHNDX,
				     .sh_link = d->header.e_shnum + is_before,
				     .sh_entsize = 4};

	if (is_before)
		add_packed(d, form, ".symtab_shndx", extension, &indexes);
	add_packed(d, form, ".symtab", header, &symbols.buffer);
	if (form->traits & FORM_SHNDX_AFTER)
		add_packed(d, form, ".symtab_shndx", extension, &indexes);
}

#include "harness/modules/jit.h"

#include "harness/modules/debugfile.h"
#include "harness/modules/jit_elf.h"
#include "harness/tables/relocation.h"

enum {
	/* FDEs this close are one module. Other code hardly fits between: JITs align to 16. */
	MOST_PADDING = 15,
	/* Each file repeats the whole table, so a large one for scattered code has to be refused.
	 */
	MOST_FILE_BYTES = 1 << 28,
	MOST_ENTRY_BYTES = 1 << 24,
};

struct range {
	uint64_t start, end;
};

void jit_code_destroy(struct jit_code *code)
{
	if (code)
		buffer_deinit(&code->file);
	g_free(code);
}

bool jit_code_equal(const struct jit_code *a, const struct jit_code *b)
{
	return a->file.size == b->file.size &&
	       (!a->file.size || memcmp(a->file.bytes, b->file.bytes, a->file.size) == 0);
}

static GPtrArray *make_codes(const struct jit_source *source, const GArray *ranges,
			     const struct cfi_section *table, const GArray *symbols,
			     const char *unreadable)
{
	GPtrArray *codes = g_ptr_array_new();

	if ((uint64_t)ranges->len * table->size > MOST_FILE_BYTES)
		unreadable = "the CFI that was registered is too large";
	for (guint i = 0; i < ranges->len; i++) {
		const struct range *range = &g_array_index(ranges, struct range, i);
		struct buffer text = {0};

		/* An FDE for memory that is not there describes nothing that can run. */
		if (source->read(source->context, range->start, range->end - range->start, &text)) {
			struct jit_code *code = g_new(struct jit_code, 1);

			*code = (struct jit_code){
				.start = range->start, .end = range->end, .unreadable = unreadable};
			if (!unreadable)
				jit_elf_write(code, source, &text, table, symbols);
			g_ptr_array_add(codes, code);
		}
		buffer_deinit(&text);
	}
	return codes;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void join_neighbours(GArray *ranges)
{
	struct range *all = (struct range *)ranges->data;
	guint kept = 0;

	g_array_sort(ranges, compare_ranges);
	for (guint i = 0; i < ranges->len; i++) {
		if (kept && all[i].start <= all[kept - 1].end + MOST_PADDING)
			all[kept - 1].end = MAX(all[kept - 1].end, all[i].end);
		else
			all[kept++] = all[i];
	}
	g_array_set_size(ranges, kept);
}

/* What an unwinder reads of a registered table. */
struct extent {
	uint64_t start, end; /* from the first CIE that is needed, to the end of the last entry */
	bool has_later_cie;  /* libgcc takes the distance to a CIE as signed; our reader does not */
	const char *damage;
};

static bool read_u32(const struct jit_source *source, uint64_t address, uint32_t *value)
{
	__attribute__((cleanup(buffer_deinit))) struct buffer bytes = {0};

	if (!source->read(source->context, address, sizeof(*value), &bytes))
		return false;
	*value = (uint32_t)load_uint(bytes.bytes, sizeof(*value), source->arch->big_endian);
	return true;
}

/* Adds the entry at the extent's end. False if there is none. */
static bool add_entry(const struct jit_source *source, struct extent *extent, bool one_fde)
{
	const uint64_t id_at = extent->end + sizeof(uint32_t);
	uint32_t length, id, word;

	if (!read_u32(source, extent->end, &length)) {
		extent->damage = "it does not end in a zero, but at memory that cannot be read";
		return false;
	}
	if (!length)
		return false;
	if (length < sizeof(id) || length > MOST_ENTRY_BYTES || !read_u32(source, id_at, &id) ||
	    !read_u32(source, id_at + length - sizeof(word), &word)) {
		extent->damage =
			"an entry has an impossible length, or the closing zero is missing";
		return false;
	}
	if (one_fde && !id) {
		extent->damage =
			"it begins with a CIE, but LLVM's libunwind takes one FDE at a time";
		return false;
	}
	const uint64_t cie = id_at - (uint64_t)(int64_t)(int32_t)id;

	if (id && id <= MOST_FILE_BYTES && read_u32(source, cie, &word))
		extent->start = MIN(extent->start, cie);
	extent->has_later_cie |=
		(int32_t)id < 0 && read_u32(source, cie + sizeof(word), &word) && !word;
	extent->end = id_at + length;
	return true;
}

GPtrArray *jit_read_frames(const struct jit_source *source, uint64_t address, bool one_fde,
			   const char **damage)
{
	g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct range));
	__attribute__((cleanup(buffer_deinit))) struct buffer bytes = {0};
	struct extent extent = {.start = address, .end = address};

	while (add_entry(source, &extent, one_fde) && !one_fde)
		;
	*damage = extent.damage;
	if (!source->read(source->context, extent.start, extent.end - extent.start, &bytes)) {
		*damage = *damage ?: "some of the memory between its entries cannot be read";
		return g_ptr_array_new();
	}
	buffer_put_uint(&bytes, 4, 0);
	const struct image image = {.arch = source->arch};
	const struct cfi_section table = {.image = &image,
					  .bytes = bytes.bytes,
					  .size = bytes.size,
					  .address = extent.start,
					  .kind = TABLE_EH_FRAME};
	size_t offset = address - extent.start;
	struct cfi_entry entry;

	for (enum entry_status status;
	     (status = cfi_read_entry(&table, &offset, &entry)) != CFI_END;) {
		if (status == CFI_DAMAGED && !extent.has_later_cie)
			*damage = *damage ?: "one of its FDEs, or that FDE's CIE, cannot be read";
		if (status == CFI_ENTRY && cfi_entry_describes_code(&entry) &&
		    source->is_wanted(source->context, entry.start))
			g_array_append_vals(ranges, &(struct range){entry.start, entry.end}, 1);
	}
	join_neighbours(ranges);
	return make_codes(source, ranges, &table, NULL, NULL);
}

static void add_symbols(GArray *symbols, Elf *elf, Elf_Scn *scn, const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(scn, NULL);
	GElf_Sym sym;
	bool in_code;

	for (int i = 1; gelf_getsym(data, i, &sym); i++) {
		struct symbol symbol = {.size = sym.st_size,
					.name = elf_strptr(elf, header->sh_link, sym.st_name)};

		if (GELF_ST_TYPE(sym.st_info) == STT_FUNC && symbol.name && *symbol.name &&
		    symbol_address(elf, &sym, &symbol.address, &in_code))
			g_array_append_val(symbols, symbol);
	}
}

static GPtrArray *read_elf(const struct jit_source *source, Elf *elf)
{
	g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct range));
	g_autoptr(GArray) symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));
	const struct image image = {.arch = source->arch};
	Elf_Scn *eh_frame = elf_section_named(elf, ".eh_frame");
	Elf_Scn *frames = eh_frame ?: elf_section_named(elf, ".debug_frame");
	const Elf_Data *data = elf_rawdata(frames, NULL);
	const char *unreadable = NULL;
	GElf_Shdr header;

	if (!data || !data->d_buf || !gelf_getshdr(frames, &header))
		return g_ptr_array_new();
	struct cfi_section table = {.image = &image,
				    .bytes = data->d_buf,
				    .size = data->d_size,
				    .address = header.sh_addr,
				    .kind = eh_frame ? TABLE_EH_FRAME : TABLE_DEBUG_FRAME};

	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn)) && gelf_getshdr(scn, &header);) {
		const struct range range = {header.sh_addr, header.sh_addr + header.sh_size};

		if (header.sh_flags & SHF_EXECINSTR && range.start && range.start < range.end &&
		    source->is_wanted(source->context, range.start))
			g_array_append_val(ranges, range);
		if (header.sh_type == SHT_SYMTAB)
			add_symbols(symbols, elf, scn, &header);
	}
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn)) && gelf_getshdr(scn, &header);) {
		if ((header.sh_type != SHT_RELA && header.sh_type != SHT_REL) ||
		    header.sh_info != elf_ndxscn(frames) || !ranges->len)
			continue;
		if (!table_relocate(&table, elf, scn, g_array_index(ranges, struct range, 0).start))
			unreadable =
				"the CFI that it gave to gdb has relocations of an unknown kind";
	}
	return make_codes(source, ranges, &table, symbols, unreadable);
}

GPtrArray *jit_read_symbol_file(const struct jit_source *source, uint64_t address, uint64_t size)
{
	struct buffer bytes = {0};

	elf_version(EV_CURRENT);
	Elf *elf = source->read(source->context, address, size, &bytes)
			   ? elf_memory((char *)bytes.bytes, bytes.size)
			   : NULL;
	GPtrArray *codes = elf_kind(elf) == ELF_K_ELF ? read_elf(source, elf) : g_ptr_array_new();

	elf_end(elf);
	buffer_deinit(&bytes);
	return codes;
}

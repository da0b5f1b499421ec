#include "harness/checker/damage.h"

#include "harness/tables/dwarf.h"

/* A version and three encodings, the last of which linkers always write as this. */
bool has_search_table(const struct image *image)
{
	const struct cfi_section *hdr = &image->eh_frame_hdr;

	return hdr->size >= 4 && hdr->bytes[2] != PE_OMIT &&
	       hdr->bytes[3] == (PE_DATAREL | PE_SDATA4);
}

enum search_result {
	SEARCH_BROKEN,
	SEARCH_NOTHING,
	SEARCH_FOUND,
};

/* Searches as an unwinder does. *FDE is the address of the last FDE that starts at or below. */
static enum search_result search(const struct image *image, uint64_t address, uint64_t *fde)
{
	const struct cfi_section *hdr = &image->eh_frame_hdr;
	const uint64_t mask = arch_word_mask(image->arch);
	struct cursor c = cursor_over(hdr->bytes + 4, hdr->size - 4, image->arch->big_endian);
	const uint64_t frames = cfi_read_pointer(hdr, &c, hdr->bytes[1], 0);
	const uint64_t count = cfi_read_pointer(hdr, &c, hdr->bytes[2], 0);
	enum search_result result = SEARCH_NOTHING;

	if (hdr->bytes[0] != 1 || !cursor_ok(&c) || count > c.left / 8 ||
	    frames != image->tables[TABLE_EH_FRAME].address)
		return SEARCH_BROKEN;
	for (uint64_t low = 0, high = count; low < high;) {
		const uint64_t middle = (low + high) / 2;
		struct cursor pair = cursor_over(c.at + 8 * middle, 8, c.big_endian);

		if (((hdr->address + (uint64_t)cursor_int(&pair, 4)) & mask) > address) {
			high = middle;
			continue;
		}
		*fde = (hdr->address + (uint64_t)cursor_int(&pair, 4)) & mask;
		result = SEARCH_FOUND;
		low = middle + 1;
	}
	return result;
}

static struct damage damage_by_search(const struct image *image, const struct cfi_entry *entry,
				      uint64_t address)
{
	const struct cfi_section *frames = &image->tables[TABLE_EH_FRAME];
	struct cfi_entry found;
	uint64_t fde = 0;
	const enum search_result result = search(image, address, &fde);
	size_t offset = fde - frames->address;

	if (entry && result == SEARCH_FOUND && offset == entry->offset)
		return (struct damage){0};
	const enum entry_status status =
		result == SEARCH_FOUND ? cfi_read_entry(frames, &offset, &found) : CFI_NO_ENTRY;
	const bool covers = status == CFI_ENTRY && address >= found.start && address < found.end;

	/* A linker may leave two FDEs for the same code, and index either. */
	if (entry && !covers)
		return (struct damage){
			"eh_frame_hdr",
			"the search table of .eh_frame_hdr does not lead to its FDE"};
	if (!entry && (covers || status == CFI_DAMAGED ||
		       (status == CFI_END && fde - frames->address < frames->size)))
		return (struct damage){"eh_frame",
				       "its FDE, its CIE or an entry before them cannot be read"};
	return (struct damage){0};
}

/* An unwinder may bisect SFrame's FDEs if the header says that they are sorted. */
static struct damage damage_by_order(const struct cfi_entry *entry, uint64_t address)
{
	struct cfi_entry probe = {0};
	size_t first, size, high;
	bool covers = false;

	if (!sframe_claims_order(entry->section, &first, &size, &high))
		return (struct damage){0};
	for (size_t low = 0; low < high;) {
		const size_t middle = (low + high) / 2;

		cfi_read_entry(entry->section, &(size_t){first + middle * size}, &probe);
		if (probe.start > address) {
			high = middle;
			continue;
		}
		/* An empty function may share the address of the one that is sought. */
		covers = address < probe.end || probe.start == entry->start;
		low = middle + 1;
	}
	return covers ? (struct damage){0}
		      : (struct damage){sframe_format.name, "the FDEs are said to be sorted, but a "
							    "search does not lead to its own"};
}

struct damage damage_at(const struct module *module, table_order tables,
			const struct cfi_entry *entry, uint64_t address)
{
	const bool indexed = has_search_table(module->image);
	struct damage damage = {0};

	if (entry && entry->section->kind == TABLE_SFRAME)
		return damage_by_order(entry, address);
	tables_each (kind, entry ? TABLE_ALONE(entry->section->kind) : tables) {
		if (kind == TABLE_EH_FRAME && indexed)
			damage = damage_by_search(module->image, entry, address);
		else if (!entry && module_has_unreadable_entry(module, kind))
			damage = (struct damage){table_formats[kind]->name,
						 "the table has an entry that cannot be read, and "
						 "that may be this code's"};
		if (damage.table)
			break;
	}
	return damage;
}

/* The SFrame reader. The input's first byte chooses the target, and the rest is the section. */
#include "harness/libfuzzer/target.h"

enum {
	MOST_ROWS = 64 /* of one FDE, which may claim gigabytes of code */
};

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
	return 0;
}

static void read_rows(const struct cfi_entry *entry)
{
	struct cfi_row row;
	uint64_t address = entry->start;

	for (int i = 0; i < MOST_ROWS && address < entry->end; i++, address = row.end) {
		if (cfi_row_at(entry, address, &row) != ROW_FOUND)
			return;
		REQUIRE(row.start <= address && address < row.end && row.end <= entry->end);
		REQUIRE(row.rule_count <= 2 && row.cfa.kind != CFA_IS_UNDEFINED);
	}
	cfi_row_at(entry, entry->end - 1, &row);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	const struct image image = {.arch = arches[data[0] % arch_count]};
	const struct cfi_section section = {.image = &image,
					    .bytes = data + 1,
					    .size = size - 1,
					    .address = 0x10000,
					    .kind = TABLE_SFRAME};
	struct cfi_entry entry;
	enum entry_status status;

	if (sframe_format.refuse(&section))
		return 0;
	for (size_t offset = 0, before = 0;
	     (status = cfi_read_entry(&section, &offset, &entry)) != CFI_END; before = offset) {
		REQUIRE(before < offset && offset <= section.size);
		if (status == CFI_ENTRY && cfi_entry_describes_code(&entry))
			read_rows(&entry);
	}
	return 0;
}

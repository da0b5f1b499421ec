#include "harness/tables/table.h"

const struct table_format *const table_formats[TABLE_KINDS] = {
	[TABLE_EH_FRAME] = &eh_frame_format,
	[TABLE_DEBUG_FRAME] = &debug_frame_format,
	[TABLE_EXIDX] = &exidx_format,
};

enum entry_status cfi_read_entry(const struct cfi_section *section, size_t *offset,
				 struct cfi_entry *entry)
{
	entry->section = section;
	entry->offset = *offset;
	return table_formats[section->kind]->read_entry(section, offset, entry);
}

enum row_status cfi_row_at(const struct cfi_entry *entry, uint64_t address, struct cfi_row *row)
{
	if (!entry)
		return ROW_ABSENT;
	cfi_row_init(row, entry->start, entry->end);
	return table_formats[entry->section->kind]->read_row(entry, address, row) ? ROW_FOUND
										  : ROW_DAMAGED;
}

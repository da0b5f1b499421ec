#include "harness/tables/table.h"

#include <strings.h>

const struct table_format *const table_formats[TABLE_KINDS] = {
	[TABLE_EH_FRAME] = &eh_frame_format,
	[TABLE_DEBUG_FRAME] = &debug_frame_format,
	[TABLE_EXIDX] = &exidx_format,
	[TABLE_SFRAME] = &sframe_format,
};

table_order tables_among(table_order order, unsigned kinds)
{
	table_order kept = 0;
	unsigned count = 0;

	tables_each (kind, order) {
		if (kind < TABLE_KINDS && kinds >> kind & 1)
			kept |= TABLE_ALONE(kind) << 8 * count++;
	}
	return kept;
}

bool tables_add(table_order *order, const char *name)
{
	unsigned count = 0;

	for (table_order left = *order; left; left >>= 8)
		count++;
	for (unsigned kind = 0; kind < TABLE_KINDS; kind++) {
		if (!tables_among(*order, 1U << kind) &&
		    strcasecmp(name + (*name == '.'), table_formats[kind]->name) == 0) {
			*order |= TABLE_ALONE(kind) << 8 * count;
			return true;
		}
	}
	return false;
}

enum entry_status cfi_read_entry(const struct cfi_section *section, size_t *offset,
				 struct cfi_entry *entry)
{
	entry->section = section;
	entry->offset = *offset;
	const enum entry_status status =
		table_formats[section->kind]->read_entry(section, offset, entry);

	if (status == CFI_ENTRY && section->code_shift && cfi_entry_describes_code(entry)) {
		entry->start += section->code_shift;
		entry->end += section->code_shift;
	}
	return status;
}

static enum row_status read_row(const struct cfi_entry *entry, uint64_t address,
				struct cfi_row *row)
{
	cfi_row_init(row, entry->start, entry->end);
	return table_formats[entry->section->kind]->read_row(entry, address, row) ? ROW_FOUND
										  : ROW_DAMAGED;
}

enum row_status cfi_row_at(const struct cfi_entry *entry, uint64_t address, struct cfi_row *row)
{
	if (!entry)
		return ROW_ABSENT;
	const uint64_t shift = entry->section->code_shift;

	if (!shift)
		return read_row(entry, address, row);
	/* DW_CFA_set_loc holds an address as the table has it. */
	struct cfi_entry as_written = *entry;

	as_written.start -= shift;
	as_written.end -= shift;
	const enum row_status status = read_row(&as_written, address - shift, row);

	row->start += shift;
	row->end += shift;
	return status;
}

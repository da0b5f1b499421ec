/*
 * Unwind tables behind one interface. A table is a list of entries, each for a range of code, and
 * an entry gives a row for any address in its range. Finding the entry is left to the caller: the
 * checker and libframecheck each do that in their own way, so that they cannot share a mistake.
 */
#pragma once

#include "harness/tables/image.h"
#include "harness/tables/row.h"

/* What DWARF entries share (DWARF 5 section 6.4.1; LSB "Exception Frames"). */
struct cie {
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_column;
	/* DW_EH_PE values. The last is DW_EH_PE_omit if there is no personality routine. */
	uint8_t pointer_encoding, personality_encoding;
	uint8_t version;
	bool is_64_bit, has_lsda;
	uint8_t segment_size;
	bool has_augmentation_data;
	bool signal_frame;
	struct cursor instructions;
};

struct cfi_entry {
	const struct cfi_section *section;
	size_t offset; /* in the section */
	uint64_t start, end;
	struct cursor instructions; /* in the table's own language */
	struct cie cie;		    /* in DWARF's tables only */
};

enum entry_status {
	CFI_ENTRY,
	CFI_NO_ENTRY, /* something that describes no code, such as a CIE */
	CFI_DAMAGED,  /* this cannot be read, but the next may */
	CFI_END,
};

enum row_status {
	ROW_ABSENT,
	ROW_DAMAGED,
	ROW_FOUND,
};

struct table_format {
	const char *name;    /* in reports */
	const char *section; /* where an ELF file has it */
	uint32_t segment;    /* if not 0, it is found by this PT_ type instead */
	uint16_t machine;    /* if not 0, only this EM_ target has it */
	enum entry_status (*read_entry)(const struct cfi_section *section, size_t *offset,
					struct cfi_entry *entry);
	/* ROW arrives with the entry's range and no rules. */
	bool (*read_row)(const struct cfi_entry *entry, uint64_t address, struct cfi_row *row);
};

extern const struct table_format *const table_formats[TABLE_KINDS];
extern const struct table_format eh_frame_format, debug_frame_format, exidx_format;

/* Reads what is at *OFFSET and moves *OFFSET past it. ENTRY is filled for CFI_ENTRY only. */
enum entry_status cfi_read_entry(const struct cfi_section *section, size_t *offset,
				 struct cfi_entry *entry);

/* The row for ADDRESS. ENTRY is the one that covers it, or NULL. */
enum row_status cfi_row_at(const struct cfi_entry *entry, uint64_t address, struct cfi_row *row);

/* Linkers leave the FDEs of discarded functions in .debug_frame, starting at 0. */
static inline bool cfi_entry_describes_code(const struct cfi_entry *entry)
{
	return entry->start != 0 && entry->start < entry->end;
}

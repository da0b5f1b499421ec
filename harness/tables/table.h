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
	bool has_long_return_column;	   /* of more than one byte */
	bool has_b_key, has_tagged_frames; /* aarch64's augmentations B and G */
	uint8_t segment_size;
	bool has_augmentation_data;
	bool signal_frame;
	struct cursor instructions;
};

/* What an SFrame FDE and its section's header say of the rows. */
struct sframe_form {
	uint32_t row_count;
	uint8_t version;
	uint8_t start_size; /* the bytes of a row's address */
	uint8_t period;	    /* the rows repeat after so many bytes of code; 0 if they do not */
	int8_t fixed_fp, fixed_ra; /* offsets from the CFA that hold in every row, or 0 */
	bool is_flexible, signal_frame;
	bool start_is_pcrel; /* the function's address is relative to its own field */
};

struct cfi_entry {
	const struct cfi_section *section;
	size_t offset; /* in the section */
	uint64_t start, end;
	struct cursor instructions; /* in the table's own language */
	union {
		struct cie cie;
		struct sframe_form sframe;
	};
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
	uint32_t segment;    /* if not 0, the PT_ type that leads to it without section headers */
	uint16_t machine;    /* if not 0, that type means so only on this EM_ target */
	bool only_at_calls;  /* its rows need not hold at other instructions */
	/* May be NULL. Why a section is in a form that we do not know, or NULL. */
	const char *(*refuse)(const struct cfi_section *section);
	enum entry_status (*read_entry)(const struct cfi_section *section, size_t *offset,
					struct cfi_entry *entry);
	/* ROW arrives with the entry's range and no rules. */
	bool (*read_row)(const struct cfi_entry *entry, uint64_t address, struct cfi_row *row);
};

extern const struct table_format *const table_formats[TABLE_KINDS];
extern const struct table_format eh_frame_format, debug_frame_format, exidx_format, sframe_format;

/* An order of tables is a byte for each, the first one lowest: its kind plus 1. */
typedef uint64_t table_order;
_Static_assert(TABLE_KINDS <= sizeof(table_order), "an order has a byte for each kind");

#define TABLE_ALONE(kind) ((table_order)(kind) + 1)
enum {
	/* What an unwinder is taken to read unless it says otherwise. */
	USUAL_TABLES = TABLE_ALONE(TABLE_EH_FRAME) | TABLE_ALONE(TABLE_DEBUG_FRAME) << 8 |
		       TABLE_ALONE(TABLE_EXIDX) << 16,
	ALL_TABLES = USUAL_TABLES | TABLE_ALONE(TABLE_SFRAME) << 24,
};

#define tables_each(kind, order)                        \
	for (table_order kind##_left = (order), (kind); \
	     (kind) = (kind##_left & 0xff) - 1, kind##_left; kind##_left >>= 8)

/* ORDER without the tables that have no bit in KINDS. */
table_order tables_among(table_order order, unsigned kinds);

/* Appends the table of that name, whatever its case, with or without a dot. False if there is none,
 * or if ORDER has it. */
bool tables_add(table_order *order, const char *name);

/* Whether an SFrame section says that its FDEs are sorted. *FIRST and *SIZE are then their place.
 */
bool sframe_claims_order(const struct cfi_section *section, size_t *first, size_t *size,
			 size_t *count);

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

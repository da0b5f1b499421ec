/* CIEs and FDEs of .eh_frame and .debug_frame (DWARF 5 section 6.4.1; LSB "Exception Frames"). */
#pragma once

#include "harness/cfi/image.h"

struct cie {
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_column;
	uint8_t pointer_encoding;
	uint8_t segment_size;
	bool has_augmentation_data;
	bool signal_frame;
	struct cursor instructions;
};

struct fde {
	const struct cfi_section *section;
	size_t offset; /* in the section */
	uint64_t start, end;
	struct cie cie;
	struct cursor instructions;
};

enum cfi_entry {
	CFI_FDE,
	CFI_CIE,     /* or the zero length that ends one object file's entries */
	CFI_DAMAGED, /* this entry cannot be read, but the next may */
	CFI_END,
};

/* Reads the entry at *OFFSET and moves *OFFSET past it. FDE is filled for CFI_FDE only. */
enum cfi_entry cfi_read_entry(const struct cfi_section *section, size_t *offset, struct fde *fde);

/* A DW_EH_PE pointer at C, which lies inside SECTION. FUNCTION is the base of DW_EH_PE_funcrel. */
uint64_t cfi_read_pointer(const struct cfi_section *section, struct cursor *c, uint8_t encoding,
			  uint64_t function);

/* Linkers leave the FDEs of discarded functions in .debug_frame, starting at 0. */
static inline bool fde_describes_code(const struct fde *fde)
{
	return fde->start != 0 && fde->start < fde->end;
}

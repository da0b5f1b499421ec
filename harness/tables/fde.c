/* CIEs and FDEs of .eh_frame and .debug_frame. */

#include "harness/tables/dwarf.h"

static uint64_t address_of(const struct cfi_section *section, const struct cursor *c)
{
	return section->address + (uint64_t)(c->at - section->bytes);
}

static uint64_t read_encoded(struct cursor *c, uint8_t format, size_t word_size)
{
	switch (format) {
	case PE_ABSPTR:
		return cursor_uint(c, word_size);
	case PE_SIGNED:
		return (uint64_t)cursor_int(c, word_size);
	case PE_ULEB128:
		return cursor_uleb(c);
	case PE_SLEB128:
		return (uint64_t)cursor_sleb(c);
	case PE_UDATA2 ... PE_UDATA8:
		return cursor_uint(c, (size_t)2 << (format - PE_UDATA2));
	case PE_SDATA2 ... PE_SDATA8:
		return (uint64_t)cursor_int(c, (size_t)2 << (format - PE_SDATA2));
	default:
		cursor_fail(c);
		return 0;
	}
}

uint64_t cfi_read_pointer(const struct cfi_section *section, struct cursor *c, uint8_t encoding,
			  uint64_t function)
{
	const struct arch *arch = section->image->arch;
	uint64_t value = 0;

	if (!cursor_ok(c))
		return 0;
	switch (encoding & PE_BASE_MASK) {
	case PE_ABSPTR:
		break;
	case PE_PCREL:
		value = address_of(section, c);
		break;
	case PE_TEXTREL:
		value = section->image->text_base;
		break;
	case PE_DATAREL:
		value = section->data_base;
		break;
	case PE_FUNCREL:
		value = function;
		break;
	case PE_ALIGNED:
		cursor_bytes(c, -address_of(section, c) & (arch->word_size - 1U));
		break;
	default:
		cursor_fail(c);
	}
	value += read_encoded(c, encoding & PE_FORMAT_MASK, arch->word_size);
	value &= arch_word_mask(arch);
	if (encoding & PE_INDIRECT) {
		struct cursor target = image_bytes_at(section->image, value);

		value = cursor_uint(&target, arch->word_size);
		if (!cursor_ok(&target))
			cursor_fail(c);
	}
	return value;
}

struct entry {
	struct cursor body; /* after the id */
	size_t next;
	bool is_cie, is_64_bit;
	uint64_t cie_offset;
};

static bool read_header(const struct cfi_section *section, uint64_t offset, struct entry *entry)
{
	struct cursor c =
		cursor_over(section->bytes, section->size, section->image->arch->big_endian);
	size_t id_size = 4;

	cursor_bytes(&c, offset);
	uint64_t length = cursor_u32(&c);

	if (length == UINT32_MAX) {
		length = cursor_u64(&c);
		/*
		 * The LSB keeps .eh_frame's id at four bytes, but binutils, gdb
		 * and libdw widen it.
		 */
		id_size = 8;
	}
	entry->body = cursor_take(&c, length);
	if (!cursor_ok(&c))
		return false;
	entry->next = (size_t)(c.at - section->bytes);
	uint64_t id_offset = entry->next - length;
	uint64_t id = cursor_uint(&entry->body, id_size);

	entry->is_64_bit = id_size == 8;
	entry->is_cie =
		length == 0 || id == (section->kind == TABLE_DEBUG_FRAME ? size_mask(id_size) : 0);
	entry->cie_offset = section->kind == TABLE_DEBUG_FRAME ? id : id_offset - id;
	return true;
}

static bool read_augmentation(const struct cfi_section *section, const char *letters,
			      struct cursor *c, struct cie *cie)
{
	struct cursor data = {.failed = false};

	cie->has_augmentation_data = *letters == 'z';
	if (cie->has_augmentation_data) {
		letters++;
		data = cursor_take(c, cursor_uleb(c));
	}
	for (; *letters; letters++) {
		if (*letters == 'R') {
			cie->pointer_encoding = cursor_u8(&data);
		} else if (*letters == 'P') {
			const uint8_t encoding = cie->personality_encoding = cursor_u8(&data);

			if (encoding != PE_OMIT)
				cfi_read_pointer(section, &data, encoding & ~PE_INDIRECT, 0);
		} else if (*letters == 'L') {
			cie->has_lsda = cursor_u8(&data) != PE_OMIT;
		} else if (*letters == 'S') {
			cie->signal_frame = true;
		} else if (*letters == 'B') {
			cie->has_b_key = true;
		} else if (*letters == 'G') {
			cie->has_tagged_frames = true;
		} else {
			/* What an unknown letter adds can be skipped only by the length. */
			return cie->has_augmentation_data && cursor_ok(&data);
		}
	}
	return cursor_ok(&data);
}

static bool read_cie(const struct cfi_section *section, uint64_t offset, struct cie *cie)
{
	const struct arch *arch = section->image->arch;
	struct entry entry;

	if (!read_header(section, offset, &entry) || !entry.is_cie)
		return false;
	struct cursor *c = &entry.body;
	uint8_t version = cursor_u8(c);
	const char *augmentation = cursor_string(c);

	*cie = (struct cie){.pointer_encoding = PE_ABSPTR,
			    .personality_encoding = PE_OMIT,
			    .version = version,
			    .is_64_bit = entry.is_64_bit};
	if (version != 1 && version != 3 && version != 4)
		return false;
	if (strncmp(augmentation, "eh", 2) == 0) { /* GCC 2's exception table pointer */
		cursor_bytes(c, arch->word_size);
		augmentation += 2;
	}
	if (version == 4) {
		uint8_t address_size = cursor_u8(c);

		cie->segment_size = cursor_u8(c);
		if (address_size != 4 && address_size != 8)
			return false;
		cie->pointer_encoding = address_size == 4 ? PE_UDATA4 : PE_UDATA8;
	}
	cie->code_alignment = cursor_uleb(c);
	cie->data_alignment = cursor_sleb(c);
	const size_t before_column = c->left;

	cie->return_column = version == 1 ? cursor_u8(c) : cursor_uleb(c);
	cie->has_long_return_column = before_column - c->left > 1;
	if (!read_augmentation(section, augmentation, c, cie))
		return false;
	cie->instructions = *c;
	return cursor_ok(c);
}

static enum entry_status read_fde(const struct cfi_section *section, size_t *offset,
				  struct cfi_entry *fde)
{
	struct entry entry;

	if (!read_header(section, *offset, &entry))
		return CFI_END;
	*offset = entry.next;
	if (entry.is_cie)
		return CFI_NO_ENTRY;
	if (!read_cie(section, entry.cie_offset, &fde->cie))
		return CFI_DAMAGED;
	struct cursor *c = &entry.body;
	const uint8_t encoding = fde->cie.pointer_encoding;

	cursor_bytes(c, fde->cie.segment_size);
	fde->start = cfi_read_pointer(section, c, encoding, 0);
	fde->end = fde->start + cfi_read_pointer(section, c, encoding & PE_FORMAT_MASK, 0);
	if (fde->cie.has_augmentation_data)
		cursor_bytes(c, cursor_uleb(c));
	fde->instructions = *c;
	return cursor_ok(c) ? CFI_ENTRY : CFI_DAMAGED;
}

const struct table_format eh_frame_format = {.name = "eh_frame",
					     .section = ".eh_frame",
					     .read_entry = read_fde,
					     .read_row = fde_read_row};
const struct table_format debug_frame_format = {.name = "debug_frame",
						.section = ".debug_frame",
						.read_entry = read_fde,
						.read_row = fde_read_row};

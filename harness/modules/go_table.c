#include "harness/modules/go_table.h"

/* Each is named by the first release that wrote it. */
static const uint32_t GO_1_2 = 0xfffffffb, GO_1_16 = 0xfffffffa, GO_1_18 = 0xfffffff0,
		      GO_1_20 = 0xfffffff1;

enum {
	HEAD_SIZE = 8, /* the magic, two zeros, and the sizes of an instruction and a pointer */
	/* Words after the head. */
	TEXT_START_WORD = 2,
	FUNCTIONS_WORD_1_16 = 6,
	FUNCTIONS_WORD = 7,
};

static uint64_t number_at(const struct image *image, uint64_t address, size_t size)
{
	struct cursor c = image_bytes_at(image, address);

	return cursor_uint(&c, size);
}

/* In a position-independent file, the value may be only in the relocation. */
static uint64_t pointer_at(const struct image *image, uint64_t address)
{
	const uint64_t stored = number_at(image, address, image->arch->word_size);
	GElf_Shdr header;
	GElf_Rela rela;

	for (Elf_Scn *scn = NULL; !stored && (scn = elf_nextscn(image->elf, scn));) {
		if (!gelf_getshdr(scn, &header) || header.sh_type != SHT_RELA)
			continue;
		Elf_Data *data = elf_getdata(scn, NULL);

		for (int i = 0; gelf_getrela(data, i, &rela); i++) {
			if (rela.r_offset == address)
				return (uint64_t)rela.r_addend;
		}
	}
	return stored;
}

/* A row for each function has its address and its data's place; a last address ends the code. */
static bool read_table(const struct image *image, uint64_t table, uint32_t magic, uint64_t *start,
		       uint64_t *end)
{
	const uint64_t word = image->arch->word_size, words = table + HEAD_SIZE;
	const uint64_t count = number_at(image, words, word);
	const bool has_offsets = magic == GO_1_18 || magic == GO_1_20;
	const uint64_t place = has_offsets ? FUNCTIONS_WORD : FUNCTIONS_WORD_1_16;
	const uint64_t rows = magic == GO_1_2
				      ? words + word
				      : table + number_at(image, words + place * word, word);

	if (!count || count > image_bytes_at(image, rows).left / (2 * (has_offsets ? 4 : word)))
		return false;
	if (has_offsets) {
		const uint64_t text =
			pointer_at(image, words + TEXT_START_WORD * word) ?: image->text_base;

		*start = text + number_at(image, rows, 4);
		*end = text + number_at(image, rows + count * 8, 4);
	} else {
		*start = pointer_at(image, rows);
		*end = pointer_at(image, rows + count * 2 * word);
	}
	return *start < *end && *end - *start <= image_bytes_at(image, *start).left;
}

/* An external linker may merge the table's section into another, so it is known by its head. */
bool go_table_find_code(const struct image *image, uint64_t *start, uint64_t *end)
{
	for (size_t i = 0; image->is_go && i < image->segment_count; i++) {
		const GElf_Phdr *segment = &image->segments[i];
		const struct cursor all = image_bytes_at(image, segment->p_vaddr);

		for (size_t at = 0; segment->p_type == PT_LOAD && at + HEAD_SIZE <= all.left;
		     at += sizeof(uint32_t)) {
			const uint8_t *head = all.at + at;

			if (head[1] != 0xff || head[4] || head[5] ||
			    head[7] != image->arch->word_size)
				continue;
			const uint32_t magic = (uint32_t)load_uint(head, 4, all.big_endian);

			if ((magic == GO_1_2 || magic == GO_1_16 || magic == GO_1_18 ||
			     magic == GO_1_20) &&
			    read_table(image, segment->p_vaddr + at, magic, start, end))
				return true;
		}
	}
	return false;
}

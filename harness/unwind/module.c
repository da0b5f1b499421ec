#include "harness/unwind/module.h"

#include <fcntl.h>
#include <stdlib.h>

#include "harness/base/io.h"
#include "harness/cfi/dwarf.h"

bool unwind_module_init(struct unwind_module *module, const char *path, const char *debug_path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int debug_fd = debug_path ? open(debug_path, O_RDONLY | O_CLOEXEC) : -1;
	struct fc_error err;

	*module = (struct unwind_module){.image = fd < 0 ? NULL : image_open(fd, debug_fd, &err)};
	return module->image;
}

void unwind_module_deinit(struct unwind_module *module)
{
	image_close(module->image);
	free(module->eh_index.starts);
	free(module->debug_index.starts);
}

static bool read_covering_fde(const struct cfi_section *section, size_t offset, uint64_t address,
			      struct fde *fde)
{
	return cfi_read_entry(section, &offset, fde) == CFI_FDE && address >= fde->start &&
	       address < fde->end;
}

/* The pairs of .eh_frame_hdr, in the one encoding that linkers write. */
static bool open_search_table(const struct image *image, struct cursor *table)
{
	const struct cfi_section *hdr = &image->eh_frame_hdr;
	struct cursor c = cursor_over(hdr->bytes, hdr->size, image->arch->big_endian);
	const uint8_t *head = cursor_bytes(&c, 4);

	if (!head || head[0] != 1 || head[3] != (PE_DATAREL | PE_SDATA4))
		return false;
	cfi_read_pointer(hdr, &c, head[1], 0);
	uint64_t count = cfi_read_pointer(hdr, &c, head[2], 0);

	*table = cursor_take(&c, count <= UINT32_MAX ? count * 8 : UINT64_MAX);
	return cursor_ok(table);
}

static uint64_t table_field(const struct image *image, const struct cursor *table, size_t field)
{
	int64_t relative = sign_extend(load_uint(table->at + 4 * field, 4, table->big_endian), 32);

	return (image->eh_frame_hdr.address + (uint64_t)relative) & arch_word_mask(image->arch);
}

static bool search_table(const struct image *image, const struct cursor *table, uint64_t address,
			 struct fde *fde)
{
	size_t low = 0;

	for (size_t high = table->left / 8; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (table_field(image, table, 2 * middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low &&
	       read_covering_fde(&image->eh_frame,
				 table_field(image, table, 2 * low - 1) - image->eh_frame.address,
				 address, fde);
}

static int compare_starts(const void *left, const void *right)
{
	const struct fde_start *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

static void build_index(struct fde_index *index, const struct cfi_section *section)
{
	struct fde fde;
	enum cfi_entry entry;

	/* No FDE is shorter than eight bytes. */
	index->starts = calloc(section->size / 8 + 1, sizeof(*index->starts));
	if (!index->starts)
		return;
	for (size_t offset = 0; (entry = cfi_read_entry(section, &offset, &fde)) != CFI_END;) {
		if (entry == CFI_FDE && fde_describes_code(&fde))
			index->starts[index->count++] = (struct fde_start){fde.start, fde.offset};
	}
	qsort(index->starts, index->count, sizeof(*index->starts), compare_starts);
	index->built = true;
}

static bool search_index(struct fde_index *index, const struct cfi_section *section,
			 uint64_t address, struct fde *fde)
{
	size_t low = 0;

	if (!index->built)
		build_index(index, section);
	for (size_t high = index->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (index->starts[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && read_covering_fde(section, index->starts[low - 1].offset, address, fde);
}

bool unwind_module_find_fde(struct unwind_module *module, uint64_t address, struct fde *fde)
{
	const struct image *image = module->image;
	struct cursor table;

	if (open_search_table(image, &table)
		    ? search_table(image, &table, address, fde)
		    : search_index(&module->eh_index, &image->eh_frame, address, fde))
		return true;
	return search_index(&module->debug_index, &image->debug_frame, address, fde);
}

#include "harness/unwind/file.h"

#include <errno.h>
#include <stdlib.h>

#include "harness/tables/dwarf.h"
#include "harness/unwind/lock.h"

static void find_build_id(struct unwind_file *file, const GElf_Phdr *segment)
{
	const uint64_t padding = segment->p_align == 8 ? 7 : 3;
	struct cursor c = image_bytes_at(file->image, segment->p_vaddr);

	for (c = cursor_take(&c, segment->p_filesz); c.left && !file->build_id_size;) {
		const uint64_t name_size = cursor_u32(&c);
		const uint64_t size = cursor_u32(&c);
		const uint32_t type = cursor_u32(&c);
		const uint8_t *name = cursor_bytes(&c, name_size);

		cursor_bytes(&c, -(sizeof(GElf_Nhdr) + name_size) & padding);
		const uint8_t *id = cursor_bytes(&c, size);

		if (name && id && size <= sizeof(file->build_id) && type == NT_GNU_BUILD_ID &&
		    name_size == 4 && memcmp(name, "GNU", 4) == 0) {
			memcpy(file->build_id, id, size);
			file->build_id_size = size;
		}
		cursor_bytes(&c, -size & padding);
	}
}

enum fc_status unwind_file_create(int fd, int debug_fd, struct unwind_file **created)
{
	static atomic_uint_least64_t last_serial;
	static pthread_mutex_t libelf_lock = PTHREAD_MUTEX_INITIALIZER;
	struct unwind_file *file = calloc(1, sizeof(*file));
	struct fc_error err;

	if (!file)
		return FC_ERROR_MEMORY;
	/* elf_version() writes a global that elf_begin() reads. */
	pthread_mutex_lock(&libelf_lock);
	errno = 0;
	file->image = image_open(fd, debug_fd, &err);
	/* Without memory libelf passes over a section, which would then seem to be absent. */
	const bool starved = errno == ENOMEM;

	pthread_mutex_unlock(&libelf_lock);
	if (starved || !file->image) {
		image_close(file->image);
		free(file);
		return starved ? FC_ERROR_MEMORY : FC_ERROR_FORMAT;
	}
	atomic_init(&file->references, 1);
	file->serial = atomic_fetch_add(&last_serial, 1) + 1;
	file->target = target_of(file->image->arch);
	pthread_mutex_init(&file->index_lock, NULL);
	for (size_t i = 0; i < file->image->segment_count; i++) {
		if (file->image->segments[i].p_type == PT_NOTE)
			find_build_id(file, &file->image->segments[i]);
	}
	*created = file;
	return FC_OK;
}

struct unwind_file *unwind_file_ref(struct unwind_file *file)
{
	refcount_take(&file->references);
	return file;
}

void unwind_file_unref(struct unwind_file *file)
{
	if (!file || !refcount_drop(&file->references))
		return;
	image_close(file->image);
	for (int kind = 0; kind < TABLE_KINDS; kind++)
		free(file->indexes[kind].starts);
	pthread_mutex_destroy(&file->index_lock);
	free(file);
}

static bool read_covering_entry(const struct cfi_section *section, size_t offset, uint64_t address,
				struct cfi_entry *fde)
{
	return cfi_read_entry(section, &offset, fde) == CFI_ENTRY && address >= fde->start &&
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
			 struct cfi_entry *fde)
{
	size_t low = 0;

	for (size_t high = table->left / 8; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (table_field(image, table, 2 * middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && read_covering_entry(&image->tables[TABLE_EH_FRAME],
					  table_field(image, table, 2 * low - 1) -
						  image->tables[TABLE_EH_FRAME].address,
					  address, fde);
}

static int compare_starts(const void *left, const void *right)
{
	const struct entry_start *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

static bool build_index(struct unwind_file *file, struct entry_index *index,
			const struct cfi_section *section)
{
	HOLD(&file->index_lock);
	struct cfi_entry fde;
	enum entry_status entry;

	if (atomic_load_explicit(&index->built, memory_order_relaxed))
		return true;
	/* No entry is shorter than eight bytes. */
	struct entry_start *starts = calloc(section->size / 8 + 1, sizeof(*starts));

	if (!starts)
		return false;
	for (size_t offset = 0; (entry = cfi_read_entry(section, &offset, &fde)) != CFI_END;) {
		if (entry == CFI_ENTRY && cfi_entry_describes_code(&fde))
			starts[index->count++] = (struct entry_start){fde.start, fde.offset};
	}
	qsort(starts, index->count, sizeof(*starts), compare_starts);
	index->starts = realloc(starts, (index->count + 1) * sizeof(*starts)) ?: starts;
	atomic_store_explicit(&index->built, true, memory_order_release);
	return true;
}

static enum fc_status search_index(struct unwind_file *file, struct entry_index *index,
				   const struct cfi_section *section, uint64_t address,
				   struct cfi_entry *fde)
{
	size_t low = 0;

	if (!section->size)
		return FC_ERROR_NOT_FOUND;
	if (!atomic_load_explicit(&index->built, memory_order_acquire) &&
	    !build_index(file, index, section))
		return FC_ERROR_MEMORY;
	for (size_t high = index->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (index->starts[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && read_covering_entry(section, index->starts[low - 1].offset, address, fde)
		       ? FC_OK
		       : FC_ERROR_NOT_FOUND;
}

enum fc_status unwind_file_find_entry(struct unwind_file *file, table_order tables,
				      uint64_t address, struct cfi_entry *fde)
{
	const struct image *image = file->image;
	enum fc_status status = FC_ERROR_NOT_FOUND;
	struct cursor table;

	tables_each (kind, tables) {
		if (kind == TABLE_EH_FRAME && open_search_table(image, &table))
			status = search_table(image, &table, address, fde) ? FC_OK : status;
		else
			status = search_index(file, &file->indexes[kind], &image->tables[kind],
					      address, fde);
		if (status != FC_ERROR_NOT_FOUND)
			break;
	}
	return status;
}

#include "harness/unwind/file.h"

#include <errno.h>
#include <stdlib.h>

#include "harness/tables/dwarf.h"
#include "harness/unwind/lock.h"
#include "harness/unwind/object.h"

void build_id_set(struct build_id *id, const void *bytes, size_t size)
{
	*id = (struct build_id){size <= sizeof(id->bytes) ? (uint8_t)size : 0};
	memcpy(id->bytes, bytes, id->size);
}

static void find_build_id(struct unwind_file *file, const GElf_Phdr *segment)
{
	const uint64_t padding = segment->p_align == 8 ? 7 : 3;
	struct cursor c = image_load_bytes(file->image, segment->p_vaddr, segment->p_filesz);

	while (c.left && !file->build_id.size) {
		const uint64_t name_size = cursor_u32(&c);
		const uint64_t size = cursor_u32(&c);
		const uint32_t type = cursor_u32(&c);
		const uint8_t *name = cursor_bytes(&c, name_size);

		cursor_bytes(&c, -(sizeof(GElf_Nhdr) + name_size) & padding);
		const uint8_t *id = cursor_bytes(&c, size);

		if (name && id && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    memcmp(name, "GNU", 4) == 0)
			build_id_set(&file->build_id, id, size);
		cursor_bytes(&c, -size & padding);
	}
}

struct unwind_file *unwind_file_create(void)
{
	static atomic_uint_least64_t last_serial;
	struct unwind_file *file = calloc(1, sizeof(*file));

	if (!file)
		return NULL;
	atomic_init(&file->references, 1);
	file->serial = atomic_fetch_add(&last_serial, 1) + 1;
	pthread_mutex_init(&file->index_lock, NULL);
	return file;
}

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

/* With ELF_C_READ, libelf maps nothing: it reads what is asked for into memory of its own. */
static struct image *read_image(struct contents *contents, int fd, int debug_fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct fc_error err;

	pthread_once(&once, start_libelf);
	return image_create(
		&(struct image){
			.elf = contents->partial
				       ? elf_begin(fd, ELF_C_READ, NULL)
				       : elf_memory((char *)contents->bytes, contents->size),
			.debug_elf = debug_fd >= 0 ? elf_begin(debug_fd, ELF_C_READ, NULL) : NULL,
			.bytes = contents->bytes,
			.size = contents->size,
			.fetch = contents->partial ? contents_fetch : NULL,
			.fetch_context = contents},
		&err);
}

static bool read_file(struct unwind_file *file, int fd, int debug_fd)
{
	struct image *image = file->image = read_image(&file->contents, fd, debug_fd);
	GElf_Ehdr header;

	if (!image || !gelf_getehdr(image->elf, &header) ||
	    (debug_fd >= 0 && elf_kind(image->debug_elf) != ELF_K_ELF))
		return false;
	file->target = target_of(image->arch);
	file->is_object = header.e_type == ET_REL;
	for (size_t i = 0; i < image->segment_count; i++) {
		if (image->segments[i].p_type == PT_NOTE)
			find_build_id(file, &image->segments[i]);
	}
	const bool usable = !file->is_object || object_relocate(image);

	/* The descriptors are about to be closed. */
	elf_cntl(image->elf, ELF_C_FDDONE);
	elf_cntl(image->debug_elf, ELF_C_FDDONE);
	return usable;
}

enum fc_status unwind_file_parse(struct unwind_file *file, int fd, int debug_fd)
{
	errno = 0;
	const bool usable = read_file(file, fd, debug_fd);

	/* Without memory libelf passes over a section, which would then seem to be absent. */
	return errno == ENOMEM ? FC_ERROR_MEMORY : usable ? FC_OK : FC_ERROR_FORMAT;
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
	contents_deinit(&file->contents);
	for (int kind = 0; kind < TABLE_KINDS; kind++)
		free(file->indexes[kind].starts);
	pthread_mutex_destroy(&file->index_lock);
	free(file);
}

static int compare_sections(const struct cfi_section *a, const struct cfi_section *b)
{
	if (a->size != b->size)
		return a->size < b->size ? -1 : 1;
	if (a->code_shift != b->code_shift)
		return a->code_shift < b->code_shift ? -1 : 1;
	return a->size ? memcmp(a->bytes, b->bytes, a->size) : 0;
}

/* A build id survives stripping and patching, and a linker may be told which one to write. */
int unwind_file_compare(const struct unwind_file *a, const struct unwind_file *b)
{
	if (a == b)
		return 0;
	int order = contents_compare(&a->contents, &b->contents)
			    ?: compare_sections(&a->image->eh_frame_hdr, &b->image->eh_frame_hdr);

	for (int kind = 0; !order && kind < TABLE_KINDS; kind++)
		order = compare_sections(&a->image->tables[kind], &b->image->tables[kind]);
	return order;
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

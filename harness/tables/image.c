#include "harness/tables/image.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "harness/tables/dwarf.h"

enum {
	COMPRESS_ZSTD = 2, /* the gABI's ELFCOMPRESS_ZSTD */
	FETCH_SIZE = 1032  /* the longest entry of .ARM.extab: a routine and 256 words */
};

static Elf *elf_open(int fd)
{
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0)) {
		elf_end(elf);
		return NULL;
	}
	return elf;
}

static const GElf_Phdr *segment_at(const struct image *image, uint64_t address)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const GElf_Phdr *segment = &image->segments[i];

		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz &&
		    segment->p_offset <= image->size &&
		    segment->p_filesz <= image->size - segment->p_offset)
			return segment;
	}
	return NULL;
}

/* The same, before they are fetched. */
static struct cursor place_of(const struct image *image, uint64_t address)
{
	const GElf_Phdr *segment = segment_at(image, address);

	if (!segment)
		return (struct cursor){.failed = true};
	uint64_t skipped = address - segment->p_vaddr;

	return cursor_over(image->bytes + segment->p_offset + skipped, segment->p_filesz - skipped,
			   image->arch->big_endian);
}

struct cursor image_bytes_at(const struct image *image, uint64_t address)
{
	struct cursor c = place_of(image, address);

	if (!image->fetch || !c.left)
		return c;
	c = cursor_take(&c, c.left < FETCH_SIZE ? c.left : FETCH_SIZE);
	return image->fetch(image->fetch_context, (uint64_t)(c.at - image->bytes), c.left)
		       ? c
		       : (struct cursor){.failed = true};
}

struct cursor image_load_bytes(const struct image *image, uint64_t address, uint64_t size)
{
	struct cursor c = place_of(image, address);

	c = cursor_take(&c, c.left < size ? c.left : size);
	if (!image->fetch || !c.left)
		return c;
	const Elf_Data *copy =
		elf_getdata_rawchunk(image->elf, c.at - image->bytes, c.left, ELF_T_BYTE);

	return copy ? cursor_over(copy->d_buf, c.left, c.big_endian)
		    : (struct cursor){.failed = true};
}

bool image_read_constant(const struct image *image, uint64_t address, size_t size, uint64_t *value)
{
	const GElf_Phdr *segment = segment_at(image, address);
	struct cursor c = image_bytes_at(image, address);

	*value = cursor_uint(&c, size);
	return segment && !(segment->p_flags & PF_W) && cursor_ok(&c);
}

/*
 * libelf knows zstd from 0.189 on, if it was built with it. libzstd is not linked, since programs
 * link libframecheck.a with libelf alone. Returns why it failed, or NULL.
 */
static const char *unpack_zstd(struct image *image, Elf *elf, Elf_Scn *scn,
			       struct cfi_section *section)
{
	enum {
		MOST_RATIO = 1 << 15 /* of a zstd frame, whose blocks give 128 KiB for 4 bytes */
	};
	static const char damaged[] = "a compressed unwind table of its file is damaged";
	const size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	const Elf_Data *packed = elf_rawdata(scn, NULL);
	GElf_Chdr header;

	if (!packed || !gelf_getchdr(scn, &header) || header.ch_type == ELFCOMPRESS_ZLIB ||
	    header.ch_size / MOST_RATIO > packed->d_size ||
	    (size_t)header.ch_size != header.ch_size)
		return damaged;
	if (header.ch_type != COMPRESS_ZSTD)
		return "an unwind table of its file is compressed by an unknown method";
	void *library = dlopen("libzstd.so.1", RTLD_LAZY);

	if (!library)
		return "an unwind table of its file needs libzstd.so.1, which is not installed";
	size_t (*decompress)(void *, size_t, const void *, size_t) =
		dlsym(library, "ZSTD_decompress");
	void *bytes = malloc(header.ch_size ?: 1);
	const bool whole = bytes && decompress &&
			   decompress(bytes, header.ch_size, (const char *)packed->d_buf + skipped,
				      packed->d_size - skipped) == header.ch_size;

	dlclose(library);
	if (!whole) {
		free(bytes);
		return damaged;
	}
	section->bytes = image->unpacked[section->kind] = bytes;
	section->size = header.ch_size;
	return NULL;
}

static enum compression compression_of(Elf_Scn *scn, const GElf_Shdr *header, const char *name)
{
	GElf_Chdr packing;

	if (!(header->sh_flags & SHF_COMPRESSED))
		return name[1] == 'z' ? COMPRESSION_GNU : COMPRESSION_NONE;
	return gelf_getchdr(scn, &packing) && packing.ch_type == COMPRESS_ZSTD ? COMPRESSION_ZSTD
									       : COMPRESSION_ZLIB;
}

/* Returns why it failed, or NULL. */
static const char *read_section(struct image *image, Elf *elf, Elf_Scn *scn,
				const GElf_Shdr *header, const char *name,
				struct cfi_section *section)
{
	const bool compressed = header->sh_flags & SHF_COMPRESSED;

	if (header->sh_type == SHT_NOBITS || !header->sh_size)
		return section->unreadable;
	section->section_type = header->sh_type;
	section->compression = compression_of(scn, header, name);
	section->in_debug_file = elf == image->debug_elf;
	if (compressed && elf_compress(scn, 0, 0) < 0)
		return unpack_zstd(image, elf, scn, section);
	if (section->compression == COMPRESSION_GNU && elf_compress_gnu(scn, 0, 0) < 0)
		return "a compressed unwind table of its file is damaged";
	Elf_Data *data = elf_getdata(scn, NULL);

	if (!data)
		return "an unwind table lies outside its file";
	if (data->d_buf) {
		section->bytes = data->d_buf;
		section->size = data->d_size;
		section->address = header->sh_addr;
	}
	return NULL;
}

/* Returns the address of .text, or 0. */
static uint64_t read_sections(struct image *image, Elf *elf)
{
	const bool is_main = elf == image->elf;
	uint64_t text = 0;
	size_t names;
	GElf_Shdr header;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return 0;
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));) {
		const char *name =
			gelf_getshdr(scn, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;

		if (!name)
			continue;
		for (int kind = 0; kind < TABLE_KINDS; kind++) {
			/* GNU's old compression puts a z after the dot. */
			struct cfi_section *section = &image->tables[kind];

			if (*name == '.' && !section->bytes &&
			    strcmp(name + 1 + (name[1] == 'z'), table_formats[kind]->section + 1) ==
				    0)
				section->unreadable =
					read_section(image, elf, scn, &header, name, section);
		}
		image->has_sections |= is_main;
		image->has_symbol_table |= header.sh_type == SHT_SYMTAB;
		image->has_debug_info |=
			strcmp(name, ".debug_info") == 0 || strcmp(name, ".zdebug_info") == 0;
		image->has_index_section |= is_main && strcmp(name, ".eh_frame_hdr") == 0;
		if (strcmp(name, ".go.buildinfo") == 0)
			image->is_go = true;
		else if (strcmp(name, ".text") == 0)
			text = header.sh_addr;
		else if (strcmp(name, ".got") == 0 && (is_main || !image->has_sections))
			image->tables[TABLE_EH_FRAME].data_base = header.sh_addr;
	}
	return text;
}

/* Prelinking moves a file's code and leaves its debug file as it was. */
static void read_debug_file(struct image *image)
{
	const uint64_t text = read_sections(image, image->debug_elf);

	image->text_base = image->text_base ?: text;
	for (int kind = 0; text && kind < TABLE_KINDS; kind++) {
		if (image->tables[kind].in_debug_file)
			image->tables[kind].code_shift = image->text_base - text;
	}
}

/* Returns the segment's bytes. */
static struct cursor read_segment(const GElf_Phdr *segment, struct cfi_section *section)
{
	struct cursor c = image_load_bytes(section->image, segment->p_vaddr, segment->p_filesz);

	c = cursor_take(&c, segment->p_filesz);
	section->bytes = c.at;
	section->size = c.left;
	section->address = section->data_base = segment->p_vaddr;
	return c;
}

/* A file without section headers still leads to .eh_frame through PT_GNU_EH_FRAME. */
static void read_eh_frame_hdr(struct image *image, const GElf_Phdr *segment)
{
	struct cfi_section *eh_frame = &image->tables[TABLE_EH_FRAME];
	struct cursor c = read_segment(segment, &image->eh_frame_hdr);
	const uint8_t *head = cursor_bytes(&c, 4);

	if (eh_frame->bytes || !head || head[0] != 1)
		return;
	uint64_t address = cfi_read_pointer(&image->eh_frame_hdr, &c, head[1], 0);
	struct cursor frames = image_load_bytes(image, address, UINT64_MAX);

	if (cursor_ok(&c)) {
		eh_frame->bytes = frames.at;
		eh_frame->size = frames.left;
		eh_frame->address = address;
	}
}

static void find_tables(struct image *image)
{
	image->eh_frame_hdr.image = image;
	for (int kind = 0; kind < TABLE_KINDS; kind++)
		image->tables[kind] = (struct cfi_section){.image = image, .kind = kind};
	image->text_base = read_sections(image, image->elf);
	for (size_t i = 0; i < image->segment_count; i++) {
		const GElf_Phdr *segment = &image->segments[i];

		if (segment->p_type == PT_GNU_EH_FRAME)
			read_eh_frame_hdr(image, segment);
		for (int kind = 0; kind < TABLE_KINDS; kind++) {
			const struct table_format *format = table_formats[kind];

			if (format->segment && format->segment == segment->p_type &&
			    !image->tables[kind].bytes &&
			    (!format->machine || format->machine == image->arch->elf_machine))
				read_segment(segment, &image->tables[kind]);
		}
	}
}

static void screen_tables(struct image *image)
{
	for (int kind = 0; kind < TABLE_KINDS; kind++) {
		struct cfi_section *section = &image->tables[kind];
		const struct table_format *format = table_formats[kind];

		if (section->size)
			section->unreadable = format->refuse ? format->refuse(section) : NULL;
		if (section->unreadable) {
			section->bytes = NULL;
			section->size = 0;
		}
		image->kinds |= (unsigned)(section->size || section->unreadable) << kind;
	}
}

static bool read_segments(struct image *image, struct fc_error *err)
{
	size_t count;

	if (elf_getphdrnum(image->elf, &count) != 0 || count > image->size)
		return error_set(err, "its program headers are damaged");
	image->segments = calloc(count + 1, sizeof(*image->segments));
	if (!image->segments)
		return error_set(err, "out of memory");
	for (; image->segment_count < count; image->segment_count++) {
		if (!gelf_getphdr(image->elf, (int)image->segment_count,
				  &image->segments[image->segment_count]))
			return error_set(err, "its program headers are damaged");
	}
	return true;
}

static bool image_load(struct image *image, struct fc_error *err)
{
	GElf_Ehdr header;

	if (!image->elf || !gelf_getehdr(image->elf, &header))
		return error_set(err, "not an ELF file");
	image->arch =
		arch_by_elf(header.e_machine, header.e_ident[EI_CLASS], header.e_ident[EI_DATA]);
	if (!image->arch)
		return error_set(err, "unknown architecture (ELF machine %u, %d-bit, %s-endian)",
				 header.e_machine, header.e_ident[EI_CLASS] == ELFCLASS64 ? 64 : 32,
				 header.e_ident[EI_DATA] == ELFDATA2MSB ? "big" : "little");
	image->bytes = image->bytes ?: (const uint8_t *)elf_rawfile(image->elf, &image->size);
	if (!image->bytes)
		return error_set(err, "%s", elf_errmsg(-1));
	if (!read_segments(image, err))
		return false;
	find_tables(image);
	if (image->debug_elf)
		read_debug_file(image);
	screen_tables(image);
	return true;
}

struct image *image_create(const struct image *opened, struct fc_error *err)
{
	struct image *image = malloc(sizeof(*image));

	if (!image) {
		elf_end(opened->elf);
		elf_end(opened->debug_elf);
		error_format(err, "out of memory");
		return NULL;
	}
	*image = *opened;
	if (image_load(image, err))
		return image;
	image_close(image);
	return NULL;
}

struct image *image_open(int fd, int debug_fd, struct fc_error *err)
{
	struct image *image = image_create(
		&(struct image){.elf = elf_open(fd),
				.debug_elf = debug_fd >= 0 ? elf_open(debug_fd) : NULL},
		err);

	if (!image || debug_fd < 0 || image->debug_elf)
		return image;
	image_close(image);
	error_format(err, "its debug file is not an ELF file");
	return NULL;
}

void image_close(struct image *image)
{
	if (!image)
		return;
	elf_end(image->elf);
	elf_end(image->debug_elf);
	for (int kind = 0; kind < TABLE_KINDS; kind++)
		free(image->unpacked[kind]);
	free(image->segments);
	free(image);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

/*
 * Two segments may share a page of the file, so a mapping of one may hold some of the other. Its
 * own is the one that would be at its own address, or else the one whose ends are nearest.
 */
const GElf_Phdr *image_mapped_segment(const struct image *image, uint64_t start, uint64_t end,
				      uint64_t offset)
{
	const uint64_t end_offset = offset + (end - start);
	const GElf_Phdr *nearest = NULL;
	uint64_t least = 0;

	for (size_t i = 0; i < image->segment_count; i++) {
		const GElf_Phdr *segment = &image->segments[i];
		const uint64_t its_end = segment->p_offset + segment->p_filesz;
		const uint64_t gap =
			distance(offset, segment->p_offset) + distance(end_offset, its_end);

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || offset >= its_end ||
		    segment->p_offset >= end_offset)
			continue;
		if (start - offset == segment->p_vaddr - segment->p_offset)
			return segment;
		if (!nearest || gap < least) {
			nearest = segment;
			least = gap;
		}
	}
	return nearest;
}

bool image_bias(const struct image *image, uint64_t start, uint64_t end, uint64_t offset,
		uint64_t *bias)
{
	const GElf_Phdr *segment = image_mapped_segment(image, start, end, offset);

	if (segment)
		*bias = start - offset + segment->p_offset - segment->p_vaddr;
	return segment;
}

/*
 * An ELF file as unwinding sees it: its segments and its CFI sections. Addresses are the file's
 * own; a mapping's bias is added by the caller. An open image is immutable and has no descriptor.
 */
#pragma once

#include <gelf.h>

#include "arch/arch.h"
#include "harness/base/error.h"

/* table.c has the reader of each. libframecheck's enum fc_table follows this one. */
enum table_kind {
	TABLE_EH_FRAME,
	TABLE_DEBUG_FRAME,
	TABLE_EXIDX,
	TABLE_SFRAME,
	TABLE_KINDS,
};

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_ZLIB,
	COMPRESSION_ZSTD,
	COMPRESSION_GNU, /* zlib in a section whose name begins with .z */
};

struct cfi_section {
	const struct image *image;
	const uint8_t *bytes; /* NULL if the file has no such section */
	size_t size;
	uint64_t address;
	uint64_t data_base; /* of DW_EH_PE_datarel */
	enum table_kind kind;
	const char *unreadable; /* why the file has this table and `bytes` does not; or NULL */
	/* How the file holds it. */
	uint32_t section_type; /* SHT_NULL if only a program header leads to it */
	enum compression compression;
	bool in_debug_file;
	uint64_t code_shift; /* how far prelinking has moved the code since the table was written */
};

/* Fills in that part of an image's `bytes`, for good. False if the file no longer has it. */
typedef bool image_fetcher(void *context, uint64_t offset, size_t size);

struct image {
	const struct arch *arch;
	Elf *elf, *debug_elf;
	const uint8_t *bytes;
	size_t size;
	image_fetcher *fetch; /* NULL if all of `bytes` is there */
	void *fetch_context;
	GElf_Phdr *segments;
	size_t segment_count;
	bool has_sections, has_symbol_table, has_debug_info;
	bool has_index_section; /* .eh_frame_hdr, whether or not a program header leads to it */
	bool is_go;		/* Go's linker made it */
	uint64_t text_base;	/* of DW_EH_PE_textrel */
	struct cfi_section tables[TABLE_KINDS];
	struct cfi_section eh_frame_hdr; /* an index of .eh_frame, and no table itself */
	void *unpacked[TABLE_KINDS];	 /* the bytes of a table that libelf could not decompress */
	unsigned kinds;			 /* a bit for each table that it has, readable or not */
};

/* DEBUG_FD is a separate debug file, or -1. The descriptors remain the caller's. */
struct image *image_open(int fd, int debug_fd, struct fc_error *err);
/* The same for a caller that has set `elf` to `fetch_context` of OPENED. Takes over both Elfs. */
struct image *image_create(const struct image *opened, struct fc_error *err);
void image_close(struct image *image);

/* The segment of code that is mapped at [START, END) from OFFSET, or NULL. */
const GElf_Phdr *image_mapped_segment(const struct image *image, uint64_t start, uint64_t end,
				      uint64_t offset);

/* What to add to the file's addresses when it is mapped so. */
bool image_bias(const struct image *image, uint64_t start, uint64_t end, uint64_t offset,
		uint64_t *bias);

/*
 * The file's bytes from ADDRESS to the end of their segment; a failed cursor if there are none.
 * With a fetcher they end sooner, but hold any stub, constant or entry of .ARM.extab.
 */
struct cursor image_bytes_at(const struct image *image, uint64_t address);

/* Up to SIZE such bytes, however many that is. With a fetcher, only while its descriptor is open.
 */
struct cursor image_load_bytes(const struct image *image, uint64_t address, uint64_t size);

/* Reads memory that the running program cannot have changed. */
bool image_read_constant(const struct image *image, uint64_t address, size_t size, uint64_t *value);

/* An ELF file that is written section by section. Its one PT_LOAD starts at offset 0. */
#pragma once

#include <glib.h>

#include "harness/modules/elf_fields.h"

enum {
	DRAFT_SECTIONS = 32,
	DRAFT_SEGMENTS = 6,
};

struct draft {
	struct fields file;
	GElf_Ehdr header;
	GElf_Phdr segments[DRAFT_SEGMENTS];
	GElf_Shdr sections[DRAFT_SECTIONS];
	struct buffer names;
};

void draft_init(struct draft *d, const struct arch *arch, uint16_t type, uint64_t base,
		uint64_t load_size);
void draft_deinit(struct draft *d);

#define AUTO_DRAFT __attribute__((cleanup(draft_deinit))) struct draft

/* The address that the next section will have. */
uint64_t draft_next_address(struct draft *d);

/* HEADER gets its name and place, and with CONTENTS its size. Returns the section's number. */
unsigned draft_add(struct draft *d, const char *name, GElf_Shdr header,
		   const struct buffer *contents);

/* A segment that holds just the latest section. */
void draft_add_segment(struct draft *d, uint32_t type);

/* The file's header and its segments'. */
void draft_put_headers(struct fields *out, const struct draft *d);

/* After this, `file` is whole. */
void draft_finish(struct draft *d, bool with_sections);

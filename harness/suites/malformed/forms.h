/* The valid forms that the forged program's file can have. None changes a walk through it. */
#pragma once

#include "harness/results/outcomes.h"
#include "harness/suites/malformed/contract.h"

enum table_oddity {
	TABLE_PLAIN,
	TABLE_OLD_AUGMENTATION,	 /* "eh", as g++ 2 wrote it */
	TABLE_PERSONALITY,	 /* in `encoding`, which the FDEs then do not use */
	TABLE_BARE_CIE,		 /* each FDE has all the rules */
	TABLE_BARE_FDE,		 /* its augmentation data runs to its end */
	TABLE_EMPTY_FDE,	 /* one of no bytes comes before each function's */
	TABLE_DUPLICATE_FDE,	 /* each function has two */
	TABLE_LAST_VECTOR,	 /* has a slot. On Power its number is also the link register's */
	TABLE_LONG_EXPRESSION,	 /* gives the CFA */
	TABLE_ADDRESS_OPERATION, /* DW_OP_addr takes part in that */
	TABLE_SIZED_READ,	 /* DW_OP_deref_size gives the return address */
};

enum place {
	PLACE_NONE,
	PLACE_FILE,
	PLACE_DEBUG_FILE,
	PLACE_MINI_DEBUG, /* a file that is packed into the section .gnu_debugdata */
};

enum form_trait {
	FORM_LIBRARY = 1 << 0, /* linked for address 0 */
	FORM_NO_SECTIONS = 1 << 1,
	FORM_INDEX = 1 << 2,	      /* .eh_frame_hdr, with its table in `index_encoding` */
	FORM_DEBUG_SECTIONS = 1 << 3, /* those beside .debug_frame */
	FORM_DEBUG_FILE = 1 << 4,     /* even if nothing is placed there */
	FORM_ALT_LINK = 1 << 5,	      /* dwz's .gnu_debugaltlink, to the debug file if any */
	FORM_PRELINKED = 1 << 6,      /* moved and grown since its debug file was made */
	FORM_INTERPRETER = 1 << 7,    /* PT_INTERP */
	FORM_SHARED_ADDRESS = 1 << 8, /* .tbss and empty sections start where others do */
	FORM_DYNSYM = 1 << 9,	      /* with a section header */
	FORM_HASH = 1 << 10,	      /* each of these four gives the file a dynamic table */
	FORM_GNU_HASH = 1 << 11,
	FORM_NO_HASH = 1 << 12,
	FORM_RELOCATED_TAGS = 1 << 13, /* as in a copy of a process's memory */
	FORM_SHNDX_BEFORE = 1 << 14,   /* .symtab_shndx, on either side of .symtab */
	FORM_SHNDX_AFTER = 1 << 15,
	FORM_ZLIB_SYMBOLS = 1 << 16,   /* SHF_COMPRESSED */
	FORM_ZDEBUG_NAMES = 1 << 17,   /* the symbols' names are in .zdebug_str */
	FORM_EMPTIED_FRAMES = 1 << 18, /* .eh_frame and its index are SHT_NOBITS */
	FORM_DYNAMIC = FORM_DYNSYM | FORM_HASH | FORM_GNU_HASH | FORM_NO_HASH,
};

struct form {
	const char *name;
	enum case_id test;
	unsigned traits;
	enum table_oddity oddity;
	uint8_t encoding, index_encoding;
	enum place debug_frame; /* without one, the table is .eh_frame */
	enum place symbols;
	enum requirement_id needs; /* beyond those that the fields above imply */
};

/* The first is the plain one, whose answer the others must get. */
extern const struct form forms[];
extern const size_t form_count;

/* Whether it needs what has failed its probe, and would only show that again. OUTCOMES may be NULL.
 */
bool form_is_blocked(const struct form *form, const struct requirement_outcomes *outcomes);

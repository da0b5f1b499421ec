/*
 * The forms that the forged program's file can have. Those of CASE_DAMAGED_CFI are invalid, and
 * those of CASE_FORM_LIMITS may be given up on. No other changes a walk through it.
 */
#pragma once

#include "harness/results/outcomes.h"
#include "harness/subject/unwinder.h"
#include "harness/suites/malformed/contract.h"
#include "harness/suites/malformed/packing.h"

enum table_oddity {
	TABLE_PLAIN,
	TABLE_OLD_AUGMENTATION,	  /* "eh", as g++ 2 wrote it */
	TABLE_PERSONALITY,	  /* in `encoding`, which the FDEs then do not use */
	TABLE_BARE_CIE,		  /* each FDE has all the rules */
	TABLE_BARE_FDE,		  /* its augmentation data runs to its end */
	TABLE_LONG_AUGMENTATION,  /* an FDE's has a length of two bytes */
	TABLE_EMPTY_FDE,	  /* one of no bytes comes before each function's */
	TABLE_DUPLICATE_FDE,	  /* each function has two */
	TABLE_LAST_VECTOR,	  /* has a slot. On Power its number is also the link register's */
	TABLE_LONG_EXPRESSION,	  /* gives the CFA, and another the return address */
	TABLE_ADDRESS_OPERATION,  /* DW_OP_addr takes part in the CFA's */
	TABLE_DEEP_EXPRESSION,	  /* the operation in `bytes` pushes its 257th value */
	TABLE_ENDLESS_EXPRESSION, /* the last of those that give the CFA by one */
	TABLE_MORE_RULES,	  /* each FDE ends with `bytes` */
	TABLE_OTHER_HEAD,	  /* `bytes` are the CIE's version, augmentation and sizes */
	TABLE_NO_CFA,
	TABLE_UNWIND_TYPE,  /* its section has x86_64's own type */
	TABLE_FAR_CELLS,    /* what indirect addresses point to lies past the section */
	TABLE_LATE_CIE,	    /* it follows the first FDE, which only .debug_frame allows */
	TABLE_HALF_ALIGNED, /* entries start between two words of eight bytes */
	TABLE_EMPTY_INDEX,  /* it counts no entry */
};

enum place {
	PLACE_NONE,
	PLACE_FILE,
	PLACE_DEBUG_FILE,
	PLACE_NOWHERE,	  /* for a table: not even in .eh_frame */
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
	FORM_LTO_SECTIONS = 1 << 19,   /* these two are what a linker may leave behind */
	FORM_DWO_SECTIONS = 1 << 20,
	FORM_MINI_DEBUG = 1 << 21,	/* .gnu_debugdata, even if nothing is placed there */
	FORM_EMPTY_INDEX = 1 << 22,	/* a PT_GNU_EH_FRAME of no bytes */
	FORM_IN_MEMORY = 1 << 23,	/* libdw gets no file, as for a vDSO */
	FORM_LOADED_SECTIONS = 1 << 24, /* their headers are in the segment's last page */
	FORM_MANY_SEGMENTS = 1 << 25,
	FORM_NEIGHBOURS = 1 << 26,  /* modules without tables lie on both sides, and touch it */
	FORM_NARROW = 1 << 27,	    /* ELFCLASS32 on a 64-bit machine */
	FORM_TRAMPOLINE = 1 << 28,  /* s390's, without CFI, in place of one function */
	FORM_CUT_SEGMENT = 1 << 29, /* it goes on past the file's end */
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
	enum packing packing; /* of the debug file, or in place of xz for .gnu_debugdata */
	struct {
		const uint8_t *start;
		size_t size;
	} bytes;
	uint16_t machine;	   /* if not 0, only such targets have the form */
	uint16_t guise;		   /* if not 0, the machine that the file names instead */
	enum requirement_id needs; /* beyond those that the fields above imply */
};

/* The first is the plain one, whose answer the others must get. */
extern const struct form forms[];
extern const size_t form_count;

static inline bool form_may_fail(const struct form *form)
{
	return form->test == CASE_DAMAGED_CFI || form->test == CASE_FORM_LIMITS;
}

static inline bool form_is_of_another_abi(const struct form *form)
{
	return form->guise || form->traits & (FORM_NARROW | FORM_TRAMPOLINE);
}

static inline uint8_t form_word_size(const struct form *form, const struct arch *arch)
{
	return form->traits & FORM_NARROW ? 4 : arch->word_size;
}

/* Whether the form exists for ARCH, and this entry point and build of libdw are meant to take it.
 */
bool form_applies(const struct form *form, const struct unwinder *unwinder,
		  const struct arch *arch);

/* Whether the LIBRARY, such as "libelf", that it loaded was built to call FUNCTION. */
bool build_calls(const struct unwinder *unwinder, const char *library, const char *function);

/* Whether it needs what has failed its probe, and would only show that again. OUTCOMES may be NULL.
 */
bool form_is_blocked(const struct form *form, const struct requirement_outcomes *outcomes);

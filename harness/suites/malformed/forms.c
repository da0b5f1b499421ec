#include "harness/suites/malformed/forms.h"

#include <dwarf.h>

#include "harness/base/macros.h"

#define TABLE(name, ...)                            \
	{                                           \
		name, CASE_FORM_TABLES, __VA_ARGS__ \
	}
#define FILE_(name, ...)                           \
	{                                          \
		name, CASE_FORM_FILES, __VA_ARGS__ \
	}
#define PCREL(format) (DW_EH_PE_pcrel | DW_EH_PE_##format)
#define DATAREL(format) (DW_EH_PE_datarel | DW_EH_PE_##format)
#define INDEX(name, more, format, need) \
	TABLE(name, FORM_INDEX | (more), .index_encoding = (format), .needs = (need))

const struct form forms[] = {
	{"plain", CASE_UNDAMAGED},

	TABLE("udata2", .encoding = PCREL(udata2)),
	TABLE("sdata2", .encoding = PCREL(sdata2)),
	TABLE("udata4", .encoding = DW_EH_PE_udata4),
	TABLE("udata8", .encoding = DW_EH_PE_udata8),
	TABLE("uleb128", .encoding = DW_EH_PE_uleb128),
	TABLE("sleb128", .encoding = PCREL(sleb128)),
	TABLE("aligned", .encoding = DW_EH_PE_aligned),
	TABLE("indirect", .encoding = DW_EH_PE_indirect | PCREL(sdata4)),
	TABLE("emptied-eh-frame", FORM_EMPTIED_FRAMES, .debug_frame = PLACE_FILE),
	TABLE("old-augmentation", .oddity = TABLE_OLD_AUGMENTATION),
	TABLE("personality-udata2", .oddity = TABLE_PERSONALITY, .encoding = PCREL(udata2),
	      .needs = REQ_CIE_PERSONALITY),
	TABLE("bare-cie", .oddity = TABLE_BARE_CIE),
	TABLE("bare-fde", .oddity = TABLE_BARE_FDE, .encoding = DW_EH_PE_udata4),
	TABLE("empty-fde", .oddity = TABLE_EMPTY_FDE),
	TABLE("duplicate-fde", .oddity = TABLE_DUPLICATE_FDE),
	TABLE("last-vector", .oddity = TABLE_LAST_VECTOR),
	TABLE("long-expression", .oddity = TABLE_LONG_EXPRESSION, .needs = REQ_OP_LIT),
	TABLE("op-addr", .oddity = TABLE_ADDRESS_OPERATION, .needs = REQ_OP_MINUS),
	TABLE("op-addr-debug-frame", .oddity = TABLE_ADDRESS_OPERATION, .debug_frame = PLACE_FILE,
	      .needs = REQ_OP_MINUS),
	TABLE("op-deref-size", .oddity = TABLE_SIZED_READ, .needs = REQ_RULE_VAL_EXPRESSION),
	INDEX("index-sdata8", 0, DATAREL(sdata8), REQ_EH_FRAME_INDEXED),
	INDEX("index-absptr", 0, DW_EH_PE_absptr, REQ_EH_FRAME_INDEXED),
	INDEX("index-uleb128", 0, DW_EH_PE_uleb128, REQ_INDEX_WITHOUT_TABLE),
	INDEX("index-count-only", 0, DW_EH_PE_omit, REQ_INDEX_WITHOUT_TABLE),
	INDEX("index-no-sections", FORM_NO_SECTIONS, DW_EH_PE_omit, REQ_NO_SECTION_HEADERS),

	/* 0.196 fails each of these. In a shared case, that known bug would hide a new one. */
	{"personality-uleb128", CASE_FORM_LEB128, .oddity = TABLE_PERSONALITY,
	 .encoding = DW_EH_PE_uleb128, .needs = REQ_CIE_PERSONALITY},
	{"index-sdata2", CASE_FORM_SHORT_INDEX, FORM_INDEX, .index_encoding = DATAREL(sdata2),
	 .needs = REQ_EH_FRAME_INDEXED},
	{"symtab-zlib", CASE_FORM_ZLIB_SYMTAB, FORM_ZLIB_SYMBOLS | FORM_SHNDX_AFTER,
	 .symbols = PLACE_FILE},

	FILE_("library", FORM_LIBRARY, .encoding = PCREL(sdata4)),
	FILE_("shared-address", FORM_SHARED_ADDRESS),
	FILE_("debug-sections", FORM_DEBUG_SECTIONS, .debug_frame = PLACE_FILE),
	FILE_("debug-sections-only", FORM_DEBUG_SECTIONS),
	FILE_("empty-debug-file", FORM_DEBUG_FILE),
	FILE_("dwz", FORM_ALT_LINK | FORM_DEBUG_FILE | FORM_DEBUG_SECTIONS,
	      .debug_frame = PLACE_FILE, .symbols = PLACE_FILE),
	FILE_("dwz-without-dwarf", FORM_ALT_LINK | FORM_DEBUG_FILE, .debug_frame = PLACE_FILE),
	FILE_("dwz-missing", FORM_ALT_LINK, .debug_frame = PLACE_FILE),
	FILE_("prelinked", FORM_PRELINKED | FORM_GNU_HASH | FORM_DYNSYM,
	      .debug_frame = PLACE_DEBUG_FILE),
	FILE_("prelinked-program", FORM_PRELINKED | FORM_INTERPRETER | FORM_SHARED_ADDRESS,
	      .debug_frame = PLACE_DEBUG_FILE),

	FILE_("symtab", .symbols = PLACE_FILE),
	FILE_("symtab-shndx", FORM_SHNDX_AFTER, .symbols = PLACE_FILE),
	FILE_("shndx-symtab", FORM_SHNDX_BEFORE, .symbols = PLACE_FILE),
	FILE_("symtab-zdebug", FORM_ZDEBUG_NAMES, .symbols = PLACE_FILE),
	FILE_("symtab-dynsym", FORM_DYNSYM | FORM_HASH, .symbols = PLACE_FILE),
	FILE_("symtab-in-debug-file", .symbols = PLACE_DEBUG_FILE, .debug_frame = PLACE_DEBUG_FILE),
	FILE_("dynsym", FORM_DYNSYM | FORM_GNU_HASH),
	FILE_("mini-debug", FORM_DYNSYM | FORM_GNU_HASH, .symbols = PLACE_MINI_DEBUG),
	FILE_("mini-debug-static", FORM_ZDEBUG_NAMES | FORM_SHNDX_AFTER,
	      .symbols = PLACE_MINI_DEBUG),
	FILE_("mini-debug-zlib", FORM_ZLIB_SYMBOLS | FORM_SHNDX_BEFORE,
	      .symbols = PLACE_MINI_DEBUG),
	FILE_("hash", FORM_HASH),
	FILE_("gnu-hash", FORM_GNU_HASH),
	FILE_("both-hashes", FORM_HASH | FORM_GNU_HASH),
	FILE_("no-hash", FORM_NO_HASH),
	FILE_("relocated-tags", FORM_LIBRARY | FORM_GNU_HASH | FORM_RELOCATED_TAGS,
	      .encoding = PCREL(sdata4)),
};

const size_t form_count = ARRAY_LEN(forms);

static bool lacks(const struct requirement_outcomes *outcomes, enum requirement_id id)
{
	return outcomes->of[id].kind == OUTCOME_FAILED || outcomes->of[id].kind == OUTCOME_BLOCKED;
}

bool form_is_blocked(const struct form *form, const struct requirement_outcomes *outcomes)
{
	const enum requirement_id needs[] = {
		/* The plain form's, without whose answer there is nothing to compare with. */
		REQ_EH_FRAME_UNINDEXED,
		REQ_ADDRESS_ABSOLUTE,
		REQ_CFA_OFFSET_EXTENDED,
		form->needs,
		form->traits & FORM_LIBRARY ? REQ_RELOCATED_MODULE : form->needs,
		form->traits & FORM_PRELINKED ? REQ_PRELINKED : form->needs,
		form->debug_frame == PLACE_DEBUG_FILE ? REQ_TABLE_IN_DEBUG_FILE
		: form->debug_frame		      ? REQ_DEBUG_FRAME
						      : form->needs,
	};

	for (size_t i = 0; outcomes && i < ARRAY_LEN(needs); i++) {
		if (lacks(outcomes, needs[i]))
			return true;
	}
	return false;
}

#include "harness/suites/malformed/forms.h"

#include <dwarf.h>

#include "harness/base/macros.h"
#include "harness/suites/malformed/program.h"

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
#define BYTES(...) .bytes = {(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})}
#define RULES(...) .oddity = TABLE_MORE_RULES, BYTES(__VA_ARGS__)
#define CFA_IS(...) RULES(DW_CFA_def_cfa_expression, sizeof((uint8_t[]){__VA_ARGS__}), __VA_ARGS__)
#define PACKED(name, how) TABLE(name, .debug_frame = PLACE_DEBUG_FILE, .packing = (how))
#define LIMIT(name, ...)                            \
	{                                           \
		name, CASE_FORM_LIMITS, __VA_ARGS__ \
	}
#define DEEP(name, ...) LIMIT("deep-" name, .oddity = TABLE_DEEP_EXPRESSION, BYTES(__VA_ARGS__))
#define BAD(name, ...)                              \
	{                                           \
		name, CASE_DAMAGED_CFI, __VA_ARGS__ \
	}
#define HEAD(name, ...) BAD(name, .oddity = TABLE_OTHER_HEAD, BYTES(__VA_ARGS__))
/* The stack has been used, so that a way out can forget to free it. */
#define STARVED(name, ...) BAD("starved-" name, CFA_IS(DW_OP_lit1, DW_OP_drop, __VA_ARGS__))
#define NINE(byte) byte, byte, byte, byte, byte, byte, byte, byte, byte
/* A frame that seems to have 0x70000000 more bytes, with x86_64's columns. These are LEB128s. */
#define WIDE(name, need, ...) \
	TABLE("wide-" name, RULES(__VA_ARGS__), .machine = EM_X86_64, .needs = (need))
#define MORE(bytes) 0x80 + (bytes), 0x80, 0x80, 0x80, 7
#define MINUS_WIDE_FRAME 0x100 - FRAME_BYTES, 0xff, 0xff, 0xff, 0x78
#define WIDE_SLOTS DW_CFA_offset_extended, 16, MORE(FRAME_BYTES), DW_CFA_val_offset, 7, MORE(0)

const struct form forms[] = {
	{"plain", CASE_UNDAMAGED},

	TABLE("udata2", .encoding = PCREL(udata2)),
	TABLE("sdata2", .encoding = PCREL(sdata2)),
	TABLE("udata4", .encoding = DW_EH_PE_udata4),
	TABLE("udata8", .encoding = DW_EH_PE_udata8),
	TABLE("uleb128", .encoding = DW_EH_PE_uleb128),
	TABLE("sleb128", .encoding = PCREL(sleb128)),
	TABLE("aligned", .encoding = DW_EH_PE_aligned),
	TABLE("aligned-padding", .oddity = TABLE_HALF_ALIGNED, .encoding = DW_EH_PE_aligned),
	TABLE("indirect", .encoding = DW_EH_PE_indirect | PCREL(sdata4)),
	TABLE("emptied-eh-frame", FORM_EMPTIED_FRAMES, .debug_frame = PLACE_FILE),
	TABLE("unwind-type", .oddity = TABLE_UNWIND_TYPE, .machine = EM_X86_64),
	TABLE("old-augmentation", .oddity = TABLE_OLD_AUGMENTATION),
	TABLE("personality-udata2", .oddity = TABLE_PERSONALITY, .encoding = PCREL(udata2),
	      .needs = REQ_CIE_PERSONALITY),
	TABLE("bare-cie", .oddity = TABLE_BARE_CIE),
	TABLE("bare-fde", .oddity = TABLE_BARE_FDE, .encoding = DW_EH_PE_udata4),
	TABLE("empty-fde", .oddity = TABLE_EMPTY_FDE),
	TABLE("duplicate-fde", .oddity = TABLE_DUPLICATE_FDE),
	TABLE("late-cie", .oddity = TABLE_LATE_CIE, .debug_frame = PLACE_FILE),
	TABLE("long-advance", RULES(DW_CFA_MIPS_advance_loc8, 0, 0, 0, 0, 0, 0, 0, 0),
	      .machine = EM_MIPS),
	/* For 114, and for 112 from 1200: a special register, and a half of an SPE one. */
	TABLE("high-columns", .machine = EM_PPC,
	      RULES(DW_CFA_offset_extended, 114, 8, DW_CFA_val_expression, 112, 4, DW_OP_bregx,
		    0xb0, 0x09, 0)),
	WIDE("def-cfa", REQ_LARGE_FRAME, DW_CFA_def_cfa, 7, MORE(FRAME_BYTES), WIDE_SLOTS),
	WIDE("def-cfa-offset", REQ_LARGE_FRAME, DW_CFA_def_cfa_offset, MORE(FRAME_BYTES),
	     WIDE_SLOTS, DW_CFA_offset + 16, MORE(FRAME_BYTES)),
	WIDE("def-cfa-sf", REQ_CFA_DEF_CFA_SF, DW_CFA_def_cfa_sf, 7, MINUS_WIDE_FRAME, WIDE_SLOTS),
	WIDE("def-cfa-offset-sf", REQ_CFA_DEF_CFA_OFFSET_SF, DW_CFA_def_cfa_offset_sf,
	     MINUS_WIDE_FRAME, WIDE_SLOTS),
	WIDE("offset-extended-sf", REQ_CFA_OFFSET_EXTENDED_SF, DW_CFA_def_cfa_offset,
	     MORE(FRAME_BYTES), WIDE_SLOTS, DW_CFA_offset_extended_sf, 16, MORE(FRAME_BYTES)),
	WIDE("val-offset-sf", REQ_CFA_VAL_OFFSET_SF, DW_CFA_def_cfa_offset, MORE(FRAME_BYTES),
	     WIDE_SLOTS, DW_CFA_val_offset_sf, 7, MORE(0)),
	TABLE("wide-augmentation", .oddity = TABLE_LONG_AUGMENTATION, .encoding = DW_EH_PE_udata4),
	TABLE("nested-states", .needs = REQ_CFA_RESTORE_STATE,
	      RULES(NINE(DW_CFA_remember_state), DW_CFA_def_cfa_offset, 0,
		    NINE(DW_CFA_restore_state))),
	TABLE("unaligned-read", .machine = EM_X86_64, .needs = REQ_OP_DEREF,
	      CFA_IS(DW_OP_breg7, 1, DW_OP_deref, DW_OP_breg7, FRAME_BYTES)),
	TABLE("last-vector", .oddity = TABLE_LAST_VECTOR),
	TABLE("long-expression", .oddity = TABLE_LONG_EXPRESSION, .needs = REQ_OP_DEREF),
	TABLE("op-addr", .oddity = TABLE_ADDRESS_OPERATION, .needs = REQ_OP_MINUS),
	TABLE("op-addr-debug-frame", .oddity = TABLE_ADDRESS_OPERATION, .debug_frame = PLACE_FILE,
	      .needs = REQ_OP_MINUS),
	INDEX("index-sdata8", 0, DATAREL(sdata8), REQ_EH_FRAME_INDEXED),
	INDEX("index-absptr", 0, DW_EH_PE_absptr, REQ_EH_FRAME_INDEXED),
	INDEX("index-uleb128", 0, DW_EH_PE_uleb128, REQ_INDEX_WITHOUT_TABLE),
	INDEX("index-count-only", 0, DW_EH_PE_omit, REQ_INDEX_WITHOUT_TABLE),
	INDEX("index-no-sections", FORM_NO_SECTIONS, DW_EH_PE_omit, REQ_NO_SECTION_HEADERS),

	TABLE("index-no-entries", FORM_INDEX, TABLE_EMPTY_INDEX, .index_encoding = DATAREL(sdata4),
	      .needs = REQ_INDEX_WITHOUT_TABLE),
	TABLE("index-empty", FORM_EMPTY_INDEX | FORM_NO_SECTIONS, .debug_frame = PLACE_DEBUG_FILE),
	PACKED("debug-file-gzip", PACKING_GZIP),
	PACKED("debug-file-bzip2", PACKING_BZIP2),
	PACKED("debug-file-xz", PACKING_XZ),
	PACKED("debug-file-zstd", PACKING_ZSTD),
	TABLE("vdso", FORM_IN_MEMORY | FORM_LOADED_SECTIONS),
	INDEX("in-memory", FORM_IN_MEMORY | FORM_INTERPRETER | FORM_MANY_SEGMENTS, DATAREL(sdata4),
	      REQ_NO_SECTION_HEADERS),
	TABLE("neighbours", FORM_NEIGHBOURS, .needs = REQ_OTHER_MODULE),

	/* ABIs that qemu-user cannot run. C-SKY has default rules for i386's 5 to 7, but not for 3.
	 */
	TABLE("x32", FORM_NARROW, .machine = EM_X86_64),
	TABLE("csky", RULES(DW_CFA_same_value, 3), .machine = EM_386, .guise = EM_CSKY),
	TABLE("s390", FORM_NARROW, .machine = EM_S390),
	TABLE("s390-signal", FORM_NARROW | FORM_TRAMPOLINE, .machine = EM_S390),
	TABLE("s390x-signal", FORM_TRAMPOLINE, .machine = EM_S390),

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
	FILE_("lto-sections", FORM_LTO_SECTIONS),
	FILE_("dwo-sections", FORM_DWO_SECTIONS),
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
	FILE_("mini-debug-empty", FORM_MINI_DEBUG | FORM_DYNSYM | FORM_HASH),
	FILE_("hash", FORM_HASH),
	FILE_("gnu-hash", FORM_GNU_HASH),
	FILE_("both-hashes", FORM_HASH | FORM_GNU_HASH),
	FILE_("no-hash", FORM_NO_HASH),
	FILE_("relocated-tags", FORM_LIBRARY | FORM_GNU_HASH | FORM_RELOCATED_TAGS,
	      .encoding = PCREL(sdata4)),

	DEEP("lit", DW_OP_lit0),
	DEEP("addr", DW_OP_addr),
	DEEP("const", DW_OP_const1u, 0),
	DEEP("reg", DW_OP_reg7),
	DEEP("regx", DW_OP_regx, 7),
	DEEP("breg", DW_OP_breg7, 0),
	DEEP("bregx", DW_OP_bregx, 7, 0),
	DEEP("dup", DW_OP_dup),
	DEEP("pick", DW_OP_pick, 0),
	DEEP("over", DW_OP_over),
	LIMIT("textrel", .encoding = DW_EH_PE_textrel | DW_EH_PE_udata4),
	LIMIT("alpha", .machine = EM_X86_64, .guise = EM_ALPHA), /* its backend does not unwind */
	LIMIT("arc", .machine = EM_386, .guise = EM_ARCV2),	 /* and this has no default rules */

	STARVED("dup", DW_OP_dup),
	STARVED("drop", DW_OP_drop),
	STARVED("pick", DW_OP_pick, 0),
	STARVED("swap", DW_OP_swap),
	STARVED("rot", DW_OP_rot),
	STARVED("deref", DW_OP_deref),
	STARVED("neg", DW_OP_neg),
	STARVED("plus-uconst", DW_OP_plus_uconst, 1),
	STARVED("plus", DW_OP_plus),
	STARVED("div", DW_OP_div),
	STARVED("mod", DW_OP_mod),
	STARVED("lt", DW_OP_lt),
	STARVED("bra", DW_OP_bra, 0, 0),
	STARVED("result", DW_OP_nop),
	BAD("div-by-zero", CFA_IS(DW_OP_lit1, DW_OP_lit0, DW_OP_div)),
	BAD("mod-by-zero", CFA_IS(DW_OP_lit1, DW_OP_lit0, DW_OP_mod)),
	BAD("null-read", CFA_IS(DW_OP_lit0, DW_OP_deref)),
	BAD("wild-branch", CFA_IS(DW_OP_lit0, DW_OP_skip, 0xfe, 0xfe)),
	BAD("endless", .oddity = TABLE_ENDLESS_EXPRESSION),
	BAD("entry-value", CFA_IS(DW_OP_entry_value, 1, DW_OP_reg7)),
	BAD("deep-undefined", .oddity = TABLE_DEEP_EXPRESSION, BYTES(0)),
	BAD("cut-operand", RULES(DW_CFA_expression, 7, 1, DW_OP_const2u)),
	BAD("no-operand", RULES(DW_CFA_def_cfa_offset_sf)),
	BAD("cut-leb128", RULES(DW_CFA_def_cfa_offset_sf, NINE(0x80))),
	BAD("long-leb128", RULES(DW_CFA_def_cfa_offset_sf, NINE(0x80), 0x80, 0)),
	BAD("no-cfa", .oddity = TABLE_NO_CFA),
	HEAD("address-size", 4, 0, 2, 0),
	HEAD("segment-size-32", 4, 0, 4, 1),
	HEAD("segment-size-64", 4, 0, 8, 1),
	HEAD("unsized-lsda", 1, 'L', 0),
	HEAD("unsized-encoding", 1, 'R', 0),
	HEAD("unsized-personality", 1, 'P', 0),
	HEAD("unknown-augmentation", 1, 'e', 'x', 0),
	BAD("unknown-base", .encoding = 0x60 | DW_EH_PE_udata4),
	BAD("unknown-format", .encoding = DW_EH_PE_aligned | 5),
	BAD("far-indirect", .encoding = DW_EH_PE_indirect | DW_EH_PE_udata4,
	    .oddity = TABLE_FAR_CELLS),
	BAD("mini-debug-gzip", FORM_MINI_DEBUG, .packing = PACKING_GZIP),
	BAD("debug-file-zlib", FORM_DEBUG_FILE, .symbols = PLACE_FILE, .packing = PACKING_ZLIB),
	BAD("in-memory-cut", FORM_IN_MEMORY | FORM_CUT_SEGMENT),
};

const size_t form_count = ARRAY_LEN(forms);

bool build_calls(const struct unwinder *unwinder, const char *library, const char *function)
{
	const GPtrArray *paths = unwinder->description.loaded;
	bool found = false;

	for (guint i = 0; i < paths->len; i++) {
		g_autofree char *name = g_path_get_basename(paths->pdata[i]);
		g_autoptr(GMappedFile) file = g_mapped_file_new(paths->pdata[i], FALSE, NULL);

		found |= file && g_str_has_prefix(name, library) &&
			 memmem(g_mapped_file_get_contents(file), g_mapped_file_get_length(file),
				function, strlen(function));
	}
	return found;
}

bool form_applies(const struct form *form, const struct unwinder *unwinder, const struct arch *arch)
{
	/* configure leaves these out where it finds no library. */
	static const char *const decoders[PACKINGS] = {[PACKING_BZIP2] = "BZ2_bzDecompress",
						       [PACKING_XZ] = "lzma_code",
						       [PACKING_ZSTD] = "ZSTD_decompressStream"};

	/* The sample entry points have no port to those ABIs. */
	if (form_is_of_another_abi(form) &&
	    strcmp(unwinder->description.name, "elfutils-callbacks") != 0)
		return false;
	return unwinder->is_libdw && (!form->machine || form->machine == arch->elf_machine) &&
	       (!decoders[form->packing] ||
		build_calls(unwinder, "libdw", decoders[form->packing]));
}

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

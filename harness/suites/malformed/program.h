/*
 * The forged program: three functions, each with a frame of FRAME_BYTES whose lowest word is the
 * return address. It exists for every target, since nothing ever runs its code.
 */
#pragma once

#include "harness/modules/module.h"
#include "harness/suites/malformed/draft.h"
#include "harness/suites/malformed/forms.h"

enum {
	PROGRAM_BASE = 0x400000,
	PROGRAM_SIZE = 0x1000,
	/* Offsets in the file. The tables come before these. */
	PROGRAM_DATA_AT = 0xe00,
	PROGRAM_DATA_SIZE = 0x40,
	PROGRAM_CODE_AT = 0xe80,
	PROGRAM_FUNCTIONS = 3,
	PROGRAM_FUNCTION_SIZE = 0x40,
	PROGRAM_TRAMPOLINE = 1, /* the function that FORM_TRAMPOLINE makes one */
	FRAME_BYTES = 16,
};

enum {
	FORGED_FILE_WORDS = 3 /* aligned, unaligned, and the last of its section */
};

/* Where its .rodata holds a return address, and the pc that it stands for. */
uint64_t forged_file_word(const struct arch *arch, uint64_t place);
uint64_t forged_file_pc(const struct arch *arch);

static inline uint64_t forged_pc(size_t frame)
{
	return PROGRAM_BASE + PROGRAM_CODE_AT + frame * PROGRAM_FUNCTION_SIZE + 8;
}

/*
 * NULL on a failure. Where our own readers would refuse the form, the module has the image of a
 * plainer one, and only its descriptors lead to the form's bytes.
 */
struct module *program_forge(const struct arch *arch, const struct form *form);

/* DEBUG_FD may be -1. NULL on a failure. */
struct module *module_of_bytes(const char *name, const uint8_t *bytes, size_t size, int debug_fd);

/* From program_table.c. A CIE whose FDEs have plain addresses, and no rules of their own. */
void program_put_cie(struct fields *f);

/* .debug_frame if FORM has one, else .eh_frame and its index. */
void program_add_table(struct draft *d, const struct form *form);

/* From program_symbols.c. The first goes into the segment; the other follows it. */
void program_add_dynamic(struct draft *d, const struct form *form);
void program_add_symtab(struct draft *d, const struct form *form);

/*
 * Turns the CFI that a program registers at run time into ELF files, as perf's `inject --jit` does.
 * Such code is then a module like any other: for the checker, for unwinders and in a recording.
 */
#pragma once

#include <glib.h>

#include "arch/arch.h"
#include "harness/base/buffer.h"

struct jit_code {
	uint64_t start, end;
	uint64_t offset;	/* of START in the file */
	uint64_t key;		/* the caller's */
	struct buffer file;	/* whose addresses are those of the running program */
	const char *unreadable; /* if there is no file, why */
};

void jit_code_destroy(struct jit_code *code);
bool jit_code_equal(const struct jit_code *a, const struct jit_code *b);

/* Appends SIZE bytes of the program's memory. After a failure, TO holds no more than rubbish. */
typedef bool jit_reader(void *context, uint64_t address, uint64_t size, struct buffer *to);

struct jit_source {
	const struct arch *arch;
	uint32_t elf_flags;
	uint32_t alignment; /* that the segment claims; 0 for none */
	jit_reader *read;
	bool (*is_wanted)(void *context, uint64_t address); /* of code */
	void *context;
};

/* Both return an array of struct jit_code. The caller frees it, and each of them. */

/*
 * What __register_frame takes: the entries of an .eh_frame from ADDRESS to a zero; or, as in LLVM's
 * libunwind, ONE_FDE. *DAMAGE gets a sentence if an unwinder could not read that, and else NULL.
 */
GPtrArray *jit_read_frames(const struct jit_source *source, uint64_t address, bool one_fde,
			   const char **damage);

/* What gdb's JIT interface takes: an ELF file whose sections have their run-time addresses. */
GPtrArray *jit_read_symbol_file(const struct jit_source *source, uint64_t address, uint64_t size);

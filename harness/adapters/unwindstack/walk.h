/* libunwindstack behind functions that C can call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	WALK_MOST_REGS = 40
};

enum walk_method {
	WALK_BY_CFI,
	WALK_BY_TRAMPOLINE,
	WALK_BY_RETURN_ADDRESS, /* as if the function had just been called */
};

struct walk_frame {
	uint64_t pc;
	uint64_t regs[WALK_MOST_REGS]; /* by DWARF number; it cannot mark one as unknown */
	enum walk_method method;
};

struct walk_request {
	unsigned elf_machine;
	struct walk_frame first;
	uint64_t signature_mask;
	size_t frame_limit;
	void *context;
	/* Returns how many of the bytes there were. */
	size_t (*read)(void *context, uint64_t address, void *bytes, size_t size);
	/* Gets each frame, once the walk is over. If it is NULL, no registers are kept. */
	void (*take)(void *context, const struct walk_frame *frame);
};

/* Whether this build of the library has such a little-endian target. */
bool walk_knows(unsigned elf_machine, unsigned word_size);

/* The mappings for the next walks, by rising address. PATH may be empty. */
void walk_forget_mappings(void);
void walk_add_mapping(uint64_t start, uint64_t end, uint64_t offset, const char *path);

/* Returns its ErrorCode. */
int walk_stack(const struct walk_request *request);

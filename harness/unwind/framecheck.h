/* libframecheck: unwinds a copy of a thread's registers and stack, for any supported target. */
#ifndef FRAMECHECK_H
#define FRAMECHECK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In a regs_mapping: the pc, on every target. Needed where the ABI gives it no DWARF number. */
#define FC_DWARF_PC 0x10000

enum fc_stop {
	FC_STOP_END_OF_STACK,
	FC_STOP_STACK_CUT,
	FC_STOP_NO_CFI,
	FC_STOP_REGISTER_MISSING,
	FC_STOP_LOOP,
	FC_STOP_BAD_CFI,
	FC_STOP_CALLBACK,
	FC_STOP_UNKNOWN_ARCH,
};

struct fc_sample {
	const char *arch;
	const void *stack; /* starts at sp */
	size_t stack_size;
	const uint64_t *regs;
	size_t n_regs;
	const int *regs_mapping; /* the DWARF number of each of regs; others are ignored */
	size_t n_regs_mapping;
	uint64_t signature_mask;
};

struct fc_process;
struct fc_frame;

struct fc_process *fc_process_create(void);
void fc_process_destroy(struct fc_process *process);

/* A mapping replaces those it overlaps. DEBUG_PATH may be NULL. */
bool fc_process_map(struct fc_process *process, uint64_t start, uint64_t end, uint64_t offset,
		    const char *path, const char *debug_path);
void fc_process_unmap(struct fc_process *process, uint64_t start, uint64_t end);

/* CALLBACK gets each frame, innermost first, and returns false to stop. */
enum fc_stop fc_unwind(struct fc_process *process, const struct fc_sample *sample,
		       bool (*callback)(const struct fc_frame *frame, void *arg), void *arg);

uint64_t fc_frame_pc(const struct fc_frame *frame);
bool fc_frame_interrupted(const struct fc_frame *frame);

/* False if the register's value is unknown in this frame. */
bool fc_frame_reg(const struct fc_frame *frame, int dwarf, uint64_t *value);

#endif

/* The stopped guest's registers and memory, read through the stub. */
#pragma once

#include "generators/recorder/engines/description.h"

struct stub_guest {
	struct guest guest;
	struct stub *stub;
	const struct machine *machine;
	pid_t pid;
	struct stub_place places[MAX_REGS];
	struct buffer core; /* the `g` reply at this stop */
	bool unchanged;	    /* it and the pc are as at the previous stop */
	struct regs cached;
	uint64_t second_halves[MAX_REGS]; /* of the vectors among those */
	GPtrArray *views;
	const char *unreadable; /* the first register that QEMU would not give, or NULL */
};

void stub_guest_init(struct stub_guest *guest, struct stub *stub, const struct machine *machine);
void stub_guest_deinit(struct stub_guest *guest);

/* To be called at each stop. Returns the pc. */
uint64_t stub_guest_refresh(struct stub_guest *guest);

uint64_t stub_guest_reg(struct stub_guest *guest, int dwarf);

/* For a struct visitor. A register that QEMU refuses to take counts as unreadable. */
void stub_guest_write_regs(struct guest *base, const struct regs *regs, const uint64_t *halves);

/* A code_reader, with a struct stub_guest as context. */
void stub_guest_read_code(void *context, uint64_t pc, uint8_t *code);

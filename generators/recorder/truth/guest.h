/* What an engine gives the tracer: one thread of the guest, stopped before an instruction. */
#pragma once

#include "arch/machine.h"

enum {
	THREAD_NAME_SIZE = 16
};

struct guest {
	/* Sets each of WANTED in REGS. The pc is never asked for: the engine says where it is. */
	void (*read_regs)(struct guest *guest, struct regset wanted, struct regs *regs);
	/* Memory that the tracer knows to be mapped. The bytes hold until the guest runs again. */
	const uint8_t *(*view_memory)(struct guest *guest, uint64_t address, size_t size);
	/* Fills THREAD_NAME_SIZE bytes with the name that the host knows the thread by. */
	void (*read_name)(struct guest *guest, char *name);
	/* May be NULL. Bytes 8 to 15 of each of arch_preserved_vectors(), in their order. */
	bool (*read_second_halves)(struct guest *guest, uint64_t *halves);
};

/* A register's value from BYTES as the stub presents them; false if there are too few. */
static inline bool guest_decode_reg(const struct arch *arch, int index, const uint8_t *bytes,
				    size_t size, struct regs *regs)
{
	const struct reg *reg = &arch->regs[index];

	if (size < reg->size)
		return false;
	regs_set(regs, index, load_uint(bytes, reg->size, arch->big_endian) & reg_mask(reg));
	return true;
}

/* A CPU without vectors has no vector length, which then stays unknown. */
static inline bool guest_may_lack(const struct arch *arch, int index)
{
	return arch->regs[index].role == ROLE_CONSTANT;
}

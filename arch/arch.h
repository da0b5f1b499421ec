/*
 * A target's ABI, as data. arch/NAME/abi.c defines arch_NAME. What only the recorder needs is in
 * machine.h, so that libframecheck knows nothing of QEMU.
 */
#pragma once

#include <elf.h>
#include <stddef.h>

#include "arch/regs.h"
#include "harness/base/cursor.h"
#include "harness/base/macros.h"

enum {
	/* Stands for the pc where the ABI gives it no DWARF number. Part of every format. */
	DWARF_PC = 0x10000,
	/* In a perf order or a mapping: a register that has no DWARF number. */
	DWARF_NONE = -1,
	/* The same for a status register that the recorder needs, such as arm's cpsr. */
	DWARF_STATUS = 0x10001,
	MAX_PRESERVED_VECTORS = 12,
};

enum reg_role {
	ROLE_PC,
	ROLE_SP,
	ROLE_LINK,
	ROLE_PRESERVED,
	ROLE_CONSTANT, /* the same in every frame, as a vector length is */
	ROLE_SCRATCH,
};

/*
 * Values are 64 bits wide at most, as in a regs array. A wider register stands for the first eight
 * bytes that a store of it writes, which is enough to tell whether its save slot was found.
 */
struct reg {
	const char *name;
	int dwarf;
	uint8_t size; /* bytes read from a save slot */
	enum reg_role role;
	uint64_t field; /* if not 0, the register is only these bits of what is stored */
};

/* A rule for column `from` holds for `to` as well, unless that has one of its own. */
struct column_alias {
	uint32_t from, to;
};

/* What SFrame fixes for a target (its specification, "ABI/arch-specific Definition"). */
struct sframe_abi {
	uint8_t id;		      /* in a section's header; 0 if the target has no SFrame */
	uint8_t frame_pointer, link;  /* DWARF numbers; the second is the return column */
	uint8_t cfa_shift;	      /* a CFA's offset is stored less its bias, and shifted so */
	bool has_register_in_offsets; /* in version 2, an odd offset is twice a DWARF number, plus 1
				       */
};

/* A word of flags that `ld.so --list-diagnostics` prints for the CPU that it runs on. */
struct feature_word {
	const char *key;
	const char
		*names; /* of its bits from 0 up; "-" for one that no program's path depends on */
};

struct arch {
	const char *name;
	uint16_t elf_machine;
	uint8_t word_size;
	bool big_endian;

	const struct reg *regs; /* the pc, sp, then the others by rising DWARF number */
	int reg_count;
	/* The DWARF numbers at which these classes begin; 0 if it preserves no such register. */
	int first_float, first_vector;
	/* Scratch by their role, but no call clobbers them: a thread pointer, say. NULL ends the
	 * list. */
	const char *const *reserved;

	unsigned cfa_bias;	     /* the CFA minus the caller's sp */
	unsigned call_alignment;     /* of sp before a call; 0 if nothing here needs to know */
	unsigned red_zone;	     /* bytes below sp that signal delivery leaves alone */
	bool signs_return_addresses; /* CFI opcode 0x2d is DW_CFA_AARCH64_negate_ra_state */

	bool has_register_windows; /* it is DW_CFA_GNU_window_save */
	unsigned return_offset;	   /* a return address minus the link register's value */
	unsigned mode_bits;	   /* of a code pointer, that select an instruction set */

	struct sframe_abi sframe;

	const struct feature_word *features; /* ended by a null key; may be NULL */
	const char *feature_query; /* the instruction that reads them, if there is just one */

	const struct column_alias *aliases;
	size_t alias_count;

	const int *perf_regs; /* the DWARF number for each bit of a perf mask; NULL if no order */
	int perf_reg_count;
	uint64_t perf_unavailable; /* bits of that order which the kernel refuses to sample */
	uint64_t perf_optional; /* bits that it takes, but not on every CPU or in every release */
	int perf_fields_bit;	/* if not 0, the bit of the register that holds all the fields */
};

/* Sorted by name. */
extern const struct arch *const arches[];
extern const size_t arch_count;

/* Both return NULL for a target that has no descriptor. */
const struct arch *arch_by_name(const char *name);
const struct arch *arch_by_elf(unsigned machine, unsigned elf_class, unsigned elf_data);

/* A register's index, or -1. DWARF_PC finds the pc on every target. */
int arch_reg_by_dwarf(const struct arch *arch, int64_t dwarf);
int arch_reg_by_name(const struct arch *arch, const char *name);

/* The same for a list that mostly keeps the table's order. PREVIOUS is the last result, or -1. */
static inline int arch_reg_after(const struct arch *arch, int previous, int64_t dwarf)
{
	return previous > REG_SP && previous + 1 < arch->reg_count &&
			       arch->regs[previous + 1].dwarf == dwarf
		       ? previous + 1
		       : arch_reg_by_dwarf(arch, dwarf);
}

struct regset arch_regs_with_role(const struct arch *arch, enum reg_role role);
struct regset arch_all_regs(const struct arch *arch);

/* The preserved vector registers. Each has 16 bytes, of which its value is the first half. */
struct regset arch_preserved_vectors(const struct arch *arch);

/* The other half, from the SIZE BYTES that a store of such a register writes. */
static inline uint64_t arch_second_half(const struct arch *arch, const uint8_t *bytes, size_t size)
{
	return size < 16 ? 0 : load_uint(bytes + 8, 8, arch->big_endian);
}

/* What a frame is compared on: pc, sp and the preserved registers. */
struct regset arch_frame_regs(const struct arch *arch);

/* Those that keep their value in the caller when CFI has no rule for them. */
struct regset arch_unchanged_regs(const struct arch *arch);

/* Every perf register that the kernel always samples; 0 if the target has no perf order. */
uint64_t arch_perf_mask(const struct arch *arch);

/* Those, and the ones that only some machines have. */
static inline uint64_t arch_perf_accepted(const struct arch *arch)
{
	return arch_perf_mask(arch) | arch->perf_optional;
}

static inline uint64_t arch_word_mask(const struct arch *arch)
{
	return size_mask(arch->word_size);
}

/* The return address that a link register's VALUE stands for. */
static inline uint64_t arch_return_address(const struct arch *arch, uint64_t value)
{
	return ((value & ~(uint64_t)arch->mode_bits) + arch->return_offset) & arch_word_mask(arch);
}

static inline uint64_t reg_mask(const struct reg *reg)
{
	return reg->field ? reg->field : size_mask(reg->size);
}

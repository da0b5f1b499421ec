/* How other tools see a target: debuggers, core files and the runtimes' unwinders.
 * arch/NAME/peers.c defines it. */
#pragma once

#include "arch/arch.h"

/*
 * A run of registers, by DWARF number, that gdb calls something else than abi.c does. NAME may hold
 * a %d, which counts up from FIRST. The pc and sp are "pc" and "sp" unless they are listed.
 */
struct gdb_names {
	int dwarf, count;
	const char *name;
	int first;
};

/* A run of registers in a note. Those with a stride of 0 are fields of one word. */
struct note_bank {
	int dwarf, count;
	unsigned offset, stride;
};

struct core_note {
	uint32_t type; /* NT_ */
	unsigned size; /* for NT_PRSTATUS, this and the offsets are those of pr_reg */
	const struct note_bank *banks;
};

/*
 * Beyond a signal frame, gdb takes the machine to have the registers that the frame has records of.
 * If the description lacks them, it then mixes up the numbers of others.
 */
struct gdb_feature {
	const char *magic; /* the first bytes of such a record */
	const char *description;
};

/* Each list ends with a zeroed entry, and may be NULL. */
struct peers {
	const char *gdb_architecture; /* what a gdb that knows the target lists under `set
					 architecture` */
	const struct gdb_names *gdb_names;
	const char *gdb_description; /* XML, where gdb's default one lacks what CFI can name */
	/*
	 * If not 0, the DWARF number of a register that gives vectors' length in 64-bit words. The
	 * description is then a printf format that takes 1, 64 and 8 times that length.
	 */
	int gdb_vector_length;
	const struct gdb_feature *gdb_features; /* the format's fourth argument has some of these */
	const char *gdb_signature_mask; /* the register of that description which holds it */

	const struct core_note *core_notes; /* as Linux writes them */
	unsigned core_alignment;	    /* of a long in a struct, if less than its size */
	bool short_uids;		    /* of 16 bits, in struct elf_prpsinfo */
	uint64_t hwcap;			    /* what makes a reader look for all the notes */
	uint32_t signature_note;  /* the NT_ that has the mask of signatures, twice; or 0 */
	uint64_t signature_hwcap; /* what says that it is there */

	/* The column that gives an interrupted frame's pc in a signal frame; 0 if it is not known.
	 */
	int libgcc_pc_column, llvm_pc_column;
	int last_column; /* of the registers that both of those accept rules for */
	const char
		*stage_cpu; /* for QEMU, if its default lacks a register that they read; or NULL */
	bool lldb_reads_cores;
	const char *lldb_fp;	       /* the register that lldb knows only as "fp"; or NULL */
	const char *drgn_architecture; /* its drgn.Architecture, in lower case; or NULL */
};

#define GDB_NAMES(...) ((const struct gdb_names[]){__VA_ARGS__, {0}})
#define CORE_NOTES(...) ((const struct core_note[]){__VA_ARGS__, {0}})
#define CORE_NOTE(type, size, ...)                     \
	{                                              \
		type, size, (const struct note_bank[]) \
		{                                      \
			__VA_ARGS__,                   \
			{                              \
				0                      \
			}                              \
		}                                      \
	}

const struct peers *peers_of(const struct arch *arch);

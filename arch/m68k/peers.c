#include "arch/peers.h"

const struct peers peers_m68k = {
	.gdb_architecture = "m68k",
	.gdb_names = GDB_NAMES({14, 1, "fp"}),
	.core_notes = CORE_NOTES(CORE_NOTE(NT_PRSTATUS, 80, {1, 14, 0, 4}, {0, 1, 56, 4},
					   {15, 1, 60, 4}, {DWARF_PC, 1, 72, 4}),
				 CORE_NOTE(NT_FPREGSET, 108, {16, 8, 0, 12})),
	.core_alignment = 2,
	.short_uids = true,
};

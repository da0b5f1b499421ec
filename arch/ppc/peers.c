#include "arch/peers.h"

const struct peers peers_ppc = {
	.gdb_architecture = "powerpc:common",
	.gdb_names = GDB_NAMES({68, 8, "cr"}, {77, 32, "vr%d"}),
	.core_notes = CORE_NOTES(CORE_NOTE(NT_PRSTATUS, 192, {0, 32, 0, 4}, {DWARF_PC, 1, 128, 4},
					   {66, 1, 140, 4}, {65, 1, 144, 4}, {68, 8, 152, 0}),
				 CORE_NOTE(NT_FPREGSET, 264, {32, 32, 0, 8}),
				 CORE_NOTE(NT_PPC_VMX, 544, {77, 32, 0, 16})),
};

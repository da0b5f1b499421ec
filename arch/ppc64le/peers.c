#include "arch/peers.h"

const struct peers peers_ppc64le = {
	.gdb_architecture = "powerpc:common64",
	.gdb_names = GDB_NAMES({68, 8, "cr"}, {77, 32, "vr%d"}),
	.core_notes = CORE_NOTES(CORE_NOTE(NT_PRSTATUS, 384, {0, 32, 0, 8}, {DWARF_PC, 1, 256, 8},
					   {66, 1, 280, 8}, {65, 1, 288, 8}, {68, 8, 304, 0}),
				 CORE_NOTE(NT_FPREGSET, 264, {32, 32, 0, 8}),
				 CORE_NOTE(NT_PPC_VMX, 544, {77, 32, 0, 16})),
	.libgcc_pc_column = 67,
	.llvm_pc_column = 67,
	.last_column = 66,
	.lldb_reads_cores = true,
	.drgn_architecture = "ppc64",
};

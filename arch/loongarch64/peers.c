#include "arch/peers.h"

const struct peers peers_loongarch64 = {
	.gdb_architecture = "Loongarch64",
	.gdb_names = GDB_NAMES({0, 32, "r%d"}, {32, 32, "f%d"}),
	.core_notes = CORE_NOTES(CORE_NOTE(NT_PRSTATUS, 360, {0, 32, 0, 8}, {DWARF_PC, 1, 264, 8}),
				 CORE_NOTE(NT_FPREGSET, 272, {32, 32, 0, 8})),
};

#include "arch/peers.h"

const struct peers peers_sparc64 = {
	.gdb_architecture = "sparc:v9",
	.gdb_names = GDB_NAMES({30, 1, "fp"}),
	.core_notes = CORE_NOTES(CORE_NOTE(NT_PRSTATUS, 288, {0, 32, 0, 8}, {DWARF_PC, 1, 264, 8})),
};

#include "arch/peers.h"

const struct peers peers_mips = {
	.gdb_architecture = "mips",
	.core_notes =
		CORE_NOTES(CORE_NOTE(NT_PRSTATUS, 180, {0, 32, 24, 4}, {DWARF_PC, 1, 160, 4})),
};

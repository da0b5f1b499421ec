#include "arch/peers.h"

const struct peers peers_mips64el = {
	.gdb_architecture = "mips:isa64",
	.core_notes = CORE_NOTES(CORE_NOTE(NT_PRSTATUS, 360, {0, 32, 0, 8}, {DWARF_PC, 1, 272, 8}),
				 CORE_NOTE(NT_FPREGSET, 264, {32, 32, 0, 8})),
};

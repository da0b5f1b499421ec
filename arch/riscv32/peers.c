#include "arch/peers.h"
#include "arch/riscv64/description.h"

const struct peers peers_riscv32 = {
	.gdb_architecture = "riscv:rv32",
	.gdb_description = RISCV_DESCRIPTION(32),
	.core_notes = CORE_NOTES(CORE_NOTE(NT_PRSTATUS, 128, {DWARF_PC, 1, 0, 4}, {1, 31, 4, 4}),
				 CORE_NOTE(NT_FPREGSET, 264, {32, 32, 0, 8})),
};

#include "arch/peers.h"

const struct peers peers_s390x = {
	.gdb_architecture = "s390:64-bit",
	.gdb_names = GDB_NAMES({48, 16, "acr%d"}),
	.core_notes = CORE_NOTES(
		CORE_NOTE(NT_PRSTATUS, 216, {65, 1, 8, 8}, {0, 16, 16, 8}, {48, 16, 144, 4}),
		CORE_NOTE(NT_FPREGSET, 136, {16, 4, 8, 16}, {20, 4, 16, 16}, {24, 4, 72, 16},
			  {28, 4, 80, 16})),
	.libgcc_pc_column = 32,
	.llvm_pc_column = 65,
	.last_column = 31,
	.lldb_reads_cores = true,
	.drgn_architecture = "s390x",
};

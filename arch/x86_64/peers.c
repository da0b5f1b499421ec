#include "arch/peers.h"

const struct peers peers_x86_64 = {
	.gdb_architecture = "i386:x86-64",
	.core_notes =
		CORE_NOTES(CORE_NOTE(NT_PRSTATUS, 216, {15, 1, 0, 8}, {14, 1, 8, 8}, {13, 1, 16, 8},
				     {12, 1, 24, 8}, {6, 1, 32, 8}, {3, 1, 40, 8}, {11, 1, 48, 8},
				     {10, 1, 56, 8}, {9, 1, 64, 8}, {8, 1, 72, 8}, {0, 1, 80, 8},
				     {2, 1, 88, 8}, {1, 1, 96, 8}, {4, 1, 104, 8}, {5, 1, 112, 8},
				     {16, 1, 128, 8}, {7, 1, 152, 8}),
			   CORE_NOTE(NT_FPREGSET, 512, {17, 16, 160, 16})),
	.libgcc_pc_column = 16,
	.llvm_pc_column = 16,
	.last_column = 15,
	.lldb_reads_cores = true,
	.drgn_architecture = "x86_64",
};

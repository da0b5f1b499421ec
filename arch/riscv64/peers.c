#include "arch/peers.h"
#include "arch/riscv64/description.h"

const struct peers peers_riscv64 = {
	.gdb_architecture = "riscv:rv64",
	.gdb_description = RISCV_DESCRIPTION(64),
	.core_notes = CORE_NOTES(CORE_NOTE(NT_PRSTATUS, 256, {DWARF_PC, 1, 0, 8}, {1, 31, 8, 8}),
				 CORE_NOTE(NT_FPREGSET, 264, {32, 32, 0, 8})),
	.libgcc_pc_column = 64,
	.llvm_pc_column = 64,
	.last_column = 63,
	.stage_cpu = "rv64,v=true,vext_spec=v1.0,vlen=256", /* for vlenb */
	.lldb_reads_cores = true,
	.lldb_fp = "s0",
};

#include "arch/peers.h"

const struct peers peers_aarch64 = {
	.gdb_architecture = "aarch64",
	/* gdb 13 does not unwind the pseudo registers d0-d31. */
	.gdb_names = GDB_NAMES({64, 32, "v%d"}),
	.core_notes = CORE_NOTES(CORE_NOTE(NT_PRSTATUS, 272, {0, 33, 0, 8}),
				 CORE_NOTE(NT_FPREGSET, 528, {64, 32, 0, 16})),
};

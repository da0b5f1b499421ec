#include "arch/peers.h"

const struct peers peers_i386 = {
	.gdb_architecture = "i386",
	.core_notes = CORE_NOTES(CORE_NOTE(
		NT_PRSTATUS, 68, {3, 1, 0, 4}, {1, 1, 4, 4}, {2, 1, 8, 4}, {6, 1, 12, 4},
		{7, 1, 16, 4}, {5, 1, 20, 4}, {0, 1, 24, 4}, {8, 1, 48, 4}, {4, 1, 60, 4})),
	.short_uids = true,
};

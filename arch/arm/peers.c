#include "arch/peers.h"

/* clang-format off */
#define R(name) "<reg name='" #name "' bitsize='32'/>"
#define D(n) "<reg name='d" #n "' bitsize='64' type='ieee_double'/>"

static const char description[] =
	"<target><architecture>arm</architecture><feature name='org.gnu.gdb.arm.core'>"
	R(r0) R(r1) R(r2) R(r3) R(r4) R(r5) R(r6) R(r7) R(r8) R(r9) R(r10) R(r11) R(r12)
	R(sp) R(lr) R(pc) R(cpsr)
	"</feature><feature name='org.gnu.gdb.arm.vfp'>"
	D(0) D(1) D(2) D(3) D(4) D(5) D(6) D(7) D(8) D(9) D(10) D(11) D(12) D(13) D(14) D(15) R(fpscr)
	"</feature></target>";
/* clang-format on */

const struct peers peers_arm = {
	.gdb_architecture = "arm",
	.gdb_names = GDB_NAMES({DWARF_STATUS, 1, "cpsr"}),
	.gdb_description = description,
	.core_notes =
		CORE_NOTES(CORE_NOTE(NT_PRSTATUS, 72, {0, 16, 0, 4}, {DWARF_STATUS, 1, 64, 4}),
			   CORE_NOTE(NT_ARM_VFP, 260, {256, 32, 0, 8})),
	.hwcap = 0x3040, /* VFP, NEON and VFPv3 */
	.short_uids = true,
	.drgn_architecture = "arm",
};

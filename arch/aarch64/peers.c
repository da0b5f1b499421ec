#include "arch/peers.h"

/* clang-format off */
#define REG(name, bits) "<reg name='" #name "' bitsize='" #bits "' type='uint" #bits "'/>"
#define X(n) REG(x##n, 64)
#define Z(n) "<reg name='z" #n "' bitsize='%2$u' type='z'/>"
#define PREDICATE(name) "<reg name='" #name "' bitsize='%3$u' type='p'/>"
#define P(n) PREDICATE(p##n)

/*
 * CFI can name SVE's vg, and say that a return address is signed. gdb refuses a signal frame whose
 * vectors have another length than these.
 */
static const char description[] =
	"<target><architecture>aarch64</architecture><feature name='org.gnu.gdb.aarch64.core'>"
	X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
	X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30)
	REG(sp, 64) REG(pc, 64) REG(cpsr, 32)
	"</feature><feature name='org.gnu.gdb.aarch64.sve'>"
	"<vector id='z' type='uint64' count='%1$u'/><vector id='p' type='uint8' count='%1$u'/>"
	Z(0) Z(1) Z(2) Z(3) Z(4) Z(5) Z(6) Z(7) Z(8) Z(9) Z(10) Z(11) Z(12) Z(13) Z(14) Z(15)
	Z(16) Z(17) Z(18) Z(19) Z(20) Z(21) Z(22) Z(23) Z(24) Z(25) Z(26) Z(27) Z(28) Z(29) Z(30) Z(31)
	P(0) P(1) P(2) P(3) P(4) P(5) P(6) P(7) P(8) P(9) P(10) P(11) P(12) P(13) P(14) P(15)
	REG(fpsr, 32) REG(fpcr, 32) PREDICATE(ffr) REG(vg, 64)
	"</feature><feature name='org.gnu.gdb.aarch64.pauth'>"
	REG(pauth_dmask, 64) REG(pauth_cmask, 64)
	"</feature>%4$s</target>";

/* The magic numbers of za_context and fpmr_context in Linux's asm/sigcontext.h. */
static const struct gdb_feature features[] = {
	{"\x45\x63\x36\x54", "<feature name='org.gnu.gdb.aarch64.sme'>"
	 "<vector id='row' type='uint8' count='16'/><vector id='za' type='row' count='16'/>"
	 REG(svg, 64) REG(svcr, 64) "<reg name='za' bitsize='2048' type='za'/></feature>"},
	{"\x52\x4d\x50\x46", "<feature name='org.gnu.gdb.aarch64.fpmr'>" REG(fpmr, 64) "</feature>"},
	{0},
};
/* clang-format on */

const struct peers peers_aarch64 = {
	.gdb_architecture = "aarch64",
	.gdb_description = description,
	.gdb_vector_length = 46,
	.gdb_features = features,
	.gdb_signature_mask = "pauth_cmask",
	.core_notes = CORE_NOTES(CORE_NOTE(NT_PRSTATUS, 272, {0, 33, 0, 8}),
				 CORE_NOTE(NT_FPREGSET, 528, {64, 32, 0, 16})),
	.signature_note = NT_ARM_PAC_MASK,
	.signature_hwcap = 1 << 30, /* HWCAP_PACA */
	.libgcc_pc_column = 96,
	.llvm_pc_column = 32,
	.last_column = 95,
	.lldb_reads_cores = true,
	.drgn_architecture = "aarch64",
};

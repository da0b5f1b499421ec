/* AAPCS64 and its DWARF supplement. Only the low halves of v8-v15 are preserved. */
#include "arch/arch.h"

static const struct reg regs[] = {
	{"pc", 32, 8, ROLE_PC, 0},	   {"sp", 31, 8, ROLE_SP, 0},
	{"x0", 0, 8, ROLE_SCRATCH, 0},	   {"x1", 1, 8, ROLE_SCRATCH, 0},
	{"x2", 2, 8, ROLE_SCRATCH, 0},	   {"x3", 3, 8, ROLE_SCRATCH, 0},
	{"x4", 4, 8, ROLE_SCRATCH, 0},	   {"x5", 5, 8, ROLE_SCRATCH, 0},
	{"x6", 6, 8, ROLE_SCRATCH, 0},	   {"x7", 7, 8, ROLE_SCRATCH, 0},
	{"x8", 8, 8, ROLE_SCRATCH, 0},	   {"x9", 9, 8, ROLE_SCRATCH, 0},
	{"x10", 10, 8, ROLE_SCRATCH, 0},   {"x11", 11, 8, ROLE_SCRATCH, 0},
	{"x12", 12, 8, ROLE_SCRATCH, 0},   {"x13", 13, 8, ROLE_SCRATCH, 0},
	{"x14", 14, 8, ROLE_SCRATCH, 0},   {"x15", 15, 8, ROLE_SCRATCH, 0},
	{"x16", 16, 8, ROLE_SCRATCH, 0},   {"x17", 17, 8, ROLE_SCRATCH, 0},
	{"x18", 18, 8, ROLE_SCRATCH, 0},   {"x19", 19, 8, ROLE_PRESERVED, 0},
	{"x20", 20, 8, ROLE_PRESERVED, 0}, {"x21", 21, 8, ROLE_PRESERVED, 0},
	{"x22", 22, 8, ROLE_PRESERVED, 0}, {"x23", 23, 8, ROLE_PRESERVED, 0},
	{"x24", 24, 8, ROLE_PRESERVED, 0}, {"x25", 25, 8, ROLE_PRESERVED, 0},
	{"x26", 26, 8, ROLE_PRESERVED, 0}, {"x27", 27, 8, ROLE_PRESERVED, 0},
	{"x28", 28, 8, ROLE_PRESERVED, 0}, {"x29", 29, 8, ROLE_PRESERVED, 0},
	{"x30", 30, 8, ROLE_LINK, 0},	   {"vg", 46, 8, ROLE_CONSTANT, 0},
	{"d0", 64, 8, ROLE_SCRATCH, 0},	   {"d1", 65, 8, ROLE_SCRATCH, 0},
	{"d2", 66, 8, ROLE_SCRATCH, 0},	   {"d3", 67, 8, ROLE_SCRATCH, 0},
	{"d4", 68, 8, ROLE_SCRATCH, 0},	   {"d5", 69, 8, ROLE_SCRATCH, 0},
	{"d6", 70, 8, ROLE_SCRATCH, 0},	   {"d7", 71, 8, ROLE_SCRATCH, 0},
	{"d8", 72, 8, ROLE_PRESERVED, 0},  {"d9", 73, 8, ROLE_PRESERVED, 0},
	{"d10", 74, 8, ROLE_PRESERVED, 0}, {"d11", 75, 8, ROLE_PRESERVED, 0},
	{"d12", 76, 8, ROLE_PRESERVED, 0}, {"d13", 77, 8, ROLE_PRESERVED, 0},
	{"d14", 78, 8, ROLE_PRESERVED, 0}, {"d15", 79, 8, ROLE_PRESERVED, 0},
	{"d16", 80, 8, ROLE_SCRATCH, 0},   {"d17", 81, 8, ROLE_SCRATCH, 0},
	{"d18", 82, 8, ROLE_SCRATCH, 0},   {"d19", 83, 8, ROLE_SCRATCH, 0},
	{"d20", 84, 8, ROLE_SCRATCH, 0},   {"d21", 85, 8, ROLE_SCRATCH, 0},
	{"d22", 86, 8, ROLE_SCRATCH, 0},   {"d23", 87, 8, ROLE_SCRATCH, 0},
	{"d24", 88, 8, ROLE_SCRATCH, 0},   {"d25", 89, 8, ROLE_SCRATCH, 0},
	{"d26", 90, 8, ROLE_SCRATCH, 0},   {"d27", 91, 8, ROLE_SCRATCH, 0},
	{"d28", 92, 8, ROLE_SCRATCH, 0},   {"d29", 93, 8, ROLE_SCRATCH, 0},
	{"d30", 94, 8, ROLE_SCRATCH, 0},   {"d31", 95, 8, ROLE_SCRATCH, 0},
};

/* x0-x30, sp, pc */
static const int perf_regs[] = {
	0,	    1,		2,	    3,		4,	    5,		6,
	7,	    8,		9,	    10,		11,	    12,		13,
	14,	    15,		16,	    17,		18,	    19,		20,
	21,	    22,		23,	    24,		25,	    26,		27,
	28,	    29,		30,	    31,		32,	    DWARF_NONE, DWARF_NONE,
	DWARF_NONE, DWARF_NONE, DWARF_NONE, DWARF_NONE, DWARF_NONE, DWARF_NONE, DWARF_NONE,
	DWARF_NONE, DWARF_NONE, DWARF_NONE, DWARF_NONE, 46 /* vg */};

/* Linux's asm/hwcap.h. */
static const struct feature_word features[] = {
	{"dl_hwcap",
	 "fp asimd - aes pmull sha1 sha2 crc32 atomics fphp asimdhp - asimdrdm jscvt fcma "
	 "lrcpc dcpop sha3 sm3 sm4 asimddp sha512 sve asimdfhm dit uscat ilrcpc flagm "
	 "- sb paca pacg"},
	{"dl_hwcap2", "dcpodp sve2 sveaes svepmull svebitperm svesha3 svesm4 flagm2 frint svei8mm "
		      "svef32mm svef64mm svebf16 i8mm bf16 dgh rng bti mte ecv afp rpres mte3 sme"},
	{0},
};

const struct arch arch_aarch64 = {
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.signs_return_addresses = true,
	.sframe = {.id = 2, .frame_pointer = 29, .link = 30},
	.regs = regs,
	.reg_count = ARRAY_LEN(regs),
	.reserved = (const char *const[]){"x18", NULL},
	.first_float = 64,
	.features = features,
	.perf_regs = perf_regs,
	.perf_reg_count = ARRAY_LEN(perf_regs),
	.perf_unavailable = (UINT64_C(1) << 46) - (UINT64_C(1) << 33),
	.perf_optional = UINT64_C(1) << 46, /* with SVE */
};

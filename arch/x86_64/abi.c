/* The System V x86-64 psABI. The return address column, 16, doubles as the pc. */
#include "arch/arch.h"

static const struct reg regs[] = {
	{"rip", 16, 8, ROLE_PC, 0},	   {"rsp", 7, 8, ROLE_SP, 0},
	{"rax", 0, 8, ROLE_SCRATCH, 0},	   {"rdx", 1, 8, ROLE_SCRATCH, 0},
	{"rcx", 2, 8, ROLE_SCRATCH, 0},	   {"rbx", 3, 8, ROLE_PRESERVED, 0},
	{"rsi", 4, 8, ROLE_SCRATCH, 0},	   {"rdi", 5, 8, ROLE_SCRATCH, 0},
	{"rbp", 6, 8, ROLE_PRESERVED, 0},  {"r8", 8, 8, ROLE_SCRATCH, 0},
	{"r9", 9, 8, ROLE_SCRATCH, 0},	   {"r10", 10, 8, ROLE_SCRATCH, 0},
	{"r11", 11, 8, ROLE_SCRATCH, 0},   {"r12", 12, 8, ROLE_PRESERVED, 0},
	{"r13", 13, 8, ROLE_PRESERVED, 0}, {"r14", 14, 8, ROLE_PRESERVED, 0},
	{"r15", 15, 8, ROLE_PRESERVED, 0}, {"xmm0", 17, 8, ROLE_SCRATCH, 0},
	{"xmm1", 18, 8, ROLE_SCRATCH, 0},  {"xmm2", 19, 8, ROLE_SCRATCH, 0},
	{"xmm3", 20, 8, ROLE_SCRATCH, 0},  {"xmm4", 21, 8, ROLE_SCRATCH, 0},
	{"xmm5", 22, 8, ROLE_SCRATCH, 0},  {"xmm6", 23, 8, ROLE_SCRATCH, 0},
	{"xmm7", 24, 8, ROLE_SCRATCH, 0},  {"xmm8", 25, 8, ROLE_SCRATCH, 0},
	{"xmm9", 26, 8, ROLE_SCRATCH, 0},  {"xmm10", 27, 8, ROLE_SCRATCH, 0},
	{"xmm11", 28, 8, ROLE_SCRATCH, 0}, {"xmm12", 29, 8, ROLE_SCRATCH, 0},
	{"xmm13", 30, 8, ROLE_SCRATCH, 0}, {"xmm14", 31, 8, ROLE_SCRATCH, 0},
	{"xmm15", 32, 8, ROLE_SCRATCH, 0},
};

/* ax bx cx dx si di bp sp ip, flags and six segment registers, r8-r15 */
static const int perf_regs[] = {
	0,  3,		2,	    1,		4,	    5,		6,	    7,
	16, DWARF_NONE, DWARF_NONE, DWARF_NONE, DWARF_NONE, DWARF_NONE, DWARF_NONE, DWARF_NONE,
	8,  9,		10,	    11,		12,	    13,		14,	    15};

/* CPUID's leaves 1, 7, 0x80000001 and 7.1, in the words that /proc/cpuinfo has for them. */
static const struct feature_word features[] = {
	{"x86.cpu_features.features[0x0].cpuid[0x2]",
	 "sse3 pclmulqdq - - - - - - - ssse3 - - fma cx16 - - "
	 "- - - sse4_1 sse4_2 - movbe popcnt - aes xsave - avx f16c rdrand"},
	{"x86.cpu_features.features[0x1].cpuid[0x1]",
	 "fsgsbase - - bmi1 hle avx2 - - bmi2 erms - rtm - - - - avx512f avx512dq rdseed adx "
	 "- avx512ifma - clflushopt clwb - avx512pf avx512er avx512cd sha_ni avx512bw avx512vl"},
	{"x86.cpu_features.features[0x1].cpuid[0x2]",
	 "- avx512vbmi - - - waitpkg avx512_vbmi2 - gfni vaes vpclmulqdq avx512_vnni avx512_bitalg "
	 "- avx512_vpopcntdq - - - - - - - rdpid - - - - movdiri movdir64b"},
	{"x86.cpu_features.features[0x1].cpuid[0x3]",
	 "- - - - fsrm - - - avx512_vp2intersect - - - - - serialize - "
	 "- - - - - - amx_bf16 avx512_fp16 amx_tile amx_int8"},
	{"x86.cpu_features.features[0x2].cpuid[0x2]",
	 "- - - - - abm sse4a - - - - xop - - - - fma4"},
	{"x86.cpu_features.features[0x6].cpuid[0x0]", "sha512 sm3 sm4 - avx_vnni avx512_bf16"},
	{0},
};

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.red_zone = 128,
	.call_alignment = 16,
	.features = features,
	.feature_query = "\x0f\xa2", /* cpuid */
	.sframe = {.id = 3, .frame_pointer = 6, .link = 16},
	.perf_unavailable = 0xf000, /* ds, es, fs and gs */
	.regs = regs,
	.reg_count = ARRAY_LEN(regs),
	.perf_regs = perf_regs,
	.perf_reg_count = ARRAY_LEN(perf_regs),
};

/* The registers of both RISC-V targets, whose abi.c defines WORD, the size of a word. */
#pragma once

#include "arch/arch.h"
#include "arch/riscv64/vlenb.h"

static const struct reg regs[] = {
	{"pc", DWARF_PC, WORD, ROLE_PC, 0},   {"sp", 2, WORD, ROLE_SP, 0},
	{"zero", 0, WORD, ROLE_SCRATCH, 0},   {"ra", 1, WORD, ROLE_LINK, 0},
	{"gp", 3, WORD, ROLE_SCRATCH, 0},     {"tp", 4, WORD, ROLE_SCRATCH, 0},
	{"t0", 5, WORD, ROLE_SCRATCH, 0},     {"t1", 6, WORD, ROLE_SCRATCH, 0},
	{"t2", 7, WORD, ROLE_SCRATCH, 0},     {"s0", 8, WORD, ROLE_PRESERVED, 0},
	{"s1", 9, WORD, ROLE_PRESERVED, 0},   {"a0", 10, WORD, ROLE_SCRATCH, 0},
	{"a1", 11, WORD, ROLE_SCRATCH, 0},    {"a2", 12, WORD, ROLE_SCRATCH, 0},
	{"a3", 13, WORD, ROLE_SCRATCH, 0},    {"a4", 14, WORD, ROLE_SCRATCH, 0},
	{"a5", 15, WORD, ROLE_SCRATCH, 0},    {"a6", 16, WORD, ROLE_SCRATCH, 0},
	{"a7", 17, WORD, ROLE_SCRATCH, 0},    {"s2", 18, WORD, ROLE_PRESERVED, 0},
	{"s3", 19, WORD, ROLE_PRESERVED, 0},  {"s4", 20, WORD, ROLE_PRESERVED, 0},
	{"s5", 21, WORD, ROLE_PRESERVED, 0},  {"s6", 22, WORD, ROLE_PRESERVED, 0},
	{"s7", 23, WORD, ROLE_PRESERVED, 0},  {"s8", 24, WORD, ROLE_PRESERVED, 0},
	{"s9", 25, WORD, ROLE_PRESERVED, 0},  {"s10", 26, WORD, ROLE_PRESERVED, 0},
	{"s11", 27, WORD, ROLE_PRESERVED, 0}, {"t3", 28, WORD, ROLE_SCRATCH, 0},
	{"t4", 29, WORD, ROLE_SCRATCH, 0},    {"t5", 30, WORD, ROLE_SCRATCH, 0},
	{"t6", 31, WORD, ROLE_SCRATCH, 0},    {"ft0", 32, 8, ROLE_SCRATCH, 0},
	{"ft1", 33, 8, ROLE_SCRATCH, 0},      {"ft2", 34, 8, ROLE_SCRATCH, 0},
	{"ft3", 35, 8, ROLE_SCRATCH, 0},      {"ft4", 36, 8, ROLE_SCRATCH, 0},
	{"ft5", 37, 8, ROLE_SCRATCH, 0},      {"ft6", 38, 8, ROLE_SCRATCH, 0},
	{"ft7", 39, 8, ROLE_SCRATCH, 0},      {"fs0", 40, 8, ROLE_PRESERVED, 0},
	{"fs1", 41, 8, ROLE_PRESERVED, 0},    {"fa0", 42, 8, ROLE_SCRATCH, 0},
	{"fa1", 43, 8, ROLE_SCRATCH, 0},      {"fa2", 44, 8, ROLE_SCRATCH, 0},
	{"fa3", 45, 8, ROLE_SCRATCH, 0},      {"fa4", 46, 8, ROLE_SCRATCH, 0},
	{"fa5", 47, 8, ROLE_SCRATCH, 0},      {"fa6", 48, 8, ROLE_SCRATCH, 0},
	{"fa7", 49, 8, ROLE_SCRATCH, 0},      {"fs2", 50, 8, ROLE_PRESERVED, 0},
	{"fs3", 51, 8, ROLE_PRESERVED, 0},    {"fs4", 52, 8, ROLE_PRESERVED, 0},
	{"fs5", 53, 8, ROLE_PRESERVED, 0},    {"fs6", 54, 8, ROLE_PRESERVED, 0},
	{"fs7", 55, 8, ROLE_PRESERVED, 0},    {"fs8", 56, 8, ROLE_PRESERVED, 0},
	{"fs9", 57, 8, ROLE_PRESERVED, 0},    {"fs10", 58, 8, ROLE_PRESERVED, 0},
	{"fs11", 59, 8, ROLE_PRESERVED, 0},   {"ft8", 60, 8, ROLE_SCRATCH, 0},
	{"ft9", 61, 8, ROLE_SCRATCH, 0},      {"ft10", 62, 8, ROLE_SCRATCH, 0},
	{"ft11", 63, 8, ROLE_SCRATCH, 0},     {"vlenb", DWARF_VLENB, WORD, ROLE_CONSTANT, 0},
};

/* pc, x1-x31 */
static const int perf_regs[] = {DWARF_PC, 1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
				11,	  12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
				22,	  23, 24, 25, 26, 27, 28, 29, 30, 31};

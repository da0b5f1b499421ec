/* What fixtures/shapes asks of a target beyond its probe.inc; see fixtures/shapes/chain.inc. */
#define ARGUMENT 10
#if __riscv_xlen == 64
#define HIGH_ADDRESS 0x7e1234000000
#define LOAD ld
#else
#define HIGH_ADDRESS 0x95000000
#define LOAD lw
#endif
#define TRAMPOLINE_AT 0
#define MOLD_REFUSES R_RISCV_ADD8 /* in .eh_frame, where a table that is spelt out has it */

.macro load_via to, base
	LOAD	x\to, 0(x\base)
.endm
.macro call_via reg
	jalr	x\reg
.endm
.macro sigreturn
	li	a7, 139
	ecall
.endm

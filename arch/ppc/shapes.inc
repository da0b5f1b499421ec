/* What fixtures/shapes asks of a target beyond its probe.inc; see fixtures/shapes/chain.inc. */
#define ARGUMENT 3
#ifdef __powerpc64__
#define HIGH_ADDRESS 0x7e1234000000
#else
#define HIGH_ADDRESS 0xb6000000
#define OLD_SIGRETURN li 0, 119; sc
#endif
#define TRAMPOLINE_AT 8

.macro load_via to, base
	LOAD	\to, 0(\base)
.endm
.macro call_via reg
	mtctr	\reg
	bctrl
.endm
.macro sigreturn
	li	0, 172
	sc
.endm

#ifdef __powerpc64__
/* As the kernel's vDSO has it, with the pc in column 67, but for the frame that QEMU 7.2 writes. */
#define HAS_VDSO_RULES
#define VDSO_RETURN_COLUMN 67
#define SAVED_REGISTERS (144 + 232)
.macro vdso_rules
	cfa_saved_above_sp SAVED_REGISTERS+8
	.irp	column, 0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, INTEGERS
	saved_above_sp \column, SAVED_REGISTERS+8*\column
	.endr
	saved_above_sp VDSO_RETURN_COLUMN, SAVED_REGISTERS+256
	saved_above_sp RA, SAVED_REGISTERS+288
.endm
#endif

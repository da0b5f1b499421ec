/* The columns and instructions that fixtures/probes/probe.inc asks of a target. */
#define SP 1
#define RA 65
#define FP 31
#define KEPT 29
#define OTHER 30
#define SPARE 11
#define INTEGERS 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
#define FLOATS 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
#define FLOAT_BASE 32

#ifdef __powerpc64__
#define STORE std
#define STORE_AND_UPDATE stdu
#define LOAD ld
#define VECTORS 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
#define VECTOR_BASE 77
#define HAS_PCREL8
#else
#define STORE stw
#define STORE_AND_UPDATE stwu
#define LOAD lwz
#endif
#define HAS_FRAME_MACROS
#define FIELDS 70, 71, 72

#if _CALL_ELF == 2
	.equ	RESERVED, 32
	.abiversion 2
#else
	.equ	RESERVED, 112
#define FIELD_FOR_ALL 70 /* GCC lets cr2 stand for cr3 and cr4 too */
#endif

.macro add_const to, from, value
	addi	\to, \from, \value
.endm
.macro put_const to, value
	li	\to, \value
.endm
.macro store_integer reg, at
	STORE	\reg, \at(1)
.endm
.macro load_integer reg, at
	LOAD	\reg, \at(1)
.endm
.macro open_frame size
	STORE_AND_UPDATE	1, -(\size)(1)
.endm
.macro store_link at
	mflr	0
	STORE	0, \at(1)
.endm
.macro load_link at
	LOAD	0, \at(1)
	mtlr	0
.endm
.macro store_float reg, at
	stfd	\reg, \at(1)
.endm
.macro load_float reg, at
	lfd	\reg, \at(1)
.endm
.macro store_vector reg, at
	li	0, \at
	stvx	\reg, 1, 0
.endm
.macro load_vector reg, at
	li	0, \at
	lvx	\reg, 1, 0
.endm
.macro put_fields value /* a digit each for cr2, cr3 and cr4 */
	li	0, \value
	slwi	0, 0, 12
	mtcrf	0x38, 0
.endm
.macro fields_to reg
	mfcr	\reg
.endm
.macro store_fields at
	mfcr	0
	stw	0, \at(1)
.endm
.macro load_fields at
	lwz	0, \at(1)
	mtcrf	0x38, 0
.endm
.macro call_to target
	bl	\target
.endm
.macro jump_to target
	b	\target
.endm
.macro return_to_caller
	blr
.endm
.macro exit_process
	li	3, 0
	li	0, 234
	sc
.endm

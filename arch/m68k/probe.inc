/* The columns and instructions that fixtures/probes/probe.inc asks of a target. */
#define SP 15
#define RA 24
#define FP 14
#define KEPT 10
#define OTHER 11
#define SPARE 8
#define RA_ON_STACK
#define HAS_FRAME_POINTER
#define HAS_SHORT_CALL /* of fewer than four bytes */
#define INTEGERS 2, 3, 4, 5, 6, 7, 10, 11, 12, 13, 14
#define FLOATS 2, 3, 4, 5, 6, 7
#define FLOAT_BASE 16

/* An instruction that has the register of COLUMN between BEFORE and AFTER. */
.macro with_name column, before, after
	.set	.Lcolumn, 0
	.irp	name, d0, d1, d2, d3, d4, d5, d6, d7, a0, a1, a2, a3, a4, a5, a6, sp
	.if	.Lcolumn == \column
	\before %\name\after
	.endif
	.set	.Lcolumn, .Lcolumn + 1
	.endr
.endm

.macro add_const to, from, value
	with_name	\from, "move.l", ", %a1"
	lea	\value(%a1), %a1
	with_name	\to, "move.l %a1,"
.endm
.macro put_const to, value
	with_name	\to, "move.l #(\value),"
.endm
.macro store_integer reg, at
	with_name	\reg, "move.l", ", \at(%sp)"
.endm
.macro load_integer reg, at
	with_name	\reg, "move.l \at(%sp),"
.endm
.macro store_float reg, at
	fmovem.x	%fp\reg, \at(%sp)
.endm
.macro load_float reg, at
	fmovem.x	\at(%sp), %fp\reg
.endm
.macro call_to target
	bsr.l	\target
.endm
.macro address_to_spare target
	lea	\target, %a0
.endm
.macro call_spare
	jsr	(%a0)
.endm
.macro jump_to target
	bra.l	\target
.endm
.macro return_to_caller
	rts
.endm
.macro exit_process
	moveq	#0, %d1
	move.l	#247, %d0
	trap	#0
.endm

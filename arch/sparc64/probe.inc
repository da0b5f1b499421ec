/* The columns and instructions that fixtures/probes/probe.inc asks of a target. */
#define SP 14
#define RA 15
#define FP 30
#define KEPT 16
#define OTHER 17
#define SPARE 1
	.equ	STACK_BIAS, 2047
	.equ	ENTRY_CFA, STACK_BIAS
	.equ	RESERVED, 176
#define SP_NEEDS_RULE /* in a function that calls, and has no window */
#define LEAF_NEEDS_NO_RULE
#define FROM_HERE(target) %r_disp32(target)
#define BLOCK_LENGTH .uleb128 /* gas aborts on a byte of .eh_frame that it must fill in later */
#define INTEGERS 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

.macro add_const to, from, value
	add	%r\from, \value, %r\to
.endm
.macro put_const to, value
	mov	\value, %r\to
.endm
.macro store_integer reg, at
	stx	%r\reg, [%sp + \at]
.endm
.macro load_integer reg, at
	ldx	[%sp + \at], %r\reg
.endm
.macro call_to target
	call	\target
	nop
.endm
.macro jump_to target
	ba	%xcc, \target
	nop
.endm
.macro return_to_caller
	retl
	nop
.endm
.macro exit_process
	mov	0, %o0
	mov	188, %g1
	ta	0x6d
.endm

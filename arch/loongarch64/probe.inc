/* The columns and instructions that fixtures/probes/probe.inc asks of a target. */
#define SP 3
#define RA 1
#define FP 22
#define KEPT 23
#define OTHER 24
#define SPARE 12
#define HAS_FRAME_POINTER
#define INTEGERS 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
#define FLOATS 24, 25, 26, 27, 28, 29, 30, 31
#define FLOAT_BASE 32

.macro add_const to, from, value
	addi.d	$r\to, $r\from, \value
.endm
.macro put_const to, value
	addi.d	$r\to, $zero, \value
.endm
.macro store_integer reg, at
	st.d	$r\reg, $sp, \at
.endm
.macro load_integer reg, at
	ld.d	$r\reg, $sp, \at
.endm
.macro store_float reg, at
	fst.d	$f\reg, $sp, \at
.endm
.macro load_float reg, at
	fld.d	$f\reg, $sp, \at
.endm
.macro call_to target
	bl	\target
.endm
.macro jump_to target
	b	\target
.endm
.macro return_to_caller
	ret
.endm
.macro exit_process
	li.w	$a0, 0
	li.w	$a7, 94
	syscall	0
.endm

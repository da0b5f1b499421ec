/* The columns and instructions that fixtures/probes/probe.inc asks of a target. */
#define SP 29
#define RA 31
#define FP 30
#define KEPT 16
#define OTHER 17
#define SPARE 12
#define ENTRY_POINT __start
#define INTEGERS 16, 17, 18, 19, 20, 21, 22, 23, 28, 30
#define FLOATS 24, 25, 26, 27, 28, 29, 30, 31
#define FLOAT_BASE 32

	.set	noreorder

.macro add_const to, from, value
	daddiu	$\to, $\from, \value
.endm
.macro put_const to, value
	li	$\to, \value
.endm
.macro store_integer reg, at
	sd	$\reg, \at($sp)
.endm
.macro load_integer reg, at
	ld	$\reg, \at($sp)
.endm
.macro store_float reg, at
	sdc1	$f\reg, \at($sp)
.endm
.macro load_float reg, at
	ldc1	$f\reg, \at($sp)
.endm
.macro call_to target
	bal	\target
	nop
.endm
.macro jump_to target
	b	\target
	nop
.endm
.macro return_to_caller
	jr	$31
	nop
.endm
.macro exit_process
	li	$4, 0
	li	$2, 5205
	syscall
.endm

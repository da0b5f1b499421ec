/* The columns and instructions that fixtures/probes/probe.inc asks of a target. */
#define SP 31
#define RA 30
#define FP 29
#define KEPT 19
#define OTHER 20
#define SPARE 9
#define OTHER_LINK 15 /* as in glibc's rawmemchr */
#define HAS_FRAME_POINTER
#define INTEGERS 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
#define FLOATS 8, 9, 10, 11, 12, 13, 14, 15
#define FLOAT_BASE 64
#define CONSTANT 46
#define HAS_PCREL8

	.arch	armv8.3-a+sve
	x31	.req sp

.macro add_const to, from, value
	add	x\to, x\from, \value
.endm
.macro put_const to, value
	mov	x\to, \value
.endm
.macro store_integer reg, at
	str	x\reg, [sp, \at]
.endm
.macro load_integer reg, at
	ldr	x\reg, [sp, \at]
.endm
.macro store_float reg, at
	str	d\reg, [sp, \at]
.endm
.macro load_float reg, at
	ldr	d\reg, [sp, \at]
.endm
.macro move_by_constant sign
	addvl	sp, sp, \sign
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
	mov	x0, 0
	mov	x8, 94
	svc	0
.endm

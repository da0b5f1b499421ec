/* The columns and instructions that fixtures/probes/probe.inc asks of a target. */
#define SP 13
#define RA 14
#define FP 11
#define KEPT 5
#define OTHER 6
#define SPARE 12
#define INTEGERS 4, 5, 6, 7, 8, 9, 10, 11
#define FLOATS 8, 9, 10, 11, 12, 13, 14, 15
#define FLOAT_BASE 256
#define FLOAT_HALVES 64 /* GCC describes a saved d8 as s16 and s17, from this base */
#define USUALLY_DEBUG_FRAME /* compilers write no .eh_frame */

	.syntax	unified
	.arm

.macro add_const to, from, value
	add	r\to, r\from, #(\value)
.endm
.macro put_const to, value
	movw	r\to, #(\value)
.endm
.macro store_integer reg, at
	str	r\reg, [sp, #(\at)]
.endm
.macro load_integer reg, at
	ldr	r\reg, [sp, #(\at)]
.endm
.macro store_float reg, at
	vstr	d\reg, [sp, #(\at)]
.endm
.macro load_float reg, at
	vldr	d\reg, [sp, #(\at)]
.endm
.macro call_to target
	bl	\target
.endm
.macro jump_to target
	b	\target
.endm
.macro return_to_caller
	bx	lr
.endm
.macro exit_process
	mov	r0, #0
	mov	r7, #248
	svc	#0
.endm

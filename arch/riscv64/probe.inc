/* The columns and instructions that fixtures/probes/probe.inc asks of a target. */
#define SP 2
#define RA 1
#define FP 8
#define KEPT 9
#define OTHER 18
#define SPARE 28
#define OTHER_LINK 5 /* t0, as for millicode */
#define HAS_FRAME_POINTER
#define HAS_MILLICODE
#define HAS_SHORT_CALL /* of fewer than four bytes */
#define INTEGERS 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27
#define FLOATS 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27
#define FLOAT_BASE 32
#define CONSTANT 7202

	.option	norelax /* the tables hold distances between instructions */
	.option	norvc

.macro add_const to, from, value
	addi	x\to, x\from, \value
.endm
.macro put_const to, value
	li	x\to, \value
.endm
.macro store_integer reg, at
#if __riscv_xlen == 64
	sd	x\reg, \at(sp)
#else
	sw	x\reg, \at(sp)
#endif
.endm
.macro load_integer reg, at
#if __riscv_xlen == 64
	ld	x\reg, \at(sp)
#else
	lw	x\reg, \at(sp)
#endif
.endm
.macro store_float reg, at
	fsd	f\reg, \at(sp)
.endm
.macro load_float reg, at
	fld	f\reg, \at(sp)
.endm
.macro move_by_constant sign
	csrr	t1, 0xc22
	li	t2, 8 * \sign
	mul	t1, t1, t2
	add	sp, sp, t1
.endm
.macro call_to target
	jal	\target
.endm
.macro call_by_other_link target
	jal	t0, \target
.endm
.macro return_by_other_link
	jr	t0
.endm
.macro address_to_spare target
	lla	x28, \target
.endm
.macro call_spare
	.option	rvc
	c.jalr	x28
	c.nop
	.option	norvc
.endm
.macro jump_to target
	j	\target
.endm
.macro return_to_caller
	ret
.endm
.macro exit_process
	li	a0, 0
	li	a7, 94
	ecall
.endm

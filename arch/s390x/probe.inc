/* The columns and instructions that fixtures/probes/probe.inc asks of a target. */
#define SP 15
#define RA 14
#define FP 11
#define KEPT 9
#define OTHER 10
#define SPARE 1
	.equ	ENTRY_CFA, 160
	.equ	RESERVED, 160
#define SP_NEEDS_RULE
#define SP_HAS_ANY_RULE /* GCC keeps it in another register, and glibc gives it by val_offset */
#define HAS_FRAME_POINTER
#define HAS_SHORT_CALL /* of fewer than four bytes */
#define INTEGERS 6, 7, 8, 9, 10, 11, 12, 13
#define FLOATS 24, 25, 26, 27, 28, 29, 30, 31 /* f8, f10 and so on, by their columns */
#define FLOAT_BASE 0
#define HAS_PCREL8

.macro add_const to, from, value
	lay	%r\to, \value(%r\from)
.endm
.macro put_const to, value
	lghi	%r\to, \value
.endm
.macro store_integer reg, at
	stg	%r\reg, \at(%r15)
.endm
.macro load_integer reg, at
	lg	%r\reg, \at(%r15)
.endm
.macro store_float reg, at
	std	8+2*(\reg&3)+((\reg>>2)&1), \at(%r15)
.endm
.macro load_float reg, at
	ld	8+2*(\reg&3)+((\reg>>2)&1), \at(%r15)
.endm
.macro call_to target
	brasl	%r14, \target
.endm
.macro address_to_spare target
	larl	%r1, \target
.endm
.macro call_spare
	basr	%r14, %r1
.endm
.macro jump_to target
	jg	\target
.endm
.macro return_to_caller
	br	%r14
.endm
.macro exit_process
	lghi	%r2, 0
	svc	248
.endm

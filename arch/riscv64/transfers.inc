/* This target's words for generators/transfers/transfers.inc, which says what each must do. */
#define SP sp
#define FP s0
#define KEPT s1
#define T0 t1
#define T1 a0
#define T2 a1
#define T3 a2
#define T4 a3

	.option	norelax
	.option	rvc
	.set	PUSHED, 0
	.set	LENT, 0
	.set	RA_AT, 24
	.set	ACCOUNT_COLUMN, 28
	.set	NEXT_COLUMN, 29
	.set	FP_COLUMN, 8
	.set	KEPT_COLUMN, 9
	.set	SYS_WRITE, 64
	.set	SYS_SIGACTION, 134
	.set	SYS_GETPID, 172
	.set	SYS_KILL, 129
	.set	SYS_SIGALTSTACK, 132
	.set	SYS_EXIT, 94
	.set	SYS_SIGRETURN, 0

.macro MOVE to, from;		mv \to, \from; .endm
.macro NUMBER to, value;	li \to, \value; .endm
.macro ADDRESS to, label;	lla \to, \label; .endm
.macro LOAD to, base, at;	ld \to, \at(\base); .endm
.macro STORE from, base, at;	sd \from, \at(\base); .endm
.macro INCREASE reg, by;	.if (\by) > -2048 && (\by) < 2048; addi \reg, \reg, \by; .else; li t2, \by; add \reg, \reg, t2; .endif; .endm
.macro IF_ZERO reg, label;	beqz \reg, \label; .endm
.macro IF_SAME a, b, label;	beq \a, \b, \label; .endm
.macro IF_BELOW a, b, label;	bltu \a, \b, \label; .endm
.macro CALL_LABEL label;	jal \label; .endm
.macro CALL_TO reg;		jalr \reg; .endm
.macro JUMP label;		j \label; .endm
.macro JUMP_TO reg;		jr \reg; .endm
.macro RETURN;			ret; .endm
.macro RETURN_RAISED by;	addi sp, sp, \by; ret; .endm
.macro LINK reg;		mv ra, \reg; .endm
.macro UNLINK reg;		mv \reg, ra; .endm
.macro PUSH_FRAME;		addi sp, sp, -32; sd ra, 24(sp); sd FP, 16(sp); sd KEPT, 8(sp); .endm
.macro POP_FRAME;		ld ra, 24(sp); ld FP, 16(sp); ld KEPT, 8(sp); addi sp, sp, 32; .endm
.macro SYSTEM number;		li a7, \number; ecall; .endm
.macro RESULT to;		mv \to, a0; .endm
.macro GET_ACCOUNT to;		mv \to, t3; .endm
.macro SET_ACCOUNT from;	mv t3, \from; .endm
.macro SET_NEXT from;		mv t4, \from; .endm
.macro TAKE_NEXT;		mv t3, t4; .endm

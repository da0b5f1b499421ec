/* This target's words for generators/transfers/transfers.inc, which says what each must do. */
#define SP 1
#define FP 31
#define KEPT 30
#define T0 11
#define T1 3
#define T2 4
#define T3 5
#define T4 6

	.abiversion 2
	.set	PUSHED, 0
	.set	LENT, 32
	.set	RA_AT, 64
	.set	ACCOUNT_COLUMN, 9
	.set	NEXT_COLUMN, 10
	.set	FP_COLUMN, 31
	.set	KEPT_COLUMN, 30
	.set	SYS_WRITE, 4
	.set	SYS_SIGACTION, 173
	.set	SYS_GETPID, 20
	.set	SYS_KILL, 37
	.set	SYS_SIGALTSTACK, 185
	.set	SYS_EXIT, 234
	.set	SYS_SIGRETURN, 0

.macro MOVE to, from;		mr \to, \from; .endm
.macro NUMBER to, value;	li \to, \value; .endm
.macro ADDRESS to, label;	lis \to, (\label)@ha; addi \to, \to, (\label)@l; .endm
.macro LOAD to, base, at;	ld \to, \at(\base); .endm
.macro STORE from, base, at;	std \from, \at(\base); .endm
.macro INCREASE reg, by;	.if (\by) < -32768 || (\by) > 32767; addis \reg, \reg, (\by)@ha; .endif; addi \reg, \reg, (\by)@l; .endm
.macro IF_ZERO reg, label;	cmpdi \reg, 0; bne .+8; b \label; .endm
.macro IF_SAME a, b, label;	cmpd \a, \b; bne .+8; b \label; .endm
.macro IF_BELOW a, b, label;	cmpld \a, \b; bge .+8; b \label; .endm
.macro CALL_LABEL label;	bl \label; .endm
.macro CALL_TO reg;		mtctr \reg; bctrl; .endm
.macro JUMP label;		b \label; .endm
.macro JUMP_TO reg;		mtctr \reg; bctr; .endm
.macro RETURN;			blr; .endm
.macro RETURN_RAISED by;	addi SP, SP, \by; blr; .endm
.macro LINK reg;		mtlr \reg; .endm
.macro UNLINK reg;		mflr \reg; .endm
.macro PUSH_FRAME;		mflr 0; std 0, 16(SP); std FP, -8(SP); std KEPT, -16(SP); stdu SP, -48(SP); .endm
.macro POP_FRAME;		addi SP, SP, 48; ld FP, -8(SP); ld KEPT, -16(SP); ld 0, 16(SP); mtlr 0; .endm
.macro SYSTEM number;		li 0, \number; sc; .endm
.macro RESULT to;		mr \to, 3; .endm
.macro GET_ACCOUNT to;		mr \to, 9; .endm
.macro SET_ACCOUNT from;	mr 9, \from; .endm
.macro SET_NEXT from;		mr 10, \from; .endm
.macro TAKE_NEXT;		mr 9, 10; .endm

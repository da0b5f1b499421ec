/* This target's words for generators/transfers/transfers.inc, which says what each must do. */
#define SP %r15
#define FP %r11
#define KEPT %r10
#define T0 %r1
#define T1 %r2
#define T2 %r3
#define T3 %r4
#define T4 %r5

	.set	PUSHED, 0
	.set	LENT, 160
	.set	RA_AT, 272
	.set	ACCOUNT_COLUMN, 16
	.set	NEXT_COLUMN, 17
	.set	FP_COLUMN, 11
	.set	KEPT_COLUMN, 10
	.set	SYS_WRITE, 4
	.set	SYS_SIGACTION, 174
	.set	SYS_GETPID, 20
	.set	SYS_KILL, 37
	.set	SYS_SIGALTSTACK, 186
	.set	SYS_EXIT, 248
	.set	SYS_SIGRETURN, 173

.macro MOVE to, from;		lgr \to, \from; .endm
.macro NUMBER to, value;	lgfi \to, \value; .endm
.macro ADDRESS to, label;	larl \to, \label; .endm
.macro LOAD to, base, at;	lg \to, \at(\base); .endm
.macro STORE from, base, at;	stg \from, \at(\base); .endm
.macro INCREASE reg, by;	agfi \reg, \by; .endm
.macro IF_ZERO reg, label;	ltgr \reg, \reg; jge \label; .endm
.macro IF_SAME a, b, label;	cgr \a, \b; jge \label; .endm
.macro IF_BELOW a, b, label;	clgr \a, \b; jgl \label; .endm
.macro CALL_LABEL label;	brasl %r14, \label; .endm
.macro CALL_TO reg;		basr %r14, \reg; .endm
.macro JUMP label;		jg \label; .endm
.macro JUMP_TO reg;		br \reg; .endm
.macro RETURN;			br %r14; .endm
.macro RETURN_RAISED by;	aghi SP, \by; br %r14; .endm
.macro LINK reg;		lgr %r14, \reg; .endm
.macro UNLINK reg;		lgr \reg, %r14; .endm
.macro PUSH_FRAME;		stmg KEPT, FP, 80(SP); stg %r14, 112(SP); aghi SP, -160; .endm
.macro POP_FRAME;		aghi SP, 160; lmg KEPT, FP, 80(SP); lg %r14, 112(SP); .endm
.macro SYSTEM number;		svc \number; .endm
.macro RESULT to;		lgr \to, %r2; .endm
.macro GET_ACCOUNT to;		lgdr \to, %f0; .endm
.macro SET_ACCOUNT from;	ldgr %f0, \from; .endm
.macro SET_NEXT from;		ldgr %f2, \from; .endm
.macro TAKE_NEXT;		ldr %f0, %f2; .endm

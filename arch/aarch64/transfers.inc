/* This target's words for generators/transfers/transfers.inc, which says what each must do. */
#define SP sp
#define FP x29
#define KEPT x19
#define T0 x9
#define T1 x0
#define T2 x1
#define T3 x2
#define T4 x3

	.set	PUSHED, 0
	.set	LENT, 0
	.set	RA_AT, 8
	.set	ACCOUNT_COLUMN, 10
	.set	NEXT_COLUMN, 11
	.set	FP_COLUMN, 29
	.set	KEPT_COLUMN, 19
	.set	SYS_WRITE, 64
	.set	SYS_SIGACTION, 134
	.set	SYS_GETPID, 172
	.set	SYS_KILL, 129
	.set	SYS_SIGALTSTACK, 132
	.set	SYS_EXIT, 94
	.set	SYS_SIGRETURN, 139

.macro MOVE to, from;		mov \to, \from; .endm
.macro NUMBER to, value;	mov \to, \value; .endm
.macro ADDRESS to, label;	adrp \to, \label; add \to, \to, :lo12:\label; .endm
.macro LOAD to, base, at;	ldr \to, [\base, \at]; .endm
.macro STORE from, base, at;	str \from, [\base, \at]; .endm
.macro INCREASE reg, by;	add \reg, \reg, \by; .endm
.macro IF_ZERO reg, label;	cbz \reg, \label; .endm
.macro IF_SAME a, b, label;	cmp \a, \b; b.eq \label; .endm
.macro IF_BELOW a, b, label;	cmp \a, \b; b.lo \label; .endm
.macro CALL_LABEL label;	bl \label; .endm
.macro CALL_TO reg;		blr \reg; .endm
.macro JUMP label;		b \label; .endm
.macro JUMP_TO reg;		br \reg; .endm
.macro RETURN;			ret; .endm
.macro RETURN_RAISED by;	add sp, sp, \by; ret; .endm
.macro LINK reg;		mov x30, \reg; .endm
.macro UNLINK reg;		mov \reg, x30; .endm
.macro PUSH_FRAME;		stp x29, x30, [sp, -32]!; str KEPT, [sp, 16]; .endm
.macro POP_FRAME;		ldr KEPT, [sp, 16]; ldp x29, x30, [sp], 32; .endm
.macro SYSTEM number;		mov x8, \number; svc 0; .endm
.macro RESULT to;		mov \to, x0; .endm
.macro GET_ACCOUNT to;		mov \to, x10; .endm
.macro SET_ACCOUNT from;	mov x10, \from; .endm
.macro SET_NEXT from;		mov x11, \from; .endm
.macro TAKE_NEXT;		mov x10, x11; .endm

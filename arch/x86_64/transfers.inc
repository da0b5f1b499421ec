/* This target's words for generators/transfers/transfers.inc, which says what each must do. */
#define SP %rsp
#define FP %rbp
#define KEPT %rbx
#define T0 %rax
#define T1 %rdi
#define T2 %rsi
#define T3 %rdx
#define T4 %r10

	.set	PUSHED, 8
	.set	LENT, 0
	.set	RA_AT, 24
	.set	ACCOUNT_COLUMN, 8
	.set	NEXT_COLUMN, 9
	.set	FP_COLUMN, 6
	.set	KEPT_COLUMN, 3
	.set	SYS_WRITE, 1
	.set	SYS_SIGACTION, 13
	.set	SYS_GETPID, 39
	.set	SYS_KILL, 62
	.set	SYS_SIGALTSTACK, 131
	.set	SYS_EXIT, 231
	.set	SYS_SIGRETURN, 15

.macro MOVE to, from;		mov \from, \to; .endm
.macro NUMBER to, value;	mov $\value, \to; .endm
.macro ADDRESS to, label;	lea \label(%rip), \to; .endm
.macro LOAD to, base, at;	mov \at(\base), \to; .endm
.macro STORE from, base, at;	mov \from, \at(\base); .endm
.macro INCREASE reg, by;	add $\by, \reg; .endm
.macro IF_ZERO reg, label;	test \reg, \reg; jz \label; .endm
.macro IF_SAME a, b, label;	cmp \a, \b; je \label; .endm
.macro IF_BELOW a, b, label;	cmp \b, \a; jb \label; .endm
.macro CALL_LABEL label;	call \label; .endm
.macro CALL_TO reg;		call *\reg; .endm
.macro JUMP label;		jmp \label; .endm
.macro JUMP_TO reg;		jmp *\reg; .endm
.macro RETURN;			ret; .endm
.macro RETURN_RAISED by;	ret $\by; .endm
.macro LINK reg;		push \reg; .endm
.macro UNLINK reg;		pop \reg; .endm
.macro PUSH_FRAME;		push FP; push KEPT; sub $8, SP; .endm
.macro POP_FRAME;		add $8, SP; pop KEPT; pop FP; .endm
.macro SYSTEM number;		mov $\number, %eax; syscall; .endm
.macro RESULT to;		mov %rax, \to; .endm
.macro GET_ACCOUNT to;		mov %r8, \to; .endm
.macro SET_ACCOUNT from;	mov \from, %r8; .endm
.macro SET_NEXT from;		mov \from, %r9; .endm
.macro TAKE_NEXT;		mov %r9, %r8; .endm

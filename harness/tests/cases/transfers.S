/*
 * The routines of transfers.c, for the five main targets. With WRONG, on_stack leaves its CFA on sp.
 * Each target gives its registers and a few macros; KEEP is the frame pointer.
 */
#if defined(__x86_64__)
#define SP %rsp
#define KEEP %rbp
#define A0 %rdi
#define A1 %rsi
#define A2 %rdx
#define RETURN ret
.macro ENTER;		push KEEP; .cfi_adjust_cfa_offset 8; .cfi_offset KEEP, -16; .endm
.macro LEAVE;		pop KEEP; .cfi_adjust_cfa_offset -8; .cfi_restore KEEP; .endm
.macro MOVE to, from;	mov \from, \to; .endm
.macro GROW by;		sub $\by, SP; .cfi_adjust_cfa_offset \by; .endm
.macro STORE_SP at;	mov SP, (\at); .endm
.macro CALL_TO target;	call *\target; .endm
.macro JUMP_TO target;	jmp *\target; .endm
.macro JUMP label;	jmp \label; .endm
.macro LINK label;	lea \label(%rip), %rax; push %rax; .cfi_adjust_cfa_offset 8; .endm
.macro UNLINKED;	.cfi_adjust_cfa_offset -8; .endm
.macro NO_LINK;		push $0; .endm
.macro TAKE_LINK;	pop A1; .cfi_adjust_cfa_offset -8; .cfi_register %rip, A1; .endm
.macro PUT_LINK;	push A1; .cfi_adjust_cfa_offset 8; .cfi_offset %rip, -8; .endm
.macro ADDRESS label;	lea \label(%rip), A0; .endm
.macro RETURN_RAISED;	ret $32; .endm
#elif defined(__aarch64__)
#define SP sp
#define KEEP x29
#define A0 x0
#define A1 x1
#define A2 x2
#define RETURN ret
.macro ENTER;		stp x29, x30, [sp, -16]!; .cfi_adjust_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8; .endm
.macro LEAVE;		ldp x29, x30, [sp], 16; .cfi_adjust_cfa_offset -16; .cfi_restore x29; .cfi_restore x30; .endm
.macro MOVE to, from;	mov \to, \from; .endm
.macro GROW by;		sub sp, sp, \by; .cfi_adjust_cfa_offset \by; .endm
.macro STORE_SP at;	mov x9, sp; str x9, [\at]; .endm
.macro CALL_TO target;	blr \target; .endm
.macro JUMP_TO target;	br \target; .endm
.macro JUMP label;	b \label; .endm
.macro LINK label;	adr x30, \label; .endm
.macro NO_LINK;		mov x30, 0; .endm
.macro TAKE_LINK;	mov A1, x30; .cfi_register x30, A1; NO_LINK; .endm
.macro PUT_LINK;	mov x30, A1; .cfi_restore x30; .endm
.macro ADDRESS label;	adr A0, \label; .endm
#elif defined(__riscv)
#define SP sp
#define KEEP s0
#define A0 a0
#define A1 a1
#define A2 a2
#define RETURN ret
.macro ENTER;		GROW 16; sd s0, 0(sp); .cfi_offset s0, -16; sd ra, 8(sp); .cfi_offset ra, -8; .endm
.macro LEAVE;		ld s0, 0(sp); .cfi_restore s0; ld ra, 8(sp); .cfi_restore ra; GROW -16; .endm
.macro MOVE to, from;	mv \to, \from; .endm
.macro GROW by;		addi sp, sp, -(\by); .cfi_adjust_cfa_offset \by; .endm
.macro STORE_SP at;	sd sp, (\at); .endm
.macro CALL_TO target;	jalr \target; .endm
.macro JUMP_TO target;	jr \target; .endm
.macro JUMP label;	j \label; .endm
.macro LINK label;	lla ra, \label; .endm
.macro NO_LINK;		li ra, 0; .endm
.macro TAKE_LINK;	mv A1, ra; .cfi_register ra, A1; NO_LINK; .endm
.macro PUT_LINK;	mv ra, A1; .cfi_restore ra; .endm
.macro ADDRESS label;	lla A0, \label; .endm
#elif defined(__s390x__)
#define SP %r15
#define KEEP %r11
#define A0 %r2
#define A1 %r3
#define A2 %r4
#define RETURN br %r14
.macro ENTER;		stg %r11, 88(SP); .cfi_offset %r11, -72; stg %r14, 112(SP); .cfi_offset %r14, -48; GROW 160; .endm
.macro LEAVE;		GROW -160; lg %r11, 88(SP); .cfi_restore %r11; lg %r14, 112(SP); .cfi_restore %r14; .endm
.macro MOVE to, from;	lgr \to, \from; .endm
.macro GROW by;		aghi SP, -(\by); .cfi_adjust_cfa_offset \by; .endm
.macro STORE_SP at;	stg SP, 0(\at); .endm
.macro CALL_TO target;	basr %r14, \target; .endm
.macro JUMP_TO target;	br \target; .endm
.macro JUMP label;	jg \label; .endm
.macro LINK label;	larl %r14, \label; .endm
.macro NO_LINK;		lghi %r14, 0; .endm
.macro TAKE_LINK;	lgr A1, %r14; .cfi_register %r14, A1; NO_LINK; .endm
.macro PUT_LINK;	lgr %r14, A1; .cfi_restore %r14; .endm
.macro ADDRESS label;	larl A0, \label; .endm
#elif defined(__powerpc64__)
#define SP 1
#define KEEP 31
#define A0 3
#define A1 4
#define A2 5
#define RETURN blr
	.abiversion 2
.macro ENTER;		mflr 0; std 0, 16(1); .cfi_offset 65, 16; GROW 48; std 31, 40(1); .cfi_offset 31, -8; .endm
.macro LEAVE;		ld 31, 40(1); .cfi_restore 31; GROW -48; ld 0, 16(1); mtlr 0; .cfi_restore 65; .endm
.macro MOVE to, from;	mr \to, \from; .endm
.macro GROW by;		addi 1, 1, -(\by); .cfi_adjust_cfa_offset \by; .endm
.macro STORE_SP at;	std 1, 0(\at); .endm
.macro CALL_TO target;	mr 12, \target; mtctr 12; bctrl; .endm
.macro JUMP_TO target;	mr 12, \target; mtctr 12; bctr; .endm
.macro JUMP label;	b \label; .endm
.macro LINK label;	lis 11, \label@ha; addi 11, 11, \label@l; mtlr 11; .endm
.macro NO_LINK;		li 0, 0; mtlr 0; .endm
.macro TAKE_LINK;	mflr A1; .cfi_register 65, A1; NO_LINK; .endm
.macro PUT_LINK;	mtlr A1; .cfi_restore 65; .endm
.macro ADDRESS label;	lis A0, \label@ha; addi A0, A0, \label@l; .endm
#endif

#ifndef __x86_64__
.macro UNLINKED; .endm
.macro RETURN_RAISED;	GROW -32; RETURN; .endm
#endif

.macro BEGIN name; .globl \name; .type \name, %function; .balign 4; \name: .cfi_startproc; .endm
.macro END name; .cfi_endproc; .size \name, . - \name; .endm

	.text
BEGIN on_stack
	ENTER
	MOVE KEEP, SP
#ifndef WRONG
	.cfi_def_cfa_register KEEP
#endif
	MOVE SP, A1
	CALL_TO A0
	MOVE SP, KEEP
	.cfi_def_cfa_register SP
	LEAVE
	RETURN
END on_stack

BEGIN by_jump
	ENTER
	LINK 1f
	JUMP_TO A0
	UNLINKED
	nop
1:	LEAVE
	RETURN
END by_jump

BEGIN by_direct_jump
	ENTER
	LINK 1f
	JUMP jumped_to
	UNLINKED
	nop
1:	LEAVE
	RETURN
END by_direct_jump

BEGIN by_far_return
	ENTER
	LINK 1f
	JUMP_TO A0
	UNLINKED
	.rept 64; nop; .endr
1:	LEAVE
	RETURN
END by_far_return

/* Jumps within itself while it holds its return address in a register, and then calls jumped_to(). */
BEGIN jumps_unlinked
	TAKE_LINK
	ADDRESS 1f
	JUMP_TO A0
	nop
1:	PUT_LINK
	ADDRESS jumped_to
	ENTER
	CALL_TO A0
	LEAVE
	RETURN
END jumps_unlinked

BEGIN by_jump_on_stack
	ENTER
	MOVE KEEP, SP
	.cfi_def_cfa_register KEEP
	MOVE SP, A1
	.cfi_remember_state
	LINK 1f
	.cfi_restore_state
	JUMP_TO A0
	nop
1:	MOVE SP, KEEP
	.cfi_def_cfa_register SP
	LEAVE
	RETURN
END by_jump_on_stack

/* Calls its second argument, and takes 32 bytes of arguments off the stack. */
BEGIN pops_arguments
	ENTER
	CALL_TO A1
	LEAVE
	RETURN_RAISED
END pops_arguments

BEGIN pushes_arguments
	ENTER
	GROW 32
	CALL_TO A0
	.cfi_adjust_cfa_offset -32
	LEAVE
	RETURN
END pushes_arguments

BEGIN fiber_start
	ENTER
	STORE_SP A0
	MOVE SP, A1
	NO_LINK
	JUMP_TO A2
END fiber_start

/* The same by a call that never returns, as Go's scheduler is entered. */
BEGIN fiber_park
	ENTER
	STORE_SP A0
	MOVE SP, A1
	CALL_TO A2
	nop
END fiber_park

BEGIN fiber_switch
	ENTER
	STORE_SP A0
	MOVE SP, A1
	LEAVE
	RETURN
END fiber_switch

/* As OCaml's `try`: the handler runs with sp above where it was at the call. */
BEGIN try_call
	ENTER
	STORE_SP A0
	GROW 32
	CALL_TO A1
	nop
	.cfi_adjust_cfa_offset -32
	nop
	.globl try_handler
try_handler:
	CALL_TO A2
	LEAVE
	RETURN
END try_call

BEGIN raise_to
	MOVE KEEP, A0
	MOVE SP, A1
	JUMP_TO A0
END raise_to

/* The planted fault: this directive is missing 16 bytes. */
BEGIN faulty
	GROW 32
#ifdef WRONG
	.cfi_adjust_cfa_offset -16
#endif
	nop
	GROW -32
	.cfi_endproc
	.cfi_startproc
	RETURN
END faulty

	.section .note.GNU-stack, "", %progbits

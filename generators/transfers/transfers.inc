/*
 * What the programs of program.py are written in. arch/NAME/transfers.inc comes first, and gives:
 *
 *   SP, FP and KEPT, of which the last two are preserved; T0 to T4, of which the last four are a
 *   system call's arguments; and two more registers, the account and the next account.
 *   PUSHED   the bytes that a call pushes
 *   LENT     the bytes above a call's sp that are the callee's
 *   RA_AT    where the return address is after PUSH_FRAME, which saves it with FP and KEPT
 *   SYS_...  numbers of system calls. SYS_SIGRETURN is 0 if the kernel supplies the trampoline
 *   LINK and UNLINK, which put a return address where a callee expects it, and take it from there
 *
 * The account register points to the record of the running function's caller, which points to its
 * own caller's. Records are never freed, and `finish` writes them all out. No instruction can both
 * transfer and change the account, so at an ARRIVAL the next account holds.
 */
	.set	CALLER, 0
	.set	PC, 8
	.set	AT_SP, 16
	.set	AT_FP, 24
	.set	AT_KEPT, 32
	.set	INTERRUPTED, 40
	.set	RECORD_SIZE, 48
	.set	REPORT_SIZE, 1 << 18

	/* A place to go on at has these fields too. Its CALLER is the account there. */
	.set	OUTER_HANDLER, 40
	.set	WAS_PINNED, 48
	.set	COPY, 56
	.set	TOP, 64
	.set	MASK, 72
	.set	PLACE_SIZE, 80

	/* In place of an account: no caller; and no frame may be claimed. */
	.set	OUTERMOST, 0
	.set	NO_TRUTH, 1

.macro GET to, variable;	ADDRESS \to, \variable; LOAD \to, \to, 0; .endm
.macro PUT from, variable;	ADDRESS T4, \variable; STORE \from, T4, 0; .endm

.macro ARRIVAL
.Larrival\@:
	TAKE_NEXT
	.pushsection .data, 1
	.quad	.Larrival\@
	.popsection
.endm

/* T0 becomes the next of the program's decisions. They are 0 once all have been used. */
.macro DECIDE
	ADDRESS	T4, next_decision
	LOAD	T3, T4, 0
	LOAD	T0, T3, 0
	INCREASE T3, 8
	STORE	T3, T4, 0
.endm

/* T3 becomes a new record, whose caller is T0. */
.macro NEW_RECORD
	ADDRESS	T4, next_record
	LOAD	T3, T4, 0
	STORE	T0, T3, CALLER
	MOVE	T0, T3
	INCREASE T0, RECORD_SIZE
	STORE	T0, T4, 0
.endm

.macro NOTE_REGISTERS record
	MOVE	T0, SP
	STORE	T0, \record, AT_SP
	STORE	FP, \record, AT_FP
	STORE	KEPT, \record, AT_KEPT
.endm

.macro BEFORE_CALL label
	GET_ACCOUNT T0
	NEW_RECORD
	ADDRESS	T0, \label
	STORE	T0, T3, PC
	NOTE_REGISTERS T3
	SET_NEXT T3
.endm

.macro BEFORE_RETURN
	GET_ACCOUNT T0
	LOAD	T0, T0, CALLER
	SET_NEXT T0
.endm

.macro BEFORE_TAIL_CALL
	GET_ACCOUNT T0
	SET_NEXT T0
.endm

.macro PLAIN_CALL function
	BEFORE_CALL .Lreturn\@
	CALL_LABEL \function
.Lreturn\@:
	ARRIVAL
.endm

/* Fills the place at T1, but for its pc. */
.macro NOTE_PLACE
	NOTE_REGISTERS T1
	GET_ACCOUNT T0
	STORE	T0, T1, CALLER
	GET	T0, handler
	STORE	T0, T1, OUTER_HANDLER
	GET	T0, pinned
	STORE	T0, T1, WAS_PINNED
.endm

.macro RESTORE_VARIABLES
	LOAD	T0, T1, OUTER_HANDLER
	PUT	T0, handler
	LOAD	T0, T1, WAS_PINNED
	PUT	T0, pinned
.endm

/* All but the jump to the place at T1, whose pc is then in T2. */
.macro LOAD_PLACE
	RESTORE_VARIABLES
	LOAD	T0, T1, CALLER
	SET_NEXT T0
	LOAD	T2, T1, PC
	LOAD	FP, T1, AT_FP
	LOAD	KEPT, T1, AT_KEPT
	LOAD	T0, T1, AT_SP
	MOVE	SP, T0
.endm

/* Copies the words from T2 up to T3 to T4. */
.macro COPY_WORDS
.Lcopy\@:
	LOAD	T0, T2, 0
	STORE	T0, T4, 0
	INCREASE T2, 8
	INCREASE T4, 8
	IF_BELOW T2, T3, .Lcopy\@
.endm

/* The same, to the words from T2 up to T3, from T4. */
.macro COPY_WORDS_BACK
.Lcopy\@:
	LOAD	T0, T4, 0
	STORE	T0, T2, 0
	INCREASE T2, 8
	INCREASE T4, 8
	IF_BELOW T2, T3, .Lcopy\@
.endm

/* For either: the stack of the place at T1. */
.macro STACK_OF_PLACE
	LOAD	T2, T1, AT_SP
	LOAD	T3, T1, TOP
	LOAD	T4, T1, COPY
.endm

.macro CATCH signal, action
	NUMBER	T1, \signal
	ADDRESS	T2, \action
	NUMBER	T3, 0
	NUMBER	T4, 8
	SYSTEM	SYS_SIGACTION
.endm

/* The handler fills in the trampoline's record. */
.macro RAISE signal
	GET_ACCOUNT T0
	NEW_RECORD
	ADDRESS	T0, .Lraised\@
	STORE	T0, T3, PC
	STORE	T0, T3, INTERRUPTED
	NOTE_REGISTERS T3
	MOVE	T0, T3
	NEW_RECORD
	SET_NEXT T3
	SYSTEM	SYS_GETPID
	RESULT	T1
	NUMBER	T2, \signal
	SYSTEM	SYS_KILL
.Lraised\@:
.endm

.macro HANDLER_ARRIVAL
	ARRIVAL
	GET_ACCOUNT T3
	NOTE_REGISTERS T3
	INCREASE T0, PUSHED
	STORE	T0, T3, AT_SP
	PUSH_FRAME
	LOAD	T0, SP, RA_AT
	STORE	T0, T3, PC
.endm

.macro ACTION handler, flags
	/* SA_SIGINFO, SA_NODEFER, and SA_RESTORER where there is one. */
	.if	SYS_SIGRETURN
	.quad	\handler, \flags | 0x44000004, trampoline, 0
	.else
	.quad	\handler, \flags | 0x40000004, 0, 0
	.endif
.endm

.macro BEGIN_PROGRAM
	.data
	.balign	8
	/* What account.c reads: this, the arrivals, and then the records. */
report:	.quad	ACCOUNT_COLUMN, NEXT_COLUMN, FP_COLUMN, KEPT_COLUMN
	.quad	_start, trampoline, report, arrivals_end
	.pushsection .data, 4
next_record:	.quad records
next_decision:	.quad decisions
handler:	.quad 0	/* the place of the innermost try */
pinned:		.quad 0	/* whether some frames are on a stack that no switch would keep */
	.popsection
	.text
	.globl	_start
_start:
.endm

.macro END_PROGRAM
	.text
finish:
	ARRIVAL
	PUSH_FRAME
	NUMBER	T1, 1
	ADDRESS	T2, report
	GET	T3, report_size
	SYSTEM	SYS_WRITE
	NUMBER	T1, 0
	SYSTEM	SYS_EXIT
	/* From here on, the next account holds. */
trampoline:
	.if	SYS_SIGRETURN
	SYSTEM	SYS_SIGRETURN
	.endif
	.data	2
arrivals_end:
	.data	4
report_size: .quad REPORT_SIZE
	/* The report takes in all the data, to reach these. */
	.bss
	.balign	8
records: .skip	REPORT_SIZE
.endm

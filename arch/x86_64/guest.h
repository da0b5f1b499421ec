/* What fixtures need to know of this target. X takes a register's name in abi.c and in assembly. */
#pragma once

#define GUEST_SYS_WRITE 1
#define GUEST_SYS_EXIT_GROUP 231
#define GUEST_SYS_MMAP 9
#define GUEST_SYS_MUNMAP 11
#define GUEST_SYS_MPROTECT 10
#define GUEST_SYS_OPENAT 257
#define GUEST_SYS_CLOSE 3
#define GUEST_SYS_RT_SIGACTION 13
#define GUEST_SYS_SIGALTSTACK 131
#define GUEST_SYS_FUTEX 202
#define GUEST_SYS_SCHED_YIELD 24
#define GUEST_SYS_EXIT 60
#define GUEST_MAP_ANONYMOUS 0x20
#define GUEST_RETURN_COLUMN "16"
#define GUEST_HAS_RESTORERS

#ifdef FRAME_POINTER
#define FREE_FRAME_POINTER(X)
#else
#define FREE_FRAME_POINTER(X) X(rbp, "rbp")
#endif

/* clang-format off */
#define PRESERVED_INTEGERS(X) \
	X(rbx, "rbx") X(r12, "r12") X(r13, "r13") X(r14, "r14") X(r15, "r15") \
	FREE_FRAME_POINTER(X)
#define PRESERVED_FLOATS(X)
#define FLOAT_CONSTRAINT "x"
/* clang-format on */

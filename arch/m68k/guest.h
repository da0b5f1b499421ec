/* What fixtures need to know of this target. X takes a register's name in abi.c and in assembly. */
#pragma once

#define GUEST_SYS_WRITE 4
#define GUEST_SYS_EXIT_GROUP 247
#define GUEST_SYS_MMAP 90
#define GUEST_SYS_MUNMAP 91
#define GUEST_SYS_MPROTECT 125
#define GUEST_SYS_OPENAT 288
#define GUEST_SYS_CLOSE 6
#define GUEST_SYS_RT_SIGACTION 174
#define GUEST_SYS_SIGALTSTACK 186
#define GUEST_SYS_FUTEX 235
#define GUEST_SYS_SCHED_YIELD 158
#define GUEST_SYS_EXIT 1
#define GUEST_MAP_ANONYMOUS 0x20
#define GUEST_RETURN_COLUMN "24"
#define GUEST_SYSCALL_TAKES_THREE
#define GUEST_MMAP_ARGUMENTS_IN_MEMORY

#ifdef FRAME_POINTER
#define FREE_FRAME_POINTER(X)
#else
#define FREE_FRAME_POINTER(X) X(a6, "a6")
#endif

/* clang-format off */
#define PRESERVED_INTEGERS(X) \
	X(d2, "d2") X(d3, "d3") X(d4, "d4") X(d5, "d5") X(d6, "d6") \
	X(d7, "d7") X(a2, "a2") X(a3, "a3") X(a4, "a4") X(a5, "a5") \
	FREE_FRAME_POINTER(X)
#define PRESERVED_FLOATS(X) \
	X(fp2, "fp2") X(fp3, "fp3") X(fp4, "fp4") X(fp5, "fp5") X(fp6, "fp6") \
	X(fp7, "fp7")
#define FLOAT_CONSTRAINT "f"
/* clang-format on */

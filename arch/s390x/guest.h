/* What fixtures need to know of this target. X takes a register's name in abi.c and in assembly. */
#pragma once

#define GUEST_SYS_WRITE 4
#define GUEST_SYS_EXIT_GROUP 248
#define GUEST_SYS_MMAP 90
#define GUEST_SYS_MUNMAP 91
#define GUEST_SYS_MPROTECT 125
#define GUEST_SYS_OPENAT 288
#define GUEST_SYS_CLOSE 6
#define GUEST_SYS_RT_SIGACTION 174
#define GUEST_SYS_SIGALTSTACK 186
#define GUEST_SYS_FUTEX 238
#define GUEST_SYS_SCHED_YIELD 158
#define GUEST_SYS_EXIT 1
#define GUEST_MAP_ANONYMOUS 0x20
#define GUEST_RETURN_COLUMN "14"
#define GUEST_HAS_RESTORERS
#define GUEST_MMAP_ARGUMENTS_IN_MEMORY

#ifdef FRAME_POINTER
#define FREE_FRAME_POINTER(X)
#else
#define FREE_FRAME_POINTER(X) X(r11, "r11")
#endif

/* clang-format off */
#define PRESERVED_INTEGERS(X) \
	X(r6, "r6") X(r7, "r7") X(r8, "r8") X(r9, "r9") X(r10, "r10") \
	X(r12, "r12") X(r13, "r13") FREE_FRAME_POINTER(X)
#define PRESERVED_FLOATS(X) \
	X(f8, "f8") X(f9, "f9") X(f10, "f10") X(f11, "f11") X(f12, "f12") \
	X(f13, "f13") X(f14, "f14") X(f15, "f15")
#define FLOAT_CONSTRAINT "f"
/* clang-format on */

/* What fixtures need to know of this target. X takes a register's name in abi.c and in assembly. */
#pragma once

#define GUEST_SYS_WRITE 64
#define GUEST_SYS_EXIT_GROUP 94
#define GUEST_SYS_MMAP 222
#define GUEST_SYS_MUNMAP 215
#define GUEST_SYS_MPROTECT 226
#define GUEST_SYS_OPENAT 56
#define GUEST_SYS_CLOSE 57
#define GUEST_SYS_RT_SIGACTION 134
#define GUEST_SYS_SIGALTSTACK 132
#define GUEST_SYS_FUTEX 98
#define GUEST_SYS_SCHED_YIELD 124
#define GUEST_SYS_EXIT 93
#define GUEST_MAP_ANONYMOUS 0x20
#define GUEST_PAGE_SIZE 16384
#define GUEST_RETURN_COLUMN "1"

#ifdef FRAME_POINTER
#define FREE_FRAME_POINTER(X)
#else
#define FREE_FRAME_POINTER(X) X(fp, "$fp")
#endif

/* clang-format off */
#define PRESERVED_INTEGERS(X) \
	X(s0, "$s0") X(s1, "$s1") X(s2, "$s2") X(s3, "$s3") X(s4, "$s4") \
	X(s5, "$s5") X(s6, "$s6") X(s7, "$s7") X(s8, "$s8") FREE_FRAME_POINTER(X)
#define PRESERVED_FLOATS(X) \
	X(fs0, "$fs0") X(fs1, "$fs1") X(fs2, "$fs2") X(fs3, "$fs3") X(fs4, "$fs4") \
	X(fs5, "$fs5") X(fs6, "$fs6") X(fs7, "$fs7")
#define FLOAT_CONSTRAINT "f"
/* clang-format on */

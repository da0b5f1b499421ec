/* What fixtures need to know of this target. X takes a register's name in abi.c and in assembly. */
#pragma once

#define GUEST_SYS_WRITE 4004
#define GUEST_SYS_EXIT_GROUP 4246
#define GUEST_SYS_MMAP 4090
#define GUEST_SYS_MUNMAP 4091
#define GUEST_SYS_MPROTECT 4125
#define GUEST_SYS_OPENAT 4288
#define GUEST_SYS_CLOSE 4006
#define GUEST_SYS_RT_SIGACTION 4194
#define GUEST_SYS_SIGALTSTACK 4206
#define GUEST_SYS_FUTEX 4238
#define GUEST_SYS_SCHED_YIELD 4162
#define GUEST_SYS_EXIT 4001
#define GUEST_MAP_ANONYMOUS 0x800
#define GUEST_RETURN_COLUMN "31"
#define GUEST_HAS_IRIX_SIGNALS

#ifdef FRAME_POINTER
#define FREE_FRAME_POINTER(X)
#else
#define FREE_FRAME_POINTER(X) X(s8, "$30")
#endif

/* clang-format off */
#define PRESERVED_INTEGERS(X) \
	X(s0, "$16") X(s1, "$17") X(s2, "$18") X(s3, "$19") X(s4, "$20") \
	X(s5, "$21") X(s6, "$22") X(s7, "$23") FREE_FRAME_POINTER(X)
#define PRESERVED_FLOATS(X) \
	X(f20, "$f20") X(f22, "$f22") X(f24, "$f24") X(f26, "$f26") X(f28, "$f28") \
	X(f30, "$f30")
#define FLOAT_CONSTRAINT "f"
/* clang-format on */

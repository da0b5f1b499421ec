/* What fixtures need to know of this target. X takes a register's name in abi.c and in assembly. */
#pragma once

#define GUEST_SYS_WRITE 5001
#define GUEST_SYS_EXIT_GROUP 5205
#define GUEST_SYS_MMAP 5009
#define GUEST_SYS_MUNMAP 5011
#define GUEST_SYS_MPROTECT 5010
#define GUEST_SYS_OPENAT 5247
#define GUEST_SYS_CLOSE 5003
#define GUEST_SYS_RT_SIGACTION 5013
#define GUEST_SYS_SIGALTSTACK 5129
#define GUEST_SYS_FUTEX 5194
#define GUEST_SYS_SCHED_YIELD 5023
#define GUEST_SYS_EXIT 5058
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
	X(s5, "$21") X(s6, "$22") X(s7, "$23") X(gp, "$28") FREE_FRAME_POINTER(X)
#define PRESERVED_FLOATS(X) \
	X(f24, "$f24") X(f25, "$f25") X(f26, "$f26") X(f27, "$f27") X(f28, "$f28") \
	X(f29, "$f29") X(f30, "$f30") X(f31, "$f31")
#define FLOAT_CONSTRAINT "f"
/* clang-format on */

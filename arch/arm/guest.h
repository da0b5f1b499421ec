/* What fixtures need to know of this target. X takes a register's name in abi.c and in assembly. */
#pragma once

#define GUEST_SYS_WRITE 4
#define GUEST_SYS_EXIT_GROUP 248
#define GUEST_SYS_MMAP 192
#define GUEST_SYS_MUNMAP 91
#define GUEST_SYS_MPROTECT 125
#define GUEST_SYS_OPENAT 322
#define GUEST_SYS_CLOSE 6
#define GUEST_SYS_RT_SIGACTION 174
#define GUEST_SYS_SIGALTSTACK 186
#define GUEST_SYS_FUTEX 240
#define GUEST_SYS_SCHED_YIELD 158
#define GUEST_SYS_EXIT 1
#define GUEST_MAP_ANONYMOUS 0x20
#define GUEST_RETURN_COLUMN "14"
#define GUEST_HAS_RESTORERS
#define GUEST_MMAP_OFFSET_IN_PAGES

#ifndef FRAME_POINTER
#define FREE_FRAME_POINTER(X) X(r7, "r7") X(r11, "r11")
#else
#define FREE_FRAME_POINTER(X)
#endif

/* clang-format off */
#define PRESERVED_INTEGERS(X) \
	X(r4, "r4") X(r5, "r5") X(r6, "r6") X(r8, "r8") X(r9, "r9") \
	X(r10, "r10") FREE_FRAME_POINTER(X)
#define PRESERVED_FLOATS(X) \
	X(d8, "d8") X(d9, "d9") X(d10, "d10") X(d11, "d11") X(d12, "d12") \
	X(d13, "d13") X(d14, "d14") X(d15, "d15")
#define FLOAT_CONSTRAINT "w"
/* clang-format on */

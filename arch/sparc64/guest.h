/* What fixtures need to know of this target. X takes a register's name in abi.c and in assembly. */
#pragma once

#define GUEST_SYS_WRITE 4
#define GUEST_SYS_EXIT_GROUP 188
#define GUEST_SYS_MMAP 71
#define GUEST_SYS_MUNMAP 73
#define GUEST_SYS_MPROTECT 74
#define GUEST_SYS_OPENAT 284
#define GUEST_SYS_CLOSE 6
#define GUEST_SYS_RT_SIGACTION 102
#define GUEST_SYS_SIGALTSTACK 324
#define GUEST_SYS_FUTEX 142
#define GUEST_SYS_SCHED_YIELD 245
#define GUEST_SYS_EXIT 1
#define GUEST_MAP_ANONYMOUS 0x20
#define GUEST_PAGE_SIZE 8192
#define GUEST_RETURN_COLUMN "15"
#define GUEST_HAS_SUNOS_SIGNALS

/* clang-format off */
#define PRESERVED_INTEGERS(X) \
	X(l0, "l0") X(l1, "l1") X(l2, "l2") X(l3, "l3") X(l4, "l4") \
	X(l5, "l5") X(l6, "l6") X(l7, "l7") X(i0, "i0") X(i1, "i1") \
	X(i2, "i2") X(i3, "i3") X(i4, "i4") X(i5, "i5")
#define PRESERVED_FLOATS(X)
#define FLOAT_CONSTRAINT "e"
/* clang-format on */

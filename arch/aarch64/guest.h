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
#define GUEST_RETURN_COLUMN "30"
#define GUEST_HAS_RESTORERS

/* GCC would let a register variable overwrite it without a save. */
#define UNPLANTED_FRAME_POINTER "x29"

/* clang-format off */
#define PRESERVED_INTEGERS(X) \
	X(x19, "x19") X(x20, "x20") X(x21, "x21") X(x22, "x22") X(x23, "x23") \
	X(x24, "x24") X(x25, "x25") X(x26, "x26") X(x27, "x27") X(x28, "x28")
#define PRESERVED_FLOATS(X) \
	X(d8, "d8") X(d9, "d9") X(d10, "d10") X(d11, "d11") X(d12, "d12") \
	X(d13, "d13") X(d14, "d14") X(d15, "d15")
#define FLOAT_CONSTRAINT "w"
/* clang-format on */

/* What fixtures need to know of this target. X takes a register's name in abi.c and in assembly. */
#pragma once

#define GUEST_SYS_WRITE 4
#define GUEST_SYS_EXIT_GROUP 252
#define GUEST_SYS_MMAP 90
#define GUEST_SYS_MUNMAP 91
#define GUEST_SYS_MPROTECT 125
#define GUEST_SYS_OPENAT 295
#define GUEST_SYS_CLOSE 6
#define GUEST_SYS_RT_SIGACTION 174
#define GUEST_SYS_SIGALTSTACK 186
#define GUEST_SYS_FUTEX 240
#define GUEST_SYS_SCHED_YIELD 158
#define GUEST_SYS_EXIT 1
#define GUEST_MAP_ANONYMOUS 0x20
#define GUEST_RETURN_COLUMN "8"
#define GUEST_HAS_RESTORERS
#define GUEST_SYSCALL_TAKES_THREE
#define GUEST_MMAP_ARGUMENTS_IN_MEMORY

#ifdef FRAME_POINTER
#define FREE_FRAME_POINTER(X)
#else
#define FREE_FRAME_POINTER(X) X(ebp, "ebp")
#endif

/* clang-format off */
#define PRESERVED_INTEGERS(X) X(ebx, "ebx") X(esi, "esi") X(edi, "edi") FREE_FRAME_POINTER(X)
#define PRESERVED_FLOATS(X)
#define FLOAT_CONSTRAINT "f"
/* clang-format on */

/* What fixtures need to know of this target. X takes a register's name in abi.c and in assembly. */
#pragma once

#define GUEST_SYS_WRITE 4
#define GUEST_SYS_EXIT_GROUP 252
#define GUEST_SYS_MMAP 90
#define GUEST_MAP_ANONYMOUS 0x20
#define GUEST_RETURN_COLUMN "8"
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

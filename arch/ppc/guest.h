/* What fixtures need to know of this target. X takes a register's name in abi.c and in assembly. */
#pragma once

#define GUEST_SYS_WRITE 4
#define GUEST_SYS_EXIT_GROUP 234
#define GUEST_SYS_MMAP 90
#define GUEST_SYS_MUNMAP 91
#define GUEST_SYS_MPROTECT 125
#define GUEST_SYS_OPENAT 286
#define GUEST_SYS_CLOSE 6
#define GUEST_SYS_RT_SIGACTION 173
#define GUEST_SYS_SIGALTSTACK 185
#define GUEST_SYS_FUTEX 221
#define GUEST_SYS_SCHED_YIELD 158
#define GUEST_SYS_EXIT 1
#define GUEST_MAP_ANONYMOUS 0x20
#define GUEST_RETURN_COLUMN "65"

#ifdef FRAME_POINTER
#define FREE_FRAME_POINTER(X)
#else
#define FREE_FRAME_POINTER(X) X(r31, "r31")
#endif

/* clang-format off */
#define PRESERVED_INTEGERS(X) \
	X(r14, "r14") X(r15, "r15") X(r16, "r16") X(r17, "r17") X(r18, "r18") \
	X(r19, "r19") X(r20, "r20") X(r21, "r21") X(r22, "r22") X(r23, "r23") \
	X(r24, "r24") X(r25, "r25") X(r26, "r26") X(r27, "r27") X(r28, "r28") \
	X(r29, "r29") X(r30, "r30") FREE_FRAME_POINTER(X)
#define PRESERVED_FLOATS(X) \
	X(f14, "fr14") X(f15, "fr15") X(f16, "fr16") X(f17, "fr17") X(f18, "fr18") \
	X(f19, "fr19") X(f20, "fr20") X(f21, "fr21") X(f22, "fr22") X(f23, "fr23") \
	X(f24, "fr24") X(f25, "fr25") X(f26, "fr26") X(f27, "fr27") X(f28, "fr28") \
	X(f29, "fr29") X(f30, "fr30") X(f31, "fr31")
#define FLOAT_CONSTRAINT "d"

#define PRESERVED_CONDITIONS(X) X(cr2, 0xf00000) X(cr3, 0x0f0000) X(cr4, 0x00f000)
#define PLANTED_CONDITIONS(level) (0x123000UL * (level))
#define PLANT_CONDITIONS(level) \
	__asm__ volatile("mtcrf 0x38, %0" : : "r"(PLANTED_CONDITIONS(level)) : "cr2", "cr3", "cr4")
/* clang-format on */

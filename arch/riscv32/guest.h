/* What fixtures need to know of this target: the same as of riscv64, but for mmap. */
#pragma once

#include "../riscv64/guest.h"

#define GUEST_MMAP_OFFSET_IN_PAGES
#undef GUEST_SYS_FUTEX
#define GUEST_SYS_FUTEX 422

/* For the programs in harness/replicas/stage. */
#pragma once

#define CONTEXT_PC uc_mcontext.arm_pc
#define LIBUNWIND_PC UNW_ARM_R15
#define LIBUNWIND_SEARCH UNW_OBJ(search_unwind_table) /* it also takes .ARM.exidx */

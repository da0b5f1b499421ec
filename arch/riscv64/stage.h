/* For the programs in harness/replicas/stage. */
#pragma once

#define CONTEXT_PC uc_mcontext.__gregs[REG_PC]
#define LIBUNWIND_PC UNW_RISCV_PC

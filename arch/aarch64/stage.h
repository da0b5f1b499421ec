/* For the programs in harness/replicas/stage. */
#pragma once

#define CONTEXT_PC uc_mcontext.pc
#define LIBUNWIND_PC UNW_AARCH64_PC

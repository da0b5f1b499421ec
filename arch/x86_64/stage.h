/* For the programs in harness/replicas/stage. */
#pragma once

#define CONTEXT_PC uc_mcontext.gregs[REG_RIP]
#define LIBUNWIND_PC UNW_X86_64_RIP

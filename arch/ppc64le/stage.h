/* For the programs in harness/replicas/stage. */
#pragma once

#define CONTEXT_PC uc_mcontext.gp_regs[32]
#define LIBUNWIND_PC UNW_PPC64_NIP

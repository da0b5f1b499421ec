/* For the programs in harness/replicas/stage. */
#pragma once

#define CONTEXT_PC uc_mcontext.psw.addr
#define LIBUNWIND_PC UNW_S390X_IP

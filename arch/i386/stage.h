/* For the programs in harness/replicas/stage. */
#pragma once

#define CONTEXT_PC uc_mcontext.gregs[REG_EIP]
#define LIBUNWIND_PC UNW_X86_EIP
/* Those of its numbers that are not DWARF's. */
#define LIBUNWIND_NUMBERS                                                                         \
	{1, UNW_X86_ECX}, {2, UNW_X86_EDX}, {4, UNW_X86_ESP}, {5, UNW_X86_EBP}, {6, UNW_X86_ESI}, \
	{                                                                                         \
		7, UNW_X86_EDI                                                                    \
	}

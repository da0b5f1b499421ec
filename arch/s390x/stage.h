/* For the programs in harness/replicas/stage. */
#pragma once

#define CONTEXT_PC uc_mcontext.psw.addr
#define LIBUNWIND_PC UNW_S390X_IP
/* Those of its numbers that are not DWARF's. */
#define LIBUNWIND_NUMBERS                                                                         \
	{17, UNW_S390X_F2}, {18, UNW_S390X_F4}, {19, UNW_S390X_F6}, {20, UNW_S390X_F1},           \
		{21, UNW_S390X_F3}, {22, UNW_S390X_F5}, {25, UNW_S390X_F10}, {26, UNW_S390X_F12}, \
		{27, UNW_S390X_F14}, {28, UNW_S390X_F9}, {29, UNW_S390X_F11},                     \
	{                                                                                         \
		30, UNW_S390X_F13                                                                 \
	}

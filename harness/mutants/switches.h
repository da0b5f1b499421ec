/* Goes before each mutated source. Every mutant is compiled in, and runs only if switched on. */
#pragma once

/* One word for each mutant, shared with mutants.py: its top bit is the switch, the rest counts. */
extern unsigned long long *mutant_words __attribute__((visibility("hidden")));

#define MUTANT(number) ((int)(++mutant_words[number] >> 63))

/* The same instructions serve both word sizes. */
#include "../riscv64/kernel.S"

/*
 * Built without CFI, and linked apart from the stage's other code. The stage registers an FDE for
 * it that is a signal trampoline's: the frame above it was interrupted, and has the sample's
 * registers.
 */
#include "harness/replicas/stage/trampoline.h"

__attribute__((section(".trampoline"))) void trampoline(void (*handler)(void))
{
	handler();
	__asm__ volatile("" : : : "memory"); /* no tail call */
}

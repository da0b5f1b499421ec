/* A perf mask ends with the pc, and the stack that libdw is about to use is not clean. */
/* @target x86_64 */
#include "sample.h"

static void soil_stack(void)
{
	volatile int room[1024];

	for (size_t i = 0; i < sizeof(room) / sizeof(*room); i++)
		room[i] = 1 << 30;
}

void inner(void)
{
	begin();
	attach_by_other_entry();
#ifdef CONTROL
	ask_for_pc(UP_TO_PC | R8_TO_R15, soil_stack);
#else
	ask_for_pc(UP_TO_PC, soil_stack);
#endif
}

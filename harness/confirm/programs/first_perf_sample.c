/* A perf sample is the first that a Dwfl gets. */
/* @target x86_64 */
#include "sample.h"

void inner(void)
{
	begin();
#ifdef CONTROL
	attach_by_other_entry();
#endif
	ask_for_pc(UP_TO_PC | R8_TO_R15, NULL);
}

/*
 * Gives each preserved register a value of its own, so that no two save slots look alike. It is
 * built with FRAME_POINTER, since aarch64's GCC would overwrite x29 without saving it.
 */
#include "frames.h"
#include "runtime/plant.h"

int fixture_main(void)
{
	PLANT_ALL(1);
	HOLD_ALL;
	long result = frames_run(3);

	HOLD_ALL;
	return result == 0;
}

/* Where QEMU's stub has each register, from the target description that it serves. */
#pragma once

#include "generators/recorder/engines/stub.h"
#include "generators/recorder/truth/guest.h"

struct stub_place {
	int number;	 /* for a `p` request; NO_STUB_NUMBER if the CPU lacks the register */
	size_t g_offset; /* in a `g` reply, if that is long enough to hold it */
	size_t size;
};

enum {
	NO_STUB_NUMBER = -1
};

/*
 * Fills one of PLACES for each register of the target. Until QEMU has been asked for its
 * description, it refuses `p`, and `g` has another layout or crashes it.
 */
void description_read(struct stub *stub, const struct machine *machine, struct stub_place *places);

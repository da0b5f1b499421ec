/* Which of a strand's functions a transfer has led into. Nothing here changes a strand. */
#pragma once

#include "generators/recorder/truth/shadow.h"

/* Where a transfer has led. */
struct arrival {
	struct shadow *shadow;
	const struct block *from; /* NULL if the kernel made it */
	struct site *site;
	uint64_t sp;
};

/* What shows that an arrival is in the function at some depth, weakest first. */
enum evidence {
	NO_EVIDENCE,
	SP_IS_NEAR,	 /* it is a little above where it was at that function's call */
	SP_IS_SAME,	 /* it is just there */
	REGISTERS_MATCH, /* and the preserved registers are as at that call: a landing pad */
	RETURNED_HERE,	 /* setjmp has returned to this place, in such a frame */
};

struct landing {
	size_t depth;
	enum evidence evidence;
};

/* The depth at which the arrival returns from a call that STRAND made, or NOWHERE. */
size_t landings_find_return(const struct strand *strand, const struct arrival *at);

/*
 * longjmp, or the jump to a handler: the frames at or below the new sp are gone, with those on a
 * signal stack inside them. Another context whose stack is an array in a live frame looks the
 * same by sp, but is further from where sp was.
 */
struct landing landings_find(const struct strand *strand, const struct arrival *at);

/*
 * With sp as at a call, the jump may as well have stayed in the callee, which holds its return
 * address elsewhere. Only setjmp's return tells, or a function further in that the jump came from.
 */
bool landings_may_stay_in_callee(const struct strand *strand, const struct arrival *at,
				 struct landing landing);

/* Two depth_finders: where a context goes on after its switch, and a landing beyond doubt. */
size_t landings_find_resumption(const struct strand *strand, const void *arrival);
size_t landings_find_sure(const struct strand *strand, const void *arrival);

/* --canaries for the gdb engine, which sees every instruction and so needs no breakpoint for them.
 */
#pragma once

#include "generators/recorder/engines/stub_guest.h"
#include "generators/recorder/engines/visitor.h"

struct stub_canaries *stub_canaries_create(const struct record_options *options,
					   struct stub_guest *guest, struct traced_thread *thread);
void stub_canaries_destroy(struct stub_canaries *canaries);
DEFINE_AUTO(stub_canaries, stub_canaries_destroy)

/* Before the tracer enters BLOCK. */
void stub_canaries_arrive(struct stub_canaries *canaries, struct block *block);

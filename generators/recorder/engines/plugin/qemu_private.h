/*
 * QEMU 7.2 gives plugins no registers, but exports its own symbols. Everything that leans on them
 * is in this one file, and is used only after qemu_probe() has checked what it can.
 */
#pragma once

#include "generators/recorder/truth/guest.h"
#include "harness/base/error.h"

/* On the guest's first thread, before its first instruction. */
bool qemu_probe(const struct machine *machine, struct fc_error *err);

uint64_t qemu_guest_base(void);

/* The calling thread's view. Registers are exact only at the start of a block. */
struct guest *qemu_guest_create(void);
void qemu_guest_destroy(struct guest *guest);

/* Blocks have one instruction while any thread is between these two calls. */
void qemu_begin_stepping(void);
void qemu_end_stepping(void);

/* Abandons the block whose callback will return to HOST_PC; QEMU then looks it up again. */
_Noreturn void qemu_restart_block(void *host_pc);

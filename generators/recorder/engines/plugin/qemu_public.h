/* Registers through the interface that QEMU gives plugins from 9.0 on. */
#pragma once

#include "generators/recorder/engines/plugin/qemu_api.h"
#include "generators/recorder/truth/guest.h"
#include "harness/base/error.h"

bool qemu_public_available(void);

/* Host address minus guest address, from an instruction that is being translated. */
uint64_t qemu_public_guest_base(const struct qemu_plugin_insn *insn);

/* The calling thread's view, for use in callbacks that may read registers. NULL on failure. */
struct guest *qemu_public_guest_create(const struct machine *machine, uint64_t guest_base,
				       struct fc_error *err);
/* Preserved registers are read once, and then kept until they are named here. */
void qemu_public_forget(struct guest *guest, uint64_t written);
void qemu_public_guest_destroy(struct guest *guest);

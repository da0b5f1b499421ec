/* Unwinds a sample through dwfl_attach_state and our own thread callbacks. */
#pragma once

#include "arch/arch.h"
#include "harness/adapters/elfutils/process.h"

/* Returns as dwfl_getthread_frames does. */
int callbacks_getframes(struct process *process, Elf *elf, const struct arch *arch,
			const struct sample_message *sample, frame_callback *callback, void *arg);

/* Whether libdw can hold this register for the target at all. */
bool libdw_tracks(const struct arch *arch, int index);

/* After that: the threads that libdw stopped, less those that it let go again. */
int callbacks_held_threads(void);

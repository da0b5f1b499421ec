/* How the two engines that use qemu-user find it, and start the guest under it. */
#pragma once

#include "generators/recorder/engines/engine.h"
#include "generators/recorder/engines/qemu.h"

struct qemu_launch {
	const struct launch *guest;
	char *qemu, *sysroot;
	char *library_path; /* the setting of LD_LIBRARY_PATH that the guest needs, or NULL */
	int release;	    /* QEMU's */
	int vdso_fd;	    /* an empty file for a copy of QEMU's vDSO */
	char vdso_path[48]; /* by which QEMU can open it too */
};

/* Finds the guest's QEMU and its loader. After either outcome, call qemu_launch_deinit(). */
bool qemu_launch_init(struct qemu_launch *launch, const struct launch *guest, struct fc_error *err);
void qemu_launch_deinit(struct qemu_launch *launch);

/* Adds QEMU's words and environment, each ended by NULL. They are borrowed from the arguments. */
void qemu_launch_command(const struct qemu_launch *launch, const char *const *engine_options,
			 GPtrArray *argv, GPtrArray *envp);

/* Starts QEMU with ENGINE_OPTIONS added, and with the descriptors that CHILD_OPTIONS passes. */
bool qemu_launch_start(const struct qemu_launch *launch, const char *const *engine_options,
		       struct child_options *child_options, struct child *child,
		       struct fc_error *err);

/* Finds QEMU, has FOLLOW run the guest under it, and explains a guest that never got going. */
enum engine_outcome qemu_run(struct engine_run *run,
			     enum engine_outcome (*follow)(struct engine_run *run,
							   const struct qemu_launch *qemu,
							   struct fc_error *err),
			     struct fc_error *err);

/* For an engine's `examine`: whether ARCH has a QEMU that starts. The caller frees *QEMU. */
bool qemu_examine(const struct arch *arch, char **qemu, struct fc_error *why);

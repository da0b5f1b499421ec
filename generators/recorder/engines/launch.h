/* Everything about starting the guest that does not depend on the engine. */
#pragma once

#include "generators/recorder/engines/qemu.h"
#include "generators/recorder/engines/record.h"
#include "harness/base/child.h"

struct launch {
	const struct record_options *options;
	char *program; /* as it is passed to QEMU */
	struct image *image;
	const struct machine *machine;
	char *qemu, *sysroot;
	char *library_path; /* the setting of LD_LIBRARY_PATH that the guest needs, or NULL */
	int release;	    /* QEMU's */
	int vdso_fd;	    /* an empty file for a copy of QEMU's vDSO */
	char vdso_path[48]; /* by which QEMU can open it too */
};

/* Finds the program, its QEMU and its loader. After either outcome, call launch_deinit(). */
bool launch_init(struct launch *launch, const struct record_options *options, struct fc_error *err);
void launch_deinit(struct launch *launch);

/* Adds QEMU's words and environment, each ended by NULL. They are borrowed from the arguments. */
void launch_command(const struct launch *launch, const char *const *engine_options, GPtrArray *argv,
		    GPtrArray *envp);

/* Starts QEMU with ENGINE_OPTIONS added, and with the descriptors that CHILD_OPTIONS passes. */
bool launch_start(const struct launch *launch, const char *const *engine_options,
		  struct child_options *child_options, struct child *child, struct fc_error *err);

/* Fails if the loader cannot find one of the program's libraries. It runs QEMU once more. */
bool launch_check_libraries(const struct launch *launch, struct fc_error *err);

/* The folder of the installed cross libc; it need not exist. The caller frees it. */
char *cross_sysroot(const struct arch *arch);

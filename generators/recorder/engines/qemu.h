/* Which qemu-user runs a target, and what it can do. */
#pragma once

#include "arch/machine.h"
#include "harness/base/error.h"

/* Through these the parent tells the plugin what it must know before QEMU gives it arguments. */
#define PLUGIN_API_VARIABLE "FRAMECHECK_PLUGIN_API"
#define VDSO_FILE_VARIABLE "FRAMECHECK_VDSO_FILE"

/* What the plugin prints when its probe has passed. */
#define PROBE_PASSED "ready"

/* For -R, where a 64-bit guest's memory lies: room for any program, yet within every host's reach.
 */
#define RESERVED_SPACE "0x8000000000"

#define QEMU_RELEASE(major, minor) (100 * (major) + (minor))

/*
 * From the folder $FRAMECHECK_QEMU, else the one that `make setup` provided, else from PATH; or
 * NULL. The caller frees it.
 */
char *qemu_find(const struct machine *machine);

/* The first line of `qemu --version`, or NULL. The caller frees it. */
char *qemu_version(const char *qemu);

/* As from QEMU_RELEASE(); 0 if it does not say. */
int qemu_release(const char *qemu);

/* The setting of PLUGIN_API_VARIABLE for that release. */
const char *qemu_plugin_api_setting(int release);

/* Starts a guest and has the plugin find every register. ERR says why it cannot. */
bool qemu_runs_plugin(const char *qemu, const struct arch *arch, struct fc_error *err);

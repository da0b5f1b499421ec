/* From 8.2 on QEMU gives most targets a vDSO, with CFI. No file holds it. */
#pragma once

#include "generators/recorder/truth/shadow.h"

#define QEMU_VDSO_MAPPING "[qemu-vdso]"

/*
 * At the program's first instruction. Copies the vDSO, if there is one, to the file at PATH, which
 * must last until the recording is written, and announces it as a module.
 */
void vdso_announce(struct shadow *shadow, const char *path);

/* Programs choose their code by the CPU's features, and QEMU's CPU has fewer than a real one. */
#pragma once

#include "generators/recorder/engines/record.h"

/*
 * If the program is for this host and will run under QEMU: the features that the host has and the
 * guest will lack, with blanks between them. Else, or if there are none, NULL. The caller frees it.
 */
char *qemu_lacked_features(const struct record_options *options);

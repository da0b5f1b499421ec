/* The first release named QEMU's page of signal trampolines, but did not record its bytes. */
#pragma once

#include "harness/format/summary.h"

/* What MAPPING held, if it is that page and of a QEMU whose page is known; else NULL. */
GBytes *qemu_page_recall(const struct summary *summary, const struct mapping *mapping);

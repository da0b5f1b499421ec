/* Writes a finding in libdw as a C program that needs nothing of framecheck. */
#pragma once

#include "harness/suites/malformed/example.h"

/* Writes repro.c and the modules into FOLDER, which must exist. */
bool repro_write(const struct case_example *example, const char *folder, struct fc_error *err);

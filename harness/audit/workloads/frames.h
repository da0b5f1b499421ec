/* The program whose CFI falsify.py changes. */
#pragma once

#include "runtime/fixture.h"

long frames_run(long seed);

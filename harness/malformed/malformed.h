/* The malformed suite: runs the named cases on a few samples of each block. */
#pragma once

#include "harness/judge/suite.h"

extern const struct suite malformed_suite;

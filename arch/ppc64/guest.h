/* Fixtures see no difference between the two 64-bit Power ABIs. */
#pragma once

#include "../ppc64le/guest.h"

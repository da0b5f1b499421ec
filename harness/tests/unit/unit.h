/* What cmocka needs before its header, and a shorter way to write tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "harness/base/macros.h"

#define TEST(name) static void name(UNUSED void **state)

/* A pointer and a size, from a string literal of bytes. */
#define BYTES(literal) (const uint8_t *)(literal), sizeof(literal) - 1

/* The words of an entry's `host`: a name, or what it is about a host that causes a bug. */
#pragma once

#include "arch/arch.h"
#include "harness/base/error.h"

/* WORD is in lower case. Several may be joined by +, and must then all hold. */
bool host_word_check(const char *word, struct fc_error *err);

/* For an unwinder that runs on HOST and is given samples of TARGET. */
bool host_word_holds(const char *word, const char *host, const struct arch *target);

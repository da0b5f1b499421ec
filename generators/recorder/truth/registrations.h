/* The CFI that a guest registers for code that it has made. It is copied, and decides no truth. */
#pragma once

#include "generators/recorder/truth/shadow.h"

/* At the first instruction of the registrar at PC. It takes the lock. */
void registrations_follow(struct shadow *shadow, uint64_t pc, code_gone *gone, void *context);

/* What x86_64 and i386 share. */
#pragma once

#include <signal.h>

#include "arch/native.h"

int64_t x86_branch_offset(const uint8_t *code);
unsigned x86_repeating_size(const uint8_t *code);

/* The flag is TF, bit 8 of the flags register. */
#define X86_NATIVE(flags_offset)                                                                  \
	.breakpoint = PATCH("\xcc"), .stops_past_breakpoint = true, .breakpoint_code = SI_KERNEL, \
	.step_flag_offset = (flags_offset) + 1, .step_flag = 1,                                   \
	.branch_offset = x86_branch_offset, .repeating_size = x86_repeating_size

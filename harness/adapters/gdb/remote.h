/*
 * A gdb remote target that never runs: it has one thread's registers and
 * stack, and the code that came with a mapping.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

struct remote {
	int fd;
	GString *input;
	const char *registers; /* the reply to `g` */
	uint32_t pid;
	uint64_t stack_address;
	const uint8_t *stack;
	size_t stack_size;
};

/* Reads once, and answers each packet that is now whole. */
void remote_serve(struct remote *remote);

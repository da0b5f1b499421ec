/* A tool's process, with its standard input and output. What else it says goes to our log. */
#pragma once

#include <stdio.h>

#include "harness/base/child.h"

struct tool {
	struct child child;
	FILE *in, *out; /* we write the first and read the second, which is NULL unless it runs */
};

bool tool_start(struct tool *tool, const char *const *argv, struct fc_error *err);

void tool_end_input(struct tool *tool);

/* Ends its input, and waits for its end. Returns its wait status, or 0 if it was not running. */
int tool_finish(struct tool *tool);

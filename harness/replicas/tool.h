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

/* What a tool without input printed. Whatever it does, this is of bounded size. */
struct tool_output {
	GString *out;	    /* the first lines of its standard output */
	GString *complaint; /* the end of its standard error, whose start goes to our log too */
	int status;	    /* as from waitpid() */
};

/* Returns when the tool has ended, and ends its children. Then call tool_output_deinit(). */
bool tool_run(const char *const *argv, struct tool_output *output, struct fc_error *err);
void tool_output_deinit(struct tool_output *output);

#include "harness/replicas/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool tool_start(struct tool *tool, const char *const *argv, struct fc_error *err)
{
	struct child_options options = {.argv = argv};
	int in[2], out[2];

	if (pipe2(in, O_CLOEXEC) != 0 || pipe2(out, O_CLOEXEC) != 0)
		return error_set(err, "cannot make pipes for %s: %s; raise 'ulimit -n'", argv[0],
				 g_strerror(errno));
	child_pass_fd(&options, in[0], STDIN_FILENO);
	child_pass_fd(&options, out[1], STDOUT_FILENO);
	*tool = (struct tool){.in = fdopen(in[1], "w"), .out = fdopen(out[0], "r")};
	const bool started = child_start(&tool->child, &options, err);

	close(in[0]);
	close(out[1]);
	if (!started)
		tool_finish(tool);
	return started;
}

void tool_end_input(struct tool *tool)
{
	if (tool->in)
		fclose(g_steal_pointer(&tool->in));
}

int tool_finish(struct tool *tool)
{
	if (!tool->out)
		return 0;
	tool_end_input(tool);
	while (getc(tool->out) != EOF)
		continue;
	fclose(g_steal_pointer(&tool->out));
	child_wait(&tool->child, -1);
	return tool->child.status;
}

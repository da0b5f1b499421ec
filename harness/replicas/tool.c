#include "harness/replicas/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/base/io.h"

enum {
	MOST_OUTPUT = 1 << 24,
	MOST_LOGGED = 1 << 16,
	MOST_COMPLAINT = 1024,
	PIECE_SIZE = 1 << 16,
	POLL_MS = 20, /* where the kernel cannot tell us of the tool's end */
};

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

static void keep_output(struct tool_output *output, const char *bytes, size_t size)
{
	g_string_append_len(output->out, bytes, (gssize)MIN(size, MOST_OUTPUT - output->out->len));
}

static void keep_complaint(GString *complaint, const char *bytes, size_t size, size_t *logged)
{
	const size_t shown = MIN(size, MOST_LOGGED - *logged);

	io_write_all(STDERR_FILENO, bytes, shown);
	*logged += shown;
	g_string_append_len(complaint, bytes, (gssize)size);
	if (complaint->len > MOST_COMPLAINT)
		g_string_erase(complaint, 0, (gssize)(complaint->len - MOST_COMPLAINT));
}

/* A process that it has left behind may hold the pipes, so their end is not waited for. */
static void collect(struct child *child, int out, int errors, struct tool_output *output)
{
	AUTO_CLOSE int end = (int)syscall(SYS_pidfd_open, child->pid, 0);
	struct pollfd fds[] = {{out, POLLIN, 0}, {errors, POLLIN, 0}, {end, POLLIN, 0}};
	g_autofree char *piece = g_malloc(PIECE_SIZE);
	size_t logged = 0;

	/* A pipe holds 1 MiB at most, so this many rounds take all that the tool itself wrote. */
	for (int rounds_left = 16; rounds_left;) {
		const bool has_ended = child_wait(child, 0);
		bool has_read = false;

		poll(fds, G_N_ELEMENTS(fds), has_ended ? 0 : POLL_MS);
		for (int i = 0; i < 2; i++) {
			const ssize_t size =
				fds[i].revents ? read(fds[i].fd, piece, PIECE_SIZE) : -1;

			has_read |= size > 0;
			if (size == 0)
				fds[i].fd = -1;
			else if (size > 0 && i == 0)
				keep_output(output, piece, (size_t)size);
			else if (size > 0)
				keep_complaint(output->complaint, piece, (size_t)size, &logged);
		}
		if (has_ended)
			rounds_left = has_read ? rounds_left - 1 : 0;
	}
}

static bool open_pipe(int *ours, int *theirs)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return false;
	*ours = ends[0];
	*theirs = ends[1];
	return true;
}

bool tool_run(const char *const *argv, struct tool_output *output, struct fc_error *err)
{
	struct child_options options = {.argv = argv, .own_group = true};
	AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int out = -1;
	AUTO_CLOSE int their_out = -1;
	AUTO_CLOSE int errors = -1;
	AUTO_CLOSE int their_errors = -1;
	struct child child;

	*output = (struct tool_output){.out = g_string_new(NULL), .complaint = g_string_new(NULL)};
	if (nothing < 0 || !open_pipe(&out, &their_out) || !open_pipe(&errors, &their_errors))
		return error_set(err, "cannot make pipes for %s: %s; raise 'ulimit -n'", argv[0],
				 g_strerror(errno));
	child_pass_fd(&options, nothing, STDIN_FILENO);
	child_pass_fd(&options, their_out, STDOUT_FILENO);
	child_pass_fd(&options, their_errors, STDERR_FILENO);
	if (!child_start(&child, &options, err))
		return false;
	collect(&child, out, errors, output);
	output->status = child.status;
	/* Half a line could hold half an address. */
	if (output->out->len == MOST_OUTPUT) {
		const char *last = memrchr(output->out->str, '\n', MOST_OUTPUT);

		g_string_truncate(output->out, last ? (gsize)(last - output->out->str) : 0);
	}
	return true;
}

void tool_output_deinit(struct tool_output *output)
{
	g_string_free(output->out, TRUE);
	g_string_free(output->complaint, TRUE);
}

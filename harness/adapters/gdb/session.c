#include "harness/adapters/gdb/session.h"

#include <errno.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	AGENT_FD = 3
};

/* Built in, so that the adapter is one file wherever it is installed. */
__asm__(".pushsection .rodata\n"
	"agent_command: .ascii \"python \"\n"
	".incbin \"harness/adapters/gdb/agent.py\"\n"
	".byte 0\n"
	".popsection");
extern const char agent_command[] __attribute__((visibility("hidden")));

bool session_start(struct session *session, const char *program, struct fc_error *err)
{
	struct child_options options = {
		.argv = (const char *[]){program, "-nx", "-batch", "-ex", agent_command, NULL}};
	int pair[2];

	if (openpty(&session->remote.fd, &session->terminal, NULL, NULL, NULL) != 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
		return error_set(err, "cannot connect to gdb: %s", strerror(errno));
	struct termios raw;

	tcgetattr(session->terminal, &raw);
	cfmakeraw(&raw);
	tcsetattr(session->terminal, TCSANOW, &raw);
	session->remote.input = g_string_new(NULL);
	session->channel = pair[0];
	child_pass_fd(&options, pair[1], AGENT_FD);
	const bool started = child_start(&session->gdb, &options, err);

	close(pair[1]);
	return started;
}

void session_stop(struct session *session)
{
	if (!session->remote.input)
		return;
	child_kill(&session->gdb);
	close(session->channel);
	close(session->terminal);
	close(session->remote.fd);
	g_string_free(session->remote.input, TRUE);
	*session = (struct session){0};
}

static _Noreturn void follow_gdb(struct session *session)
{
	child_wait(&session->gdb, -1);
	if (WIFSIGNALED(session->gdb.status))
		raise(WTERMSIG(session->gdb.status));
	fputs("gdb has ended; it must be version 12 or later, with Python\n", stderr);
	exit(2);
}

json_t *session_call(struct session *session, const char *function, json_t *arguments)
{
	json_auto_t *call = json_pack("[so]", function, arguments);
	g_autofree char *text = json_dumps(call, JSON_COMPACT);
	g_autoptr(GString) line = g_string_append_c(g_string_new(text), '\n');

	if (send(session->channel, line->str, line->len, MSG_NOSIGNAL) != (ssize_t)line->len)
		follow_gdb(session);
	g_string_truncate(line, 0);
	while (!line->len || line->str[line->len - 1] != '\n') {
		struct pollfd fds[] = {{session->remote.fd, POLLIN}, {session->channel, POLLIN}};
		char chunk[1 << 14];

		poll(fds, 2, -1);
		if (fds[0].revents)
			remote_serve(&session->remote);
		if (!fds[1].revents)
			continue;
		const ssize_t got = read(session->channel, chunk, sizeof(chunk));

		if (got <= 0)
			follow_gdb(session);
		g_string_append_len(line, chunk, got);
	}
	return json_loads(line->str, JSON_DECODE_ANY, NULL);
}

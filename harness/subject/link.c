#include "harness/subject/link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/base/io.h"

enum {
	PIPE_SIZE = 1 << 17, /* room for dozens of requests, which stay in the processor's cache */
	LOG_TAIL_SIZE = 4096,
	/* So many requests keep the fastest adapter busy for about so long. */
	LONG_BACKLOG = 24,
	GATHER_NANOSECONDS = 300000,
};

void link_init(struct link *link)
{
	*link = (struct link){.request_fd = -1, .reply_fd = -1, .log_fd = -1};
}

void link_deinit(struct link *link)
{
	link_stop(link, 0);
	io_close(&link->log_fd);
	buffer_deinit(&link->out);
	buffer_deinit(&link->in);
}

/* OURS does not block; THEIRS does. */
static bool open_pipe(int *ours, int *theirs, bool we_write)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return false;
	*ours = ends[we_write];
	*theirs = ends[!we_write];
	fcntl(*ours, F_SETPIPE_SZ, PIPE_SIZE);
	return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

bool link_start(struct link *link, const char *const *argv, bool interactive, struct fc_error *err)
{
	g_auto(GStrv) envp = g_environ_unsetenv(g_get_environ(), "DEBUGINFOD_URLS");
	struct child_options options = {
		.argv = argv, .envp = (const char *const *)envp, .own_group = !interactive};
	AUTO_CLOSE int requests = -1;
	AUTO_CLOSE int replies = -1;

	link->out.size = link->in.size = link->out_sent = link->in_taken = link->backlog = 0;
	io_close(&link->log_fd);
	link->log_fd = memfd_create("framecheck-adapter-log", MFD_CLOEXEC);
	bool started = (link->log_fd >= 0 && fcntl(link->log_fd, F_SETFL, O_APPEND) == 0 &&
			open_pipe(&link->request_fd, &requests, true) &&
			open_pipe(&link->reply_fd, &replies, false)) ||
		       error_set(err, "cannot make pipes for %s: %s", argv[0], g_strerror(errno));

	child_pass_fd(&options, requests, PROTOCOL_REQUEST_FD);
	child_pass_fd(&options, replies, PROTOCOL_REPLY_FD);
	if (!interactive) {
		child_pass_fd(&options, link->log_fd, STDOUT_FILENO);
		child_pass_fd(&options, link->log_fd, STDERR_FILENO);
	}
	started = started && child_start(&link->child, &options, err);
	if (!started)
		link_stop(link, 0);
	return started;
}

void link_stop(struct link *link, int grace_ms)
{
	io_close(&link->request_fd);
	io_close(&link->reply_fd);
	child_wait(&link->child, grace_ms);
	child_kill(&link->child);
}

static void send_some(struct link *link)
{
	ssize_t count = write(link->request_fd, link->out.bytes + link->out_sent,
			      link->out.size - link->out_sent);

	/*
	 * After an error the replies that are on their way still count; the
	 * end shows in reading.
	 */
	if (count < 0 && errno != EAGAIN && errno != EINTR)
		link->out_sent = link->out.size;
	else if (count > 0)
		link->out_sent += (size_t)count;
	if (link->out_sent == link->out.size)
		link->out_sent = link->out.size = 0;
}

/* False at the end of the input. */
static bool receive_some(struct link *link)
{
	buffer_consume(&link->in, link->in_taken);
	link->in_taken = 0;
	buffer_reserve(&link->in, PIPE_SIZE);
	ssize_t count = read(link->reply_fd, link->in.bytes + link->in.size, PIPE_SIZE);

	if (count > 0)
		link->in.size += (size_t)count;
	return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

/* LINK_WANTS_MORE if no whole message is there. */
static enum link_event take_message(struct link *link, enum message_type wanted,
				    struct cursor *payload, struct fc_error *err)
{
	const char *name = wanted == MESSAGE_FRAMES	? "FRAMES"
			   : wanted == MESSAGE_HOLDINGS ? "HOLDINGS"
							: "DESCRIPTION";
	struct cursor c = cursor_over(link->in.bytes, link->in.size, false);

	cursor_bytes(&c, link->in_taken);
	const uint32_t type = cursor_u32(&c);

	if (cursor_ok(&c) && type != wanted) {
		error_format(err, "expected %s (type %d), got a message of type %u", name, wanted,
			     type);
		return LINK_GARBAGE;
	}
	const uint32_t size = cursor_u32(&c);

	if (size > MESSAGE_MAX_SIZE) {
		error_format(err, "%s claims a payload of %u bytes; the most is %d", name, size,
			     MESSAGE_MAX_SIZE);
		return LINK_GARBAGE;
	}
	*payload = cursor_take(&c, size);
	if (!cursor_ok(&c))
		return LINK_WANTS_MORE;
	link->in_taken = link->in.size - c.left;
	return LINK_MESSAGE;
}

/*
 * An adapter writes each reply by itself, and waking up for each costs a tenth of a run. So while
 * it has plenty to do, we let replies gather. Its end, or room for more requests, still wakes us.
 */
static void let_replies_gather(const struct link *link)
{
	struct pollfd fds[] = {{link->reply_fd, 0, 0},
			       {link->out.size ? link->request_fd : -1, POLLOUT, 0}};

	if (link->backlog >= LONG_BACKLOG)
		ppoll(fds, ARRAY_LEN(fds), &(struct timespec){.tv_nsec = GATHER_NANOSECONDS}, NULL);
}

enum link_event link_exchange(struct link *link, enum message_type type, bool has_more,
			      gint64 deadline, struct cursor *payload, struct fc_error *err)
{
	for (;;) {
		const enum link_event event = take_message(link, type, payload, err);

		if (event != LINK_WANTS_MORE || (has_more && !link->out.size))
			return event;
		let_replies_gather(link);
		struct pollfd fds[] = {{link->reply_fd, POLLIN, 0},
				       {link->out.size ? link->request_fd : -1, POLLOUT, 0}};
		const gint64 left_ms =
			deadline ? MAX((deadline - g_get_monotonic_time() + 999) / 1000, 0) : -1;

		/* Time is up only if nothing is waiting either: we may have been the slow one. */
		if (poll(fds, ARRAY_LEN(fds), (int)MIN(left_ms, INT32_MAX)) == 0)
			return LINK_TIMEOUT;
		if (fds[1].revents)
			send_some(link);
		if (fds[0].revents && !receive_some(link))
			return LINK_CLOSED;
	}
}

char *link_log_tail(const struct link *link)
{
	char text[LOG_TAIL_SIZE];
	const off_t size = lseek(link->log_fd, 0, SEEK_END);
	const ssize_t count =
		pread(link->log_fd, text, sizeof(text), MAX(size - (off_t)sizeof(text), 0));

	return g_strstrip(g_utf8_make_valid(text, MAX(count, 0)));
}

void link_clear_log(struct link *link)
{
	if (link->log_fd >= 0 && ftruncate(link->log_fd, 0) != 0)
		io_close(&link->log_fd);
}

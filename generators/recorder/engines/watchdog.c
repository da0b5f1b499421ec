#include "generators/recorder/engines/watchdog.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/base/io.h"

enum {
	MOST_WATCHED = 1000, /* each has a descriptor, of the usual 1,024 */
	DEATH_MS = 1000,
};

struct watched {
	pid_t pid;
	int fd; /* unlike the number, it never comes to mean another process; -1 before Linux 5.3 */
};

static struct watched watched[MOST_WATCHED];
static size_t count;

static bool send_signal(const struct watched *process, int number)
{
	return (process->fd < 0
			? kill(process->pid, number)
			: syscall(SYS_pidfd_send_signal, process->fd, number, NULL, 0)) == 0;
}

/* PID, and all that have ended. */
static void forget(pid_t pid)
{
	for (size_t i = count; i-- > 0;) {
		if (watched[i].pid == pid || !send_signal(&watched[i], 0)) {
			io_close(&watched[i].fd);
			watched[i] = watched[--count];
		}
	}
}

static bool add(pid_t pid)
{
	if (count == MOST_WATCHED)
		return false;
	watched[count++] = (struct watched){.pid = pid, .fd = (int)syscall(SYS_pidfd_open, pid, 0)};
	return true;
}

/* An order is a pid to watch, which is answered, or the negative of one to release. */
static _Noreturn void serve(int orders)
{
	/* What ends the recorder's process group must not end this too. */
	setsid();
	dup2(orders, STDIN_FILENO);
	close_range(STDOUT_FILENO, ~0U, 0);
	for (pid_t order; io_read_all(STDIN_FILENO, &order, sizeof(order));) {
		forget(order < 0 ? -order : order);
		if (order > 0)
			send(STDIN_FILENO, &(bool){add(order)}, sizeof(bool), MSG_NOSIGNAL);
	}
	for (size_t i = 0; i < count; i++)
		send_signal(&watched[i], SIGKILL);
	for (size_t i = 0; i < count; i++) {
		if (watched[i].fd >= 0 &&
		    poll(&(struct pollfd){.fd = watched[i].fd, .events = POLLIN}, 1, DEATH_MS) == 0)
			break;
	}
	_exit(0);
}

static bool start(struct watchdog *watchdog)
{
	static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
	sigset_t blocked, before;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return false;
	/* It must neither die of these, nor run our handlers. */
	sigemptyset(&blocked);
	for (size_t i = 0; i < sizeof(fatal) / sizeof(*fatal); i++)
		sigaddset(&blocked, fatal[i]);
	sigprocmask(SIG_BLOCK, &blocked, &before);
	const pid_t pid = fork();

	if (pid == 0) {
		close(ends[0]);
		serve(ends[1]);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(ends[1]);
	if (pid < 0)
		close(ends[0]);
	else
		*watchdog = (struct watchdog){.pid = pid, .orders = ends[0]};
	return pid > 0;
}

static bool give_order(const struct watchdog *watchdog, pid_t order)
{
	return send(watchdog->orders, &order, sizeof(order), MSG_NOSIGNAL) == sizeof(order);
}

bool watchdog_watch(struct watchdog *watchdog, pid_t pid)
{
	bool is_watched;

	return (watchdog->pid || start(watchdog)) && give_order(watchdog, pid) &&
	       io_read_all(watchdog->orders, &is_watched, sizeof(is_watched)) && is_watched;
}

void watchdog_release(struct watchdog *watchdog, pid_t pid)
{
	if (watchdog->pid && pid)
		give_order(watchdog, -pid);
}

void watchdog_finish(struct watchdog *watchdog)
{
	if (!watchdog->pid)
		return;
	close(watchdog->orders);
	while (waitpid(watchdog->pid, NULL, 0) < 0 && errno == EINTR)
		;
	watchdog->pid = 0;
}

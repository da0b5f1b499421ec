#include "harness/base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/base/interrupt.h"
#include "harness/base/io.h"

void child_pass_fd(struct child_options *options, int from, int to)
{
	g_assert(options->fd_count < CHILD_MAX_FDS);
	options->from[options->fd_count] = from;
	options->to[options->fd_count++] = to;
}

static void prepare_child(void *own_group)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	if (own_group)
		setpgid(0, 0);
}

static pid_t kill_target(const struct child *child)
{
	return child->own_group ? -child->pid : child->pid;
}

/* Makes only system calls, since the memory is the parent's. REPORT gets a failure's errno. */
static _Noreturn void become_child(const struct child_options *options, int report)
{
	int spares[CHILD_MAX_FDS], unused = STDERR_FILENO + 1;
	bool ready = true;

	prepare_child(GINT_TO_POINTER(options->own_group));
	close_range(unused, ~0U, CLOSE_RANGE_CLOEXEC);
	for (size_t i = 0; i < options->fd_count; i++)
		unused = MAX(unused, options->to[i] + 1);
	report = fcntl(report, F_DUPFD_CLOEXEC, unused);
	for (size_t i = 0; i < options->fd_count; i++)
		spares[i] = fcntl(options->from[i], F_DUPFD_CLOEXEC, unused);
	for (size_t i = 0; ready && i < options->fd_count; i++)
		ready = dup2(spares[i], options->to[i]) >= 0;
	if (ready)
		execvpe(options->argv[0], (char **)options->argv,
			options->envp ? (char **)options->envp : environ);
	io_write_all(report, &errno, sizeof(errno));
	_exit(127);
}

/*
 * posix_spawn() cannot ask for the signal at our death, and g_spawn forks to do so. To copy our
 * page tables for each adapter that crashed took a quarter of a conformance run.
 */
static pid_t spawn(const struct child_options *options, int report)
{
	const pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

	if (pid == 0)
		become_child(options, report); /* NOLINT(clang-analyzer-unix.Vfork) */
	return pid;
}

bool child_start(struct child *child, const struct child_options *options, struct fc_error *err)
{
	int report[2] = {-1, -1};
	const pid_t pid = pipe2(report, O_CLOEXEC) == 0 ? spawn(options, report[1]) : -1;
	int cause = errno;

	io_close(&report[1]);
	const bool started = pid > 0 && !io_read_all(report[0], &cause, sizeof(cause));

	io_close(&report[0]);
	*child = (struct child){.pid = MAX(pid, 0), .own_group = options->own_group};
	if (child->pid)
		interrupt_watch_child(kill_target(child));
	if (!started)
		child_kill(child);
	return started || error_set(err, "cannot run %s (%s)", options->argv[0], g_strerror(cause));
}

static void reap(struct child *child)
{
	/* The unreaped leader keeps the group's id from being reused. */
	interrupt_end_child(kill_target(child));
	interrupt_forget_child(kill_target(child));
	while (waitpid(child->pid, &child->status, 0) < 0 && errno == EINTR)
		;
	child->pid = 0;
}

bool child_wait(struct child *child, int timeout_ms)
{
	const gint64 deadline = g_get_monotonic_time() + (gint64)timeout_ms * 1000;
	const int flags = WEXITED | WNOWAIT | (timeout_ms < 0 ? 0 : WNOHANG);

	for (gulong pause = 50; child->pid; pause = MIN(2 * pause, 5000)) {
		siginfo_t info = {0};

		if (waitid(P_PID, (id_t)child->pid, &info, flags) == 0 ? info.si_pid
								       : errno != EINTR)
			reap(child);
		else if (timeout_ms >= 0 && g_get_monotonic_time() >= deadline)
			return false;
		else
			g_usleep(pause);
	}
	return true;
}

void child_kill(struct child *child)
{
	if (child->pid)
		reap(child);
}

char *child_describe_status(int status)
{
	if (!WIFSIGNALED(status))
		return g_strdup_printf("exited with status %d", WEXITSTATUS(status));
	const char *name = sigabbrev_np(WTERMSIG(status));

	return name ? g_strdup_printf("was killed by SIG%s", name)
		    : g_strdup_printf("was killed by signal %d", WTERMSIG(status));
}

char *child_output(const char *const *argv, struct fc_error *err)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *out = NULL;
	g_autofree char *complaint = NULL;
	int status;

	if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, prepare_child, NULL, &out,
			  &complaint, &status, &error)) {
		error_format(err, "%s", error->message);
		return NULL;
	}
	if (status != 0) {
		g_autofree char *ending = child_describe_status(status);

		error_format(err, "%s %s: %.*s", argv[0], ending, (int)strcspn(complaint, "\n"),
			     complaint);
		return NULL;
	}
	return g_steal_pointer(&out);
}

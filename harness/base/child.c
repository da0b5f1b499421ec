#include "harness/base/child.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/base/interrupt.h"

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

bool child_start(struct child *child, const struct child_options *options, struct fc_error *err)
{
	const GSpawnFlags flags =
		G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN;
	g_autoptr(GError) error = NULL;
	int from[CHILD_MAX_FDS], to[CHILD_MAX_FDS], standard[3] = {-1, -1, -1};
	size_t others = 0;

	for (size_t i = 0; i < options->fd_count; i++) {
		if (options->to[i] == STDOUT_FILENO || options->to[i] == STDERR_FILENO) {
			standard[options->to[i]] = options->from[i];
		} else {
			from[others] = options->from[i];
			to[others++] = options->to[i];
		}
	}
	*child = (struct child){.own_group = options->own_group};
	if (!g_spawn_async_with_pipes_and_fds(NULL, options->argv, options->envp, flags,
					      prepare_child, GINT_TO_POINTER(options->own_group),
					      -1, standard[1], standard[2], others ? from : NULL,
					      others ? to : NULL, others, &child->pid, NULL, NULL,
					      NULL, &error)) {
		const char *cause = strrchr(error->message, '(');

		child->pid = 0;
		return error_set(err, "cannot run %s %s", options->argv[0],
				 cause ? cause : error->message);
	}
	interrupt_watch_child(kill_target(child));
	return true;
}

static void reap(struct child *child)
{
	/* The unreaped leader keeps the group's id from being reused. */
	kill(kill_target(child), SIGKILL);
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

#include "harness/base/interrupt.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/base/macros.h"

/* Fixed tables of atomics, because a signal handler can neither lock nor allocate. */
enum {
	SLOTS = 4096
};
static atomic_intptr_t children[SLOTS], paths[SLOTS], folders[SLOTS];

/* How long the leader of a group has to clean up after itself. */
static int grace_ms = 500;

static void replace_slot(atomic_intptr_t *slots, intptr_t from, intptr_t to)
{
	for (size_t i = 0; i < SLOTS; i++) {
		intptr_t expected = from;

		if (slots[i] == from && atomic_compare_exchange_strong(&slots[i], &expected, to))
			return;
	}
}

void interrupt_end_child(pid_t target)
{
	if (target < 0 && grace_ms && kill(target, SIGTERM) == 0) {
		kill(target, SIGCONT);
		for (int left = grace_ms; left > 0; left--) {
			siginfo_t info = {0};

			/* NOLINTNEXTLINE(bugprone-signal-handler): on Linux, a bare system call */
			if (waitid(P_PID, (id_t)-target, &info, WEXITED | WNOWAIT | WNOHANG) != 0 ||
			    info.si_pid)
				break;
			poll(NULL, 0, 1);
		}
	}
	kill(target, SIGKILL);
}

/* nftw() allocates, which a signal handler may not. */
static void remove_tree(int parent, const char *name, int depth)
{
	const int fd = depth ? openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW) : -1;
	_Alignas(struct dirent64) char entries[1024];

	/* NOLINTNEXTLINE(bugprone-signal-handler): a bare system call */
	for (ssize_t size; fd >= 0 && (size = getdents64(fd, entries, sizeof(entries))) > 0;) {
		for (const char *at = entries; at < entries + size;) {
			const struct dirent64 *entry = (const void *)at;

			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
				remove_tree(fd, entry->d_name, depth - 1);
			at += entry->d_reclen;
		}
	}
	if (fd >= 0)
		close(fd);
	unlinkat(parent, name, fd >= 0 ? AT_REMOVEDIR : 0);
}

static void clean_up_and_die(int number)
{
	enum {
		MOST_DEPTH = 32
	};

	for (size_t i = 0; i < SLOTS; i++) {
		pid_t target = (pid_t)atomic_exchange(&children[i], 0);

		if (target) {
			interrupt_end_child(target);
			waitpid(target < 0 ? -target : target, NULL, 0);
		}
	}
	for (size_t i = 0; i < SLOTS; i++) {
		const char *folder = (const char *)atomic_load(&folders[i]);

		if (folder)
			remove_tree(AT_FDCWD, folder, MOST_DEPTH);
	}
	/* Backwards, so that a folder goes after the files made in it. */
	for (size_t i = SLOTS; i-- > 0;) {
		const char *path = (const char *)atomic_load(&paths[i]);

		if (path && unlink(path) != 0)
			rmdir(path);
	}
	signal(number, SIG_DFL);
	raise(number);
}

void interrupt_install(void)
{
	static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

	for (size_t i = 0; i < ARRAY_LEN(fatal); i++) {
		/* Under nohup a hang-up stays ignored. */
		if (signal(fatal[i], clean_up_and_die) == SIG_IGN && fatal[i] == SIGHUP)
			signal(SIGHUP, SIG_IGN);
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

void interrupt_install_in_adapter(void)
{
	grace_ms = 0; /* our own is running out */
	interrupt_install();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
}

void interrupt_watch_child(pid_t target)
{
	replace_slot(children, 0, target);
}

void interrupt_forget_child(pid_t target)
{
	replace_slot(children, target, 0);
}

void interrupt_watch_path(const char *path)
{
	replace_slot(paths, 0, (intptr_t)path);
}

void interrupt_forget_path(const char *path)
{
	replace_slot(paths, (intptr_t)path, 0);
}

void interrupt_watch_folder(const char *folder)
{
	replace_slot(folders, 0, (intptr_t)folder);
}

void interrupt_forget_folder(const char *folder)
{
	replace_slot(folders, (intptr_t)folder, 0);
}

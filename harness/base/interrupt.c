#include "harness/base/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/base/macros.h"

/* Fixed tables of atomics, because a signal handler can neither lock nor allocate. */
enum {
	SLOTS = 4096
};
static atomic_intptr_t children[SLOTS], paths[SLOTS];

static void replace_slot(atomic_intptr_t *slots, intptr_t from, intptr_t to)
{
	for (size_t i = 0; i < SLOTS; i++) {
		intptr_t expected = from;

		if (slots[i] == from && atomic_compare_exchange_strong(&slots[i], &expected, to))
			return;
	}
}

static void clean_up_and_die(int number)
{
	for (size_t i = 0; i < SLOTS; i++) {
		pid_t target = (pid_t)atomic_exchange(&children[i], 0);

		if (target && kill(target, SIGKILL) == 0)
			waitpid(target < 0 ? -target : target, NULL, 0);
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

/* The native engine: the host's own CPU and kernel, by ptrace. This is its loop, with the limits.
 */
#include <sys/time.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "generators/recorder/engines/native_start.h"
#include "generators/recorder/engines/native_tree.h"

enum {
	TICK_MICROSECONDS = 10000,
	/* How long the others may run after the first process has ended: a daemon never ends. */
	LINGER_SECONDS = 10,
};

static volatile sig_atomic_t has_ticked;

static void tick(UNUSED int signal)
{
	has_ticked = true;
}

static void keep_time(struct native_tree *tree)
{
	struct native_run *native = &tree->native;
	struct engine_run *run = native->run;
	const gint64 now = g_get_monotonic_time();
	GHashTableIter all;
	struct native_thread *thread;

	has_ticked = false;
	/* However short the time, the recording gets its first sample. */
	if (run->deadline && now >= run->deadline && !run->counts->out_of_time &&
	    (native->chooser || writer_sample_count(run->writer))) {
		run->counts->out_of_time = true;
		tree->give_up_at = now + ENGINE_GRACE_MICROSECONDS;
	}
	if (!tree->first && !run->deadline && !tree->give_up_at)
		tree->give_up_at = now + (gint64)LINGER_SECONDS * G_USEC_PER_SEC;
	native->is_over |= tree->give_up_at && now > tree->give_up_at;
	for (g_hash_table_iter_init(&all, tree->threads);
	     native->chooser && g_hash_table_iter_next(&all, NULL, (void **)&thread);) {
		if (thread->watch && watch_wake(thread->watch, now))
			native_thread_watch_again(native, thread->watch);
	}
}

/* The kernel would name the same thread each time, so all that wait are taken at once. */
static void take_events(struct native_tree *tree)
{
	struct native_event event;
	int flags = __WALL;

	while ((event.tid = waitpid(-1, &event.status, flags)) > 0) {
		g_array_append_val(tree->events, event);
		if (g_hash_table_size(tree->threads) == 1)
			break;
		flags |= WNOHANG;
	}
}

static bool next_event(struct native_tree *tree, struct native_event *event)
{
	if (!tree->events->len)
		take_events(tree);
	if (!tree->events->len)
		return false;
	*event = g_array_index(tree->events, struct native_event, 0);
	g_array_remove_index(tree->events, 0);
	return true;
}

static void follow(struct native_tree *tree)
{
	struct native_event event;

	while (g_hash_table_size(tree->threads) && !tree->native.is_over &&
	       !tree->native.has_failed) {
		if (next_event(tree, &event))
			native_tree_handle(tree, event);
		if (has_ticked)
			keep_time(tree);
	}
}

/* Only what we trace and have not reaped is killed, so no id can have passed to another. */
static void end_all(struct native_tree *tree)
{
	struct engine_run *run = tree->native.run;
	const bool is_limit = run->counts->out_of_time || run->counts->out_of_instructions ||
			      writer_limit(run->writer);
	g_autoptr(GList) threads = g_hash_table_get_values(tree->threads);
	GHashTableIter all;
	void *tid;
	struct native_event event;

	for (GList *item = threads; item; item = item->next) {
		struct native_thread *thread = item->data;

		run->tree->left_running += !is_limit && thread->guest.tid == thread->process->pid;
		g_hash_table_add(tree->strangers, GINT_TO_POINTER(thread->guest.tid));
		native_tree_remove(tree, thread, true);
	}
	for (; tree->events->len; g_array_remove_index(tree->events, 0)) {
		event = g_array_index(tree->events, struct native_event, 0);
		native_tree_note_stranger(tree, event);
	}
	while (g_hash_table_size(tree->strangers)) {
		/* A thread that has called exec vanishes without a word. */
		for (g_hash_table_iter_init(&all, tree->strangers);
		     g_hash_table_iter_next(&all, &tid, NULL);) {
			if (waitid(P_PID, GPOINTER_TO_UINT(tid), &(siginfo_t){0},
				   WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
				kill(GPOINTER_TO_INT(tid), SIGKILL);
			else
				g_hash_table_iter_remove(&all);
		}
		while (g_hash_table_size(tree->strangers) && next_event(tree, &event))
			native_tree_note_stranger(tree, event);
	}
}

static bool check_samples(const struct native_tree *tree)
{
	struct engine_run *run = tree->native.run;
	g_autofree char *ending = engine_run_ending(run);

	if (writer_sample_count(run->writer))
		return true;
	if (!tree->native.chooser)
		return error_set(tree->native.err,
				 "%s %s before it started; run it alone to see why",
				 run->launch->program, ending);
	return error_set(
		tree->native.err,
		chooser_has_found(tree->native.chooser)
			? "%s %s, and ran none of the chosen code; give it input that reaches "
			  "that"
			: "%s %s, and loaded no code that --module and --function choose; "
			  "check the names, and that it is not stripped",
		run->launch->program, ending);
}

static bool follow_tree(struct native_tree *tree)
{
	struct engine_run *run = tree->native.run;
	const struct itimerval period = {.it_interval.tv_usec = TICK_MICROSECONDS,
					 .it_value.tv_usec = TICK_MICROSECONDS};
	struct native_start started;
	struct sigaction before;
	sigset_t alarm, mask;

	if (!native_start(run->launch, tree->native.chooser, &started, tree->native.err))
		return false;
	tree->native.is_filtered = started.is_filtered;
	/* Without SA_RESTART, so that it breaks each wait. */
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick}, &before);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigprocmask(SIG_UNBLOCK, &alarm, &mask);
	setitimer(ITIMER_REAL, &period, NULL);
	native_tree_begin(tree, started.pid);
	follow(tree);
	end_all(tree);
	setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	sigaction(SIGALRM, &before, NULL);
	run->counts->in_exec = tree->first_is_unrecorded;
	return !tree->native.has_failed && check_samples(tree);
}

static bool examine(const struct arch *arch, char **tool, struct fc_error *why)
{
	struct utsname host;

	uname(&host);
	*tool = g_strdup_printf("%s %s", host.sysname, host.release);
	return native_examine(arch, why);
}

static enum engine_outcome run_guest(struct engine_run *run, struct fc_error *err)
{
	const struct record_options *options = run->launch->options;
	const struct arch *arch = run->launch->machine->arch;

	if (!examine(arch, &run->tool, err))
		return ENGINE_UNAVAILABLE;
	AUTO(chooser)
	chooser = record_scope_is_empty(&options->scope) ? NULL : chooser_create(options, arch);
	struct native_tree tree = {.native = {.run = run, .chooser = chooser, .err = err},
				   .threads = g_hash_table_new(NULL, NULL),
				   .strangers = g_hash_table_new(NULL, NULL),
				   .events =
					   g_array_new(FALSE, FALSE, sizeof(struct native_event))};

	omissions_init(&tree.native.omissions);
	const bool done = follow_tree(&tree);

	run->left_out = omissions_describe(&tree.native.omissions, options);
	omissions_deinit(&tree.native.omissions);
	g_hash_table_unref(tree.threads);
	g_hash_table_unref(tree.strangers);
	g_array_unref(tree.events);
	return done ? ENGINE_DONE : ENGINE_FAILED;
}

const struct engine native_engine = {
	.name = "native", .tool_property = "kernel", .examine = examine, .run = run_guest};

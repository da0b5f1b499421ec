#include "generators/recorder/engines/native_tree.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "generators/recorder/engines/native_start.h"

#define VDSO_MAPPING "[vdso]"

static void feed_writer(void *context, const uint8_t *record, size_t size)
{
	struct native_process *process = context;
	struct native_run *native = process->native;
	struct writer *writer = native->run->writer;

	writer_select(writer, process->number);
	native->has_failed = native->has_failed || !writer_feed(writer, record, size, native->err);
	native->is_over |= writer_limit(writer) != NULL;
}

static struct cursor ask_finder(void *context, const struct inquiry *inquiry, const void *data,
				size_t size)
{
	struct native_process *process = context;
	struct native_run *native = process->native;

	process->answer.size = 0;
	writer_select(native->run->writer, process->number);
	native->has_failed = native->has_failed || !finder_answer(native->run->finder, inquiry,
								  cursor_over(data, size, false),
								  &process->answer, native->err);
	return cursor_over(process->answer.bytes, process->answer.size, false);
}

static struct native_process *process_create(struct native_tree *tree, pid_t pid)
{
	struct native_process *process = g_new0(struct native_process, 1);

	process->native = &tree->native;
	process->pid = pid;
	return process;
}

static void record_process(struct native_process *process, const struct watch *watch,
			   uint32_t number)
{
	struct engine_run *run = process->native->run;
	const struct host_view host = {
		.pid = process->pid, .ask = ask_finder, .ask_context = process};

	process->number = number;
	process->encoder = encoder_create(feed_writer, process);
	process->tracer = tracer_create(run->launch->machine, host, &run->launch->options->settings,
					process->encoder, run->counts);
	if (watch->vdso_file)
		codemap_add_image(&process->tracer->context.codemap, watch->vdso,
				  watch->vdso_end - watch->vdso, VDSO_MAPPING, watch->vdso_file);
}

/* A recording of one process does not say that it ends, and so keeps the format's first version. */
static void process_destroy(struct native_process *process, bool is_last)
{
	struct writer *writer = process->native->run->writer;

	if (process->tracer) {
		tracer_destroy(process->tracer);
		encoder_destroy(process->encoder);
		writer_select(writer, process->number);
		if (!is_last)
			writer_end_process(writer);
	}
	buffer_deinit(&process->answer);
	g_free(process);
}

static void await_return(struct visitor *visitor, uint64_t pc, bool is_awaited)
{
	watch_await(((struct native_thread *)visitor->guest)->watch, pc, is_awaited);
}

/* WATCH may be NULL. FORKER is the thread whose stack it has a copy of, or NULL. */
static struct native_thread *thread_create(struct native_tree *tree, pid_t tid,
					   struct native_process *process, struct watch *watch,
					   const struct native_thread *forker)
{
	const struct machine *machine = tree->native.run->launch->machine;
	struct native_thread *thread = g_new0(struct native_thread, 1);

	native_guest_init(&thread->guest, machine, tid, watch ? watch->memory : -1);
	thread->process = process;
	thread->watch = watch;
	thread->call.number = -1;
	thread->visitor = (struct visitor){.guest = &thread->guest.guest,
					   .machine = machine,
					   .write_regs = native_guest_write_regs,
					   .await = await_return};
	visitor_init(&thread->visitor, watch && forker ? &forker->visitor : NULL);
	process->thread_count++;
	if (watch)
		g_ptr_array_add(watch->threads, thread);
	g_hash_table_insert(tree->threads, GINT_TO_POINTER(tid), thread);
	return thread;
}

void native_tree_remove(struct native_tree *tree, struct native_thread *thread, bool is_last)
{
	struct native_process *process = thread->process;
	struct watch *watch = thread->watch;

	g_hash_table_remove(tree->threads, GINT_TO_POINTER(thread->guest.tid));
	native_step_finish(thread, 1);
	visitor_deinit(&thread->visitor);
	traced_thread_destroy(thread->visitor.thread);
	native_guest_deinit(&thread->guest);
	if (watch && g_ptr_array_remove_fast(watch->threads, thread) && !watch->threads->len)
		watch_destroy(watch);
	if (!--process->thread_count)
		process_destroy(process, is_last);
	g_free(thread);
}

/* At its first instruction. Each process numbers its threads from 1. */
static void trace_thread(struct native_thread *thread)
{
	struct native_process *process = thread->process;

	if (!process->tracer)
		return;
	process->tracer->counts->threads = process->latest_tid++;
	thread->visitor.thread = traced_thread_create(process->tracer, &thread->guest.guest);
	thread->visitor.is_visiting = true;
}

static struct watch *open_watch(struct native_tree *tree, pid_t pid, bool is_recorded,
				const struct watch *parent)
{
	struct native_run *native = &tree->native;
	struct watch *watch = watch_create(native->run->launch->machine, pid,
					   is_recorded ? native->chooser : NULL, parent);

	/* One that has been killed since has no memory. */
	if (!watch && errno != ESRCH && errno != ENOENT && !native->has_failed) {
		error_format(
			native->err,
			"cannot open the memory of process %d (%s); the program must be readable, "
			"and must not give up being dumpable",
			pid, g_strerror(errno));
		native->has_failed = true;
	}
	return watch;
}

/* At its PTRACE_EVENT_EXEC, which is inside the system call. */
static void add_program(struct native_tree *tree, pid_t pid, bool is_recorded, bool is_first)
{
	struct engine_run *run = tree->native.run;
	struct native_process *process = process_create(tree, pid);
	struct watch *watch = is_recorded ? open_watch(tree, pid, true, NULL) : NULL;
	struct native_thread *thread = thread_create(tree, pid, process, watch, NULL);

	if (watch) {
		record_process(process, watch,
			       is_first ? 0 : writer_add_process(run->writer, false));
		process->ignores_traps =
			native_guest_signals(&thread->guest, "SigIgn") & signal_bit(SIGTRAP);
	}
	thread->is_new = thread->in_syscall = true;
	native_thread_resume(thread, watch ? PTRACE_SYSCALL : PTRACE_CONT, 0);
}

/* Whichever thread has called exec, it now has the process's own id, and the others are gone. */
static void follow_exec(struct native_tree *tree, struct native_process *old)
{
	struct engine_run *run = tree->native.run;
	const pid_t pid = old->pid;
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
	g_autofree char *program = g_file_read_link(link, NULL);
	g_autoptr(GList) threads = g_hash_table_get_values(tree->threads);
	const bool was_recorded = old->tracer;
	const bool is_recorded = was_recorded && run->launch->options->follow &&
				 native_arch_of(link) == run->launch->machine->arch;

	for (GList *item = threads; item; item = item->next) {
		struct native_thread *thread = item->data;

		if (thread->process->pid == pid)
			native_tree_remove(tree, thread, !run->launch->options->follow);
	}
	run->tree->followed_execs += is_recorded;
	if (was_recorded && !is_recorded) {
		tree->first_is_unrecorded |= pid == tree->first;
		run->tree->missed_execs += pid != tree->first;
		if (!*run->tree->missed_program && program)
			g_strlcpy(run->tree->missed_program, program,
				  sizeof(run->tree->missed_program));
	}
	add_program(tree, pid, is_recorded, false);
}

/* False if it has been killed before its first instruction. */
static bool await_birth(struct native_tree *tree, pid_t tid)
{
	int status = 0;

	if (g_hash_table_remove(tree->strangers, GINT_TO_POINTER(tid)))
		return true;
	for (guint i = 0; i < tree->events->len; i++) {
		if (g_array_index(tree->events, struct native_event, i).tid != tid)
			continue;
		status = g_array_index(tree->events, struct native_event, i).status;
		g_array_remove_index(tree->events, i);
		return WIFSTOPPED(status);
	}
	while (waitpid(tid, &status, __WALL) < 0 && errno == EINTR)
		;
	return WIFSTOPPED(status);
}

/* The flags of the call that THREAD is in. It may have entered that unseen. */
static uint64_t clone_flags(const struct native_thread *thread, int event)
{
	const struct syscall_numbers *numbers = &thread->guest.machine->syscalls;
	g_autofree char *path = g_strdup_printf("/proc/%d/syscall", thread->guest.tid);
	g_autofree char *text = NULL;
	uint64_t arguments[2], flags = event == PTRACE_EVENT_VFORK ? CLONE_VM : 0;
	char *rest;

	if (!g_file_get_contents(path, &text, NULL, NULL))
		return flags;
	const int64_t number = g_ascii_strtoll(text, &rest, 10);

	for (int i = 0; i < 2; i++)
		arguments[i] = g_ascii_strtoull(rest, &rest, 16);
	if (number == numbers->clone)
		return arguments[numbers->clone_flags_second];
	/* Every host has the same number for this one. */
	if (number == SYS_clone3 &&
	    pread(thread->watch->memory, &flags, sizeof(flags), (off_t)arguments[0]) < 0)
		return 0;
	return flags;
}

static bool is_thread_of(pid_t pid, pid_t tid)
{
	return tgkill(pid, tid, 0) == 0 || errno == EPERM;
}

static struct native_thread *add_child(struct native_tree *tree, struct native_thread *parent,
				       pid_t pid, int event)
{
	struct engine_run *run = tree->native.run;
	const bool is_recorded = parent->process->tracer && run->launch->options->follow;
	struct native_process *process = process_create(tree, pid);
	struct watch *watch = !parent->watch || clone_flags(parent, event) & CLONE_VM
				      ? parent->watch
				      : open_watch(tree, pid, is_recorded, parent->watch);
	struct native_thread *child = thread_create(tree, pid, process, watch, parent);

	process->ignores_traps = parent->process->ignores_traps;
	run->counts->forks += parent->process->tracer && !is_recorded;
	if (!is_recorded || !watch || !native_guest_refresh(&child->guest))
		return child;
	const bool has_own_stack =
		!native_guest_refresh(&parent->guest) ||
		native_guest_reg(&parent->guest, REG_SP) != native_guest_reg(&child->guest, REG_SP);

	run->tree->followed_forks++;
	record_process(process, watch, writer_add_process(run->writer, false));
	/* The tracer takes the first thread's stack to be the kernel's. */
	process->latest_tid = has_own_stack;
	trace_thread(child);
	visit_inherit(child->visitor.thread, parent->visitor.thread, !has_own_stack);
	child->visitor.is_visiting = has_own_stack || parent->visitor.is_visiting;
	return child;
}

static void follow_birth(struct native_tree *tree, struct native_thread *parent, int event)
{
	unsigned long message = 0;
	struct native_thread *child = NULL;

	ptrace(PTRACE_GETEVENTMSG, parent->guest.tid, 0, &message);
	const pid_t tid = (pid_t)message;

	parent->in_syscall = true;
	if (tid && await_birth(tree, tid)) {
		const bool is_thread = is_thread_of(parent->process->pid, tid);

		child = is_thread ? thread_create(tree, tid, parent->process, parent->watch, NULL)
				  : add_child(tree, parent, tid, event);
		if (is_thread && parent->watch && native_guest_refresh(&child->guest))
			trace_thread(child);
	}
	native_thread_resume(parent, parent->watch ? PTRACE_SYSCALL : PTRACE_CONT, 0);
	if (child && !child->watch)
		native_thread_resume(child, PTRACE_CONT, 0);
	else if (child && native_guest_refresh(&child->guest))
		native_thread_arrive(child);
}

/* A child that is told to end, by SIGTERM or SIGPIPE for example, has not crashed. */
static void note_crash(struct native_tree *tree, int status)
{
	const uint64_t crashes = signal_bit(SIGILL) | signal_bit(SIGTRAP) | signal_bit(SIGABRT) |
				 signal_bit(SIGBUS) | signal_bit(SIGFPE) | signal_bit(SIGSEGV);

	if (!WIFSIGNALED(status) || !(crashes & ~tree->crashes & signal_bit(WTERMSIG(status))))
		return;
	g_autofree char *ending = child_describe_status(status);

	tree->crashes |= signal_bit(WTERMSIG(status));
	writer_property(tree->native.run->writer, "child_ending", ending);
}

static void follow_end(struct native_tree *tree, struct native_thread *thread, int status)
{
	if (thread->guest.tid == tree->first) {
		tree->native.run->process.status = status;
		tree->first = 0;
	} else if (thread->guest.tid == thread->process->pid && thread->process->tracer) {
		note_crash(tree, status);
	}
	native_tree_remove(tree, thread, !thread->process->number);
}

void native_tree_note_stranger(struct native_tree *tree, struct native_event event)
{
	if (WIFSTOPPED(event.status))
		g_hash_table_add(tree->strangers, GINT_TO_POINTER(event.tid));
	else
		g_hash_table_remove(tree->strangers, GINT_TO_POINTER(event.tid));
}

void native_tree_handle(struct native_tree *tree, struct native_event event)
{
	struct native_thread *thread =
		g_hash_table_lookup(tree->threads, GINT_TO_POINTER(event.tid));
	const int kind = event.status >> 16, signal = WSTOPSIG(event.status);

	if (!thread) {
		native_tree_note_stranger(tree, event);
	} else if (!WIFSTOPPED(event.status)) {
		follow_end(tree, thread, event.status);
	} else if (kind == PTRACE_EVENT_EXEC) {
		follow_exec(tree, thread->process);
	} else if (kind == PTRACE_EVENT_CLONE || kind == PTRACE_EVENT_FORK ||
		   kind == PTRACE_EVENT_VFORK) {
		follow_birth(tree, thread, kind);
	} else if (kind == PTRACE_EVENT_STOP && signal != SIGTRAP) {
		/* It stays stopped until SIGCONT, as it would without us. */
		ptrace(PTRACE_LISTEN, event.tid, 0, 0);
	} else if (!thread->watch) {
		native_thread_resume(thread, PTRACE_CONT, kind ? 0 : signal);
	} else {
		if (thread->is_new && thread->is_settling && native_guest_refresh(&thread->guest)) {
			thread->is_new = false;
			trace_thread(thread);
			/* Nothing else is below it, though no guard page says so. */
			thread->visitor.thread->shadow.strand.stack.shares_mapping = false;
		}
		native_thread_stopped(thread, event.status);
	}
}

void native_tree_begin(struct native_tree *tree, pid_t pid)
{
	tree->first = pid;
	add_program(tree, pid, true, true);
}

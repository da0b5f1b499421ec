/* The parent's side of the plugin engine: it starts QEMU and drains the channels into the writer.
 */
#include <errno.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "generators/recorder/engines/channel.h"
#include "generators/recorder/engines/qemu_launch.h"
#include "generators/recorder/engines/watchdog.h"
#include "harness/base/home.h"
#include "harness/base/io.h"

enum {
	/* Each costs a descriptor here, of the usual 1,024. */
	MOST_MEMBERS = 512,
	/* How long the others may run after the first process has ended: a daemon never ends. */
	LINGER_SECONDS = 10,
};

/* A process that is followed. */
struct member {
	int fd;
	struct channel *channel;
	pid_t pid;		      /* of a child, once it has said so */
	uint32_t process;	      /* the writer's number for it */
	char *program, *next_program; /* the second is what it has asked to exec */
};

struct tree {
	struct engine_run *run;
	const struct qemu_launch *qemu;
	char *plugin;
	GPtrArray *members; /* the first is our own child */
	gint64 give_up_at;  /* on those that are left; 0 until that is known */
	bool stopping;
	struct buffer answer;
	struct watchdog watchdog;
	GArray *unfollowed;	/* the pids that went on to run a program without us */
	unsigned child_crashes; /* see struct channel */
};

static void member_destroy(void *data)
{
	struct member *member = data;

	if (member->channel)
		member->channel->abandoned = true;
	channel_unmap(member->channel);
	io_close(&member->fd);
	g_free(member->program);
	g_free(member->next_program);
	g_free(member);
}

/* NULL with errno set. */
static struct member *add_member(struct tree *tree, const char *program)
{
	const struct launch *launch = tree->run->launch;
	struct member *member = g_new0(struct member, 1);

	member->fd = memfd_create("framecheck-channel", MFD_CLOEXEC);
	if (member->fd >= 0 && ftruncate(member->fd, sizeof(struct channel)) == 0)
		member->channel = channel_map(member->fd);
	if (!member->channel) {
		member_destroy(member);
		return NULL;
	}
	member->program = g_canonicalize_filename(program, NULL);
	g_strlcpy(member->channel->arch, launch->machine->arch->name,
		  sizeof(member->channel->arch));
	member->channel->settings = launch->options->settings;
	member->channel->recorder = getpid();
	member->channel->follows_tree = launch->options->follow;
	g_ptr_array_add(tree->members, member);
	return member;
}

static char *plugin_option(const struct tree *tree, const char *arguments)
{
	GString *option = g_string_new(tree->plugin);

	g_string_replace(option, ",", ",,", 0);
	g_string_prepend(option, "file=");
	return g_string_free(g_string_append(option, arguments), FALSE);
}

static void put_channel_path(struct buffer *answer, const struct member *member)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), member->fd);

	buffer_put_string(answer, path);
}

static void answer_fork(struct tree *tree, const struct member *parent)
{
	struct member *child =
		tree->members->len < MOST_MEMBERS ? add_member(tree, parent->program) : NULL;

	if (!child)
		return;
	child->process = writer_add_process(tree->run->writer, true);
	put_channel_path(&tree->answer, child);
}

static void take_strings(struct cursor *data, GPtrArray *strings)
{
	for (uint64_t left = cursor_uleb(data); left && cursor_ok(data); left--)
		g_ptr_array_add(strings, (char *)cursor_string(data));
}

static void put_strings(struct buffer *answer, const GPtrArray *ended_by_null)
{
	buffer_put_uleb(answer, ended_by_null->len - 1);
	for (guint i = 0; i + 1 < ended_by_null->len; i++)
		buffer_put_string(answer, ended_by_null->pdata[i]);
}

/* A recording has one target, so a program for another gets no answer and runs as it would. */
static void answer_exec(struct tree *tree, struct member *member, struct cursor data)
{
	const struct launch *first = tree->run->launch;
	const char *program = cursor_string(&data);
	g_autoptr(GPtrArray) words = g_ptr_array_new();
	g_autoptr(GPtrArray) environment = g_ptr_array_new();
	g_autoptr(GPtrArray) argv = g_ptr_array_new();
	g_autoptr(GPtrArray) envp = g_ptr_array_new();
	g_autofree char *qemu = g_canonicalize_filename(tree->qemu->qemu, NULL);
	g_autofree char *option = plugin_option(tree, ",fd=");
	struct launch launch;
	struct qemu_launch next = {.vdso_fd = -1};
	struct fc_error ignored;

	take_strings(&data, words);
	take_strings(&data, environment);
	if (!words->len)
		return;
	g_ptr_array_add(words, NULL);
	const struct record_options options = {.argv = (const char *const *)words->pdata,
					       .own_name = words->pdata[0],
					       .sysroot = first->options->sysroot,
					       .qemu = qemu,
					       .cpu = first->options->cpu,
					       .environment = environment};

	words->pdata[0] = *program ? (char *)program : member->program;
	if (launch_init(&launch, &options, &ignored) && launch.machine == first->machine &&
	    qemu_launch_init(&next, &launch, &ignored)) {
		/* This launch's own file for the vDSO is about to be closed. */
		memcpy(next.vdso_path, tree->qemu->vdso_path, sizeof(next.vdso_path));
		qemu_launch_command(&next, (const char *[]){"-plugin", option, NULL}, argv, envp);
		put_channel_path(&tree->answer, member);
		buffer_put_string(&tree->answer, tree->plugin);
		put_strings(&tree->answer, argv);
		put_strings(&tree->answer, envp);
		g_free(member->next_program);
		member->next_program = g_strdup(launch.program);
	}
	qemu_launch_deinit(&next);
	launch_deinit(&launch);
}

/* The guest can write to its channel, and a pid namespace has other numbers: none is trusted. */
static bool holds_channel(const struct member *member)
{
	g_autofree char *maps = hostmaps_text(member->pid, NULL);
	struct stat status;

	if (!maps || fstat(member->fd, &status) != 0)
		return false;
	g_autofree char *pattern =
		g_strdup_printf(" %ju +/memfd:framecheck-channel", (uintmax_t)status.st_ino);

	return g_regex_match_simple(pattern, maps, G_REGEX_RAW, 0);
}

static bool answer(struct tree *tree, struct member *member, struct fc_error *err)
{
	struct engine_run *run = tree->run;
	struct channel *channel = member->channel;
	const struct inquiry inquiry = channel->inquiry;
	const struct cursor data =
		cursor_over(channel->talk, MIN(channel->talk_size, CHANNEL_TALK_SIZE), false);

	tree->answer.size = 0;
	if (inquiry.kind == INQUIRY_FORK && inquiry.pid) {
		member->pid = inquiry.pid;
		if (holds_channel(member))
			watchdog_watch(&tree->watchdog, member->pid);
	} else if (inquiry.kind == INQUIRY_FORK) {
		answer_fork(tree, member);
	} else if (inquiry.kind == INQUIRY_EXEC) {
		answer_exec(tree, member, data);
	} else if (inquiry.kind == INQUIRY_EXEC_DONE) {
		g_free(member->program);
		member->program = g_strdup(member->next_program);
		writer_end_process(run->writer);
		member->process = writer_add_process(run->writer, false);
		run->tree->followed_execs++;
	} else if (!finder_answer(run->finder, &inquiry, data, &tree->answer, err)) {
		return false;
	}
	channel->talk_size = tree->answer.size <= CHANNEL_TALK_SIZE ? tree->answer.size : 0;
	if (channel->talk_size)
		memcpy(channel->talk, tree->answer.bytes, channel->talk_size);
	channel->is_asking = false;
	return true;
}

/* Takes all that it has written so far, and then answers it. *BYTES grows by that much. */
static bool serve(struct tree *tree, struct member *member, size_t *bytes, struct fc_error *err)
{
	struct channel *channel = member->channel;
	const bool is_asking = channel->is_asking;

	writer_select(tree->run->writer, member->process);
	for (const uint64_t written = channel->written; channel->consumed < written;) {
		const uint8_t *piece;
		const size_t size = channel_peek(channel, &piece);

		if (!writer_feed(tree->run->writer, piece, size, err))
			return false;
		channel->consumed += size;
		*bytes += size;
	}
	return !is_asking || answer(tree, member, err);
}

/* The lock lasts as long as the mapping: until the process ends, or execs a program on its own. */
static bool has_ended(const struct member *member)
{
	return member->channel->claimed && flock(member->fd, LOCK_EX | LOCK_NB) == 0;
}

static void add_counts(struct tree *tree, const struct channel *channel, bool is_first)
{
	struct engine_run *run = tree->run;
	const struct tracer_counts *counts = &channel->counts;

	tree->child_crashes |= channel->child_crashes;
	run->counts->instructions += counts->instructions;
	run->counts->forks += counts->forks;
	run->counts->out_of_instructions |= counts->out_of_instructions;
	if (counts->in_exec && !*run->tree->missed_program)
		g_snprintf(run->tree->missed_program, sizeof(run->tree->missed_program), "%.*s",
			   (int)sizeof(channel->exec_path) - 1, channel->exec_path);
	if (is_first) {
		run->counts->threads = counts->threads;
		run->counts->in_exec = counts->in_exec;
		return;
	}
	run->tree->missed_execs += counts->in_exec;
	run->tree->followed_forks += channel->state == PLUGIN_RUNNING;
}

static void enforce_limits(struct tree *tree)
{
	struct engine_run *run = tree->run;
	const uint64_t most = run->launch->options->settings.max_instructions;
	const gint64 now = g_get_monotonic_time();
	uint64_t instructions = run->counts->instructions;

	for (guint i = 0; i < tree->members->len; i++)
		instructions +=
			((struct member *)tree->members->pdata[i])->channel->counts.instructions;
	/* One process alone keeps the limit itself, to the instruction. */
	const bool exhausted = most && instructions >= most &&
			       (tree->members->len > 1 || run->counts->instructions);
	/* However short the time, the recording gets its first sample. */
	const bool late = run->deadline && now >= run->deadline && writer_sample_count(run->writer);

	if (!tree->stopping && (exhausted || late || writer_limit(run->writer))) {
		tree->stopping = true;
		tree->give_up_at = now + ENGINE_GRACE_MICROSECONDS;
		run->counts->out_of_instructions |= exhausted;
		run->counts->out_of_time = !exhausted;
	}
	for (guint i = 0; tree->stopping && i < tree->members->len; i++)
		((struct member *)tree->members->pdata[i])->channel->counts.out_of_time = true;
	if (tree->stopping && now > tree->give_up_at)
		child_kill(&run->process);
	if (!run->process.pid && !run->deadline && !tree->give_up_at)
		tree->give_up_at = now + (gint64)LINGER_SECONDS * G_USEC_PER_SEC;
}

static unsigned count_living_children(const struct tree *tree)
{
	unsigned count = 0;

	for (guint i = 1; i < tree->members->len; i++)
		count += ((const struct member *)tree->members->pdata[i])->channel->claimed;
	return count;
}

static bool drain(struct tree *tree, struct fc_error *err)
{
	struct engine_run *run = tree->run;

	for (;;) {
		const bool first_has_ended = child_wait(&run->process, 0);
		size_t bytes = 0;

		for (guint i = 0; i < tree->members->len; i++) {
			struct member *member = tree->members->pdata[i];
			const bool ended = i && has_ended(member);

			if (!serve(tree, member, &bytes, err))
				return false;
			if (!ended)
				continue;
			writer_select(run->writer, member->process);
			writer_end_process(run->writer);
			add_counts(tree, member->channel, false);
			if (member->channel->counts.in_exec)
				g_array_append_val(tree->unfollowed, member->pid);
			else
				watchdog_release(&tree->watchdog, member->pid);
			g_ptr_array_remove_index(tree->members, i--);
		}
		if (first_has_ended &&
		    (!count_living_children(tree) ||
		     (tree->give_up_at && g_get_monotonic_time() > tree->give_up_at)))
			return true;
		enforce_limits(tree);
		/* Small reads would fight the plugin for the same cache lines. */
		if (bytes < CHANNEL_RING_SIZE / 16)
			g_usleep(CHANNEL_POLL_MICROSECONDS);
	}
}

static void note_child_crashes(const struct tree *tree)
{
	for (int number = 1; number <= SIGSEGV; number++) {
		g_autofree char *ending = tree->child_crashes >> number & 1
						  ? child_describe_status(W_EXITCODE(0, number))
						  : NULL;

		writer_property(tree->run->writer, "child_ending", ending);
	}
}

static enum engine_outcome follow_tree(struct tree *tree, struct fc_error *err)
{
	struct engine_run *run = tree->run;
	const struct launch *launch = run->launch;
	const struct member *first = add_member(tree, launch->program);

	if (!first) {
		error_format(err, "cannot share memory with the plugin: %s", g_strerror(errno));
		return ENGINE_UNAVAILABLE;
	}
	if (access(tree->plugin, R_OK) != 0) {
		error_format(err, "the plugin %s is missing", tree->plugin);
		return ENGINE_UNAVAILABLE;
	}
	g_autofree char *option = plugin_option(tree, "");
	const struct channel *channel = first->channel;
	struct child_options child_options = {0};

	child_pass_fd(&child_options, first->fd, CHANNEL_FD);
	if (!qemu_launch_start(tree->qemu, (const char *[]){"-plugin", option, NULL},
			       &child_options, &run->process, err) ||
	    !drain(tree, err)) {
		for (guint i = 0; i < tree->members->len; i++)
			((struct member *)tree->members->pdata[i])->channel->counts.out_of_time =
				true;
		return ENGINE_FAILED;
	}
	if (!writer_sample_count(run->writer) &&
	    (channel->state == PLUGIN_NOT_LOADED || channel->state == PLUGIN_REFUSED)) {
		error_format(err, "%s cannot run the plugin: %s", tree->qemu->qemu,
			     channel->state == PLUGIN_REFUSED ? channel->refusal
							      : "it did not load it");
		return ENGINE_UNAVAILABLE;
	}
	run->tree->left_running = tree->stopping ? 0 : count_living_children(tree);
	for (guint i = 0; i < tree->members->len; i++)
		add_counts(tree, ((struct member *)tree->members->pdata[i])->channel, i == 0);
	/* Unless a limit ends all, a program that runs without us may finish its work. */
	for (guint i = 0; !tree->stopping && i < tree->unfollowed->len; i++)
		watchdog_release(&tree->watchdog, g_array_index(tree->unfollowed, pid_t, i));
	note_child_crashes(tree);
	return ENGINE_DONE;
}

static enum engine_outcome follow(struct engine_run *run, const struct qemu_launch *qemu,
				  struct fc_error *err)
{
	struct tree tree = {.run = run,
			    .qemu = qemu,
			    .plugin = home_path("framecheck-plugin.so"),
			    .unfollowed = g_array_new(FALSE, FALSE, sizeof(pid_t)),
			    .members = g_ptr_array_new_with_free_func(member_destroy)};
	const enum engine_outcome outcome = follow_tree(&tree, err);

	watchdog_finish(&tree.watchdog);
	g_array_unref(tree.unfollowed);
	g_ptr_array_unref(tree.members);
	g_free(tree.plugin);
	buffer_deinit(&tree.answer);
	return outcome;
}

static enum engine_outcome run_guest(struct engine_run *run, struct fc_error *err)
{
	return qemu_run(run, follow, err);
}

static bool examine(const struct arch *arch, char **qemu, struct fc_error *why)
{
	return qemu_examine(arch, qemu, why) && qemu_runs_plugin(*qemu, arch, why);
}

const struct engine plugin_engine = {
	.name = "plugin", .tool_property = "qemu", .examine = examine, .run = run_guest};

#include "generators/recorder/engines/plugin/tree.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "generators/recorder/truth/memory.h"
#include "harness/base/io.h"

/* Linux's own limits on an exec. */
enum {
	MOST_STRING_BYTES = 1 << 17,
	MOST_STRINGS = 1 << 20,
	MOST_INTERPRETERS = 4,
	SCRIPT_LINE_SIZE = 256,
};

static struct channel *childs_channel; /* guarded by the tracer's lock */

/* The lock belongs to this opening of the file, which a mapping of it keeps alive. */
static int open_channel(const char *path, int flags)
{
	int fd = open(path, O_RDWR | flags);

	if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0)
		io_close(&fd);
	return fd;
}

/* A child that the recorder has not heard of would run on for ever. */
static void die_if_abandoned(const struct channel *channel)
{
	if (channel->abandoned)
		raise(SIGKILL);
}

/* The answer to INQUIRY_FORK is the path of a new channel, or nothing. */
void tree_before_fork(struct channel *channel, struct tracer *tracer)
{
	g_autofree char *descriptors = g_strdup_printf("/proc/%d/fd", channel->recorder);

	g_mutex_lock(&tracer->context.lock);
	childs_channel = NULL;
	if (!channel->follows_tree || access(descriptors, R_OK) != 0)
		return;
	struct cursor answer =
		channel_ask(channel, &(struct inquiry){.kind = INQUIRY_FORK}, NULL, 0);
	AUTO_CLOSE int fd = open_channel(cursor_string(&answer), O_CLOEXEC);

	childs_channel = fd < 0 ? NULL : channel_map(fd);
	if (!childs_channel) {
		die_if_abandoned(channel);
		return;
	}
	childs_channel->counts.threads = channel->counts.threads;
	childs_channel->claimed = true;
}

void tree_after_fork_in_parent(struct channel *channel, struct tracer *tracer)
{
	channel->counts.forks += !childs_channel;
	channel_unmap(childs_channel);
	g_mutex_unlock(&tracer->context.lock);
}

bool tree_after_fork_in_child(struct channel *channel, struct traced_thread *thread)
{
	struct shadow_context *context = &thread->tracer->context;

	g_mutex_unlock(&context->lock);
	/* At the same address, so that all that points into the channel stays right. */
	if (!childs_channel || mremap(childs_channel, sizeof(*channel), sizeof(*channel),
				      MREMAP_MAYMOVE | MREMAP_FIXED, channel) == MAP_FAILED) {
		channel_unmap(channel);
		return false;
	}
	g_autofree char *self = g_file_read_link("/proc/self", NULL);

	/* In a new pid namespace, getpid() is not the number that /proc has. */
	context->host.pid = self ? (pid_t)g_ascii_strtoll(self, NULL, 10) : getpid();
	channel->state = PLUGIN_RUNNING;
	/* With a pid, the inquiry asks that this process should end when the recorder does. */
	channel_ask(channel, &(struct inquiry){.kind = INQUIRY_FORK, .pid = context->host.pid},
		    NULL, 0);
	die_if_abandoned(channel);
	/* A reader gives the child no threads, so this one has to be described afresh. */
	encoder_thread_end(context->encoder, thread->shadow.tid);
	memcpy(thread->name, thread->tracer->qemu_name, THREAD_NAME_SIZE);
	return true;
}

static char *read_string(struct shadow *shadow, uint64_t address)
{
	struct memory memory = {.shadow = shadow};
	g_autoptr(GString) text = g_string_new(NULL);

	for (char c;
	     text->len < MOST_STRING_BYTES && memory_read(&memory, address + text->len, &c, 1);
	     g_string_append_c(text, c)) {
		if (!c)
			return g_strdup(text->str);
	}
	return NULL;
}

static bool read_strings(struct shadow *shadow, uint64_t address, GPtrArray *strings)
{
	const uint64_t word = shadow->context->machine->arch->word_size;

	for (uint64_t at; address && (at = memory_word(shadow, address + strings->len * word));) {
		char *string = strings->len < MOST_STRINGS ? read_string(shadow, at) : NULL;

		if (!string)
			return false;
		g_ptr_array_add(strings, string);
	}
	return true;
}

/* If *PATH is a script, does to it and to WORDS what the kernel would. */
static bool use_interpreter(char **path, GPtrArray *words)
{
	AUTO_CLOSE int fd = open(*path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char line[SCRIPT_LINE_SIZE] = "";

	if (read(fd, line, sizeof(line) - 1) < 2 || !g_str_has_prefix(line, "#!"))
		return false;
	line[strcspn(line, "\n")] = '\0';
	const char *interpreter = g_strstrip(line + 2);
	const size_t length = strcspn(interpreter, " \t");
	const char *argument = interpreter + length + strspn(interpreter + length, " \t");

	g_free(words->pdata[0]);
	words->pdata[0] = *path;
	*path = g_strndup(interpreter, length);
	if (*argument)
		g_ptr_array_insert(words, 0, g_strdup(argument));
	g_ptr_array_insert(words, 0, g_strdup(*path));
	return true;
}

/* Under QEMU it would lose the rights that these bits give. */
static bool is_plain_executable(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       !(status.st_mode & (S_ISUID | S_ISGID)) && access(path, X_OK) == 0;
}

/* Its whole path; "" for the guest's own program; NULL if the guest's exec has to decide. */
static char *resolve_program(const char *name, GPtrArray *words)
{
	g_autofree char *own = g_strdup_printf("/proc/%d/exe", getpid());
	g_autofree char *path = g_strdup(name);

	if (strcmp(path, "/proc/self/exe") == 0 || strcmp(path, own) == 0)
		return g_strdup("");
	for (int depth = 0; depth <= MOST_INTERPRETERS && is_plain_executable(path); depth++) {
		if (!use_interpreter(&path, words))
			return realpath(path, NULL);
	}
	return NULL;
}

static void put_strings(struct buffer *data, const GPtrArray *strings)
{
	buffer_put_uleb(data, strings->len);
	for (guint i = 0; i < strings->len; i++)
		buffer_put_string(data, strings->pdata[i]);
}

static GPtrArray *take_strings(struct cursor *answer)
{
	GPtrArray *strings = g_ptr_array_new_with_free_func(g_free);

	for (uint64_t left = cursor_uleb(answer); left && cursor_ok(answer); left--)
		g_ptr_array_add(strings, g_strdup(cursor_string(answer)));
	g_ptr_array_add(strings, NULL);
	return strings;
}

/* ANSWER has the channel's path, the plugin's, and QEMU's words and environment; or nothing. */
static void start_qemu(struct cursor answer)
{
	const char *channel_path = cursor_string(&answer), *plugin = cursor_string(&answer);
	g_autoptr(GPtrArray) argv = take_strings(&answer);
	g_autoptr(GPtrArray) envp = take_strings(&answer);
	AUTO_CLOSE int fd = open_channel(channel_path, 0);
	guint option;

	if (fd < 0 || access(plugin, R_OK) != 0 ||
	    !g_ptr_array_find_with_equal_func(argv, "-plugin", g_str_equal, &option))
		return;
	/* That option ends in "fd=". */
	g_autofree char *unfinished = argv->pdata[option + 1];

	argv->pdata[option + 1] = g_strdup_printf("%s%d", unfinished, fd);
	execve(argv->pdata[0], (char **)argv->pdata, (char **)envp->pdata);
}

/* The data of INQUIRY_EXEC is the program, its words and its environment. */
void tree_exec(struct channel *channel, struct traced_thread *thread, const struct syscall *call)
{
	struct shadow *shadow = &thread->shadow;
	g_autofree char *name = read_string(shadow, call->arguments[0]);
	g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) environment = g_ptr_array_new_with_free_func(g_free);
	struct buffer data = {0};

	g_strlcpy(channel->exec_path, name ?: "", sizeof(channel->exec_path));
	if (!channel->follows_tree || !name || !read_strings(shadow, call->arguments[1], words) ||
	    !words->len || !read_strings(shadow, call->arguments[2], environment))
		return;
	g_autofree char *program = resolve_program(name, words);

	if (!program)
		return;
	/* QEMU would refuse to start with a setting that has no value. */
	for (guint i = environment->len; i-- > 0;) {
		if (!strchr(environment->pdata[i], '='))
			g_ptr_array_remove_index(environment, i);
	}
	buffer_put_string(&data, program);
	put_strings(&data, words);
	put_strings(&data, environment);
	/* No other thread may be half way through a record or an inquiry when it dies. */
	g_mutex_lock(&shadow->context->lock);
	start_qemu(channel_ask(channel, &(struct inquiry){.kind = INQUIRY_EXEC}, data.bytes,
			       data.size));
	g_mutex_unlock(&shadow->context->lock);
	buffer_deinit(&data);
}

void tree_after_exec(struct channel *channel)
{
	channel_ask(channel, &(struct inquiry){.kind = INQUIRY_EXEC_DONE}, NULL, 0);
	channel->counts.threads = 0;
	channel->counts.in_exec = false;
}

/* A child that is told to end, by SIGTERM or SIGPIPE for example, has not crashed. */
void tree_after_wait(struct channel *channel, struct traced_thread *thread, uint64_t status_address)
{
	struct shadow *shadow = &thread->shadow;
	uint8_t bytes[sizeof(int32_t)];

	if (!channel->follows_tree || !status_address ||
	    !memory_read(&(struct memory){.shadow = shadow}, status_address, bytes, sizeof(bytes)))
		return;
	const int status =
		(int)load_uint(bytes, sizeof(bytes), shadow->context->machine->arch->big_endian);
	/* These have the same numbers on every target, but for SIGBUS on mips and sparc. */
	const unsigned crashes = 1 << SIGILL | 1 << SIGTRAP | 1 << SIGABRT | 1 << SIGBUS |
				 1 << SIGFPE | 1 << SIGSEGV;

	if (WIFSIGNALED(status) && WTERMSIG(status) <= SIGSEGV)
		channel->child_crashes |= crashes & 1U << WTERMSIG(status);
}

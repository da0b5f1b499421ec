#include "harness/subject/crash.h"

#include <fcntl.h>
#include <signal.h>

#include "harness/adapters/protocol.h"
#include "harness/base/child.h"
#include "harness/base/io.h"
#include "harness/modules/module.h"

#define FUNCTIONS_START "\nin "
#define FUNCTIONS_GAP " < "

static bool keeps_addresses;

void crash_ask_for_backtraces(bool whole)
{
	g_setenv(BACKTRACE_VARIABLE, "1", TRUE);
	keeps_addresses = whole;
}

/* For "0x10 PATH", or a plain name. It is interned, or NULL. */
static const char *function_at(const char *place)
{
	static GMutex lock;
	static GHashTable *names; /* a run has many crashes, in few places */
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
	char *path;
	void *name;

	if (!g_str_has_prefix(place, "0x"))
		return g_intern_string(place);
	names = names ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (g_hash_table_lookup_extended(names, place, NULL, &name))
		return name;
	const uint64_t address = g_ascii_strtoull(place, &path, 16);
	AUTO_CLOSE int fd = open(path += *path == ' ', O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct module *module = fd < 0 ? NULL : module_create(path, fd, -1, &(struct fc_error){""});
	const struct symbol *symbol = module ? module_find_symbol(module, address) : NULL;
	/* Without a version, or the suffix of a compiler's clone. A stripped file stands for its
	 * functions. */
	g_autofree char *plain = symbol ? g_strndup(symbol->name, strcspn(symbol->name, "@."))
					: g_path_get_basename(path);

	if (module)
		module_unref(module);
	g_hash_table_insert(names, g_strdup(place), (char *)g_intern_string(plain));
	return g_intern_string(plain);
}

char *crash_detail(int status, const char *log)
{
	g_autofree char *ending = child_describe_status(status);
	g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
	g_autoptr(GString) functions = g_string_new(NULL);
	g_autoptr(GString) rest = g_string_new(NULL);

	for (char **line = lines; *line; line++) {
		const bool is_frame = g_str_has_prefix(*line, BACKTRACE_PREFIX);
		const char *function =
			is_frame ? function_at(*line + strlen(BACKTRACE_PREFIX)) : NULL;

		if (function)
			g_string_append_printf(functions, "%s%s",
					       functions->len ? FUNCTIONS_GAP : FUNCTIONS_START,
					       function);
		if (!is_frame || keeps_addresses)
			g_string_append_printf(rest, "\n%s", *line);
	}
	return g_strconcat("the adapter ", ending, functions->str, rest->str, NULL);
}

int crash_signal_named(const char *name)
{
	name += g_ascii_strncasecmp(name, "SIG", 3) == 0 ? 3 : 0;
	for (int signal = 1; signal < NSIG; signal++) {
		if (sigabbrev_np(signal) && g_ascii_strcasecmp(name, sigabbrev_np(signal)) == 0)
			return signal;
	}
	return 0;
}

bool crash_has_signal(const char *detail, int signal)
{
	g_autofree char *name = g_strconcat("SIG", sigabbrev_np(signal), NULL);

	return g_strstr_len(detail, (gssize)strcspn(detail, "\n"), name);
}

bool crash_lies_in(const char *detail, const char *pattern)
{
	const char *start = detail + strcspn(detail, "\n");

	if (!g_str_has_prefix(start, FUNCTIONS_START))
		return false;
	start += strlen(FUNCTIONS_START);
	g_autofree char *line = g_strndup(start, strcspn(start, "\n"));
	g_auto(GStrv) functions = g_strsplit(line, FUNCTIONS_GAP, -1);

	for (char **function = functions; *function; function++) {
		if (g_pattern_match_simple(pattern, *function))
			return true;
	}
	return false;
}

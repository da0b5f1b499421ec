#include "harness/subject/unwinder.h"

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <glob.h>

#include "harness/base/home.h"
#include "harness/subject/subject.h"

enum libdw_need {
	NO_LIBDW,
	ANY_LIBDW,  /* by default in the newest release, and in the user's own builds */
	SAMPLE_API, /* by default in every build that has it */
};

static const struct builtin {
	const char *name;
	const char *program, *entry; /* its adapter; NULL if that is a release's own file */
	/* The program that its adapter runs, by the first of these patterns that is found. */
	const char *tools[2];
	const char *remedy;  /* if it may be missing */
	const char *release; /* if not NULL, it exists only in folders of releases/, and by default
				in this */
	enum libdw_need libdw;
	bool is_slow;	    /* by default it is thinned, and left out if it cannot serve */
	bool on_request;    /* it is never among the defaults */
	bool takes_command; /* after its @ */
} builtins[] = {
	{.name = "reference", .program = "reference"},
	{.name = "reference-sframe",
	 .program = "reference",
	 .entry = "--sframe",
	 .on_request = true},
	{.name = "elfutils", .program = "elfutils", .entry = "sample", .libdw = SAMPLE_API},
	{.name = "elfutils-perf", .program = "elfutils", .entry = "perf", .libdw = SAMPLE_API},
	{.name = "elfutils-callbacks",
	 .program = "elfutils",
	 .entry = "callbacks",
	 .libdw = ANY_LIBDW},
	{.name = "libunwind", .program = "libunwind", .remedy = "run 'make setup all'"},
	/* Other distributions build their only gdb for all targets. */
	{.name = "gdb",
	 .program = "gdb",
	 .tools = {"gdb-multiarch", "gdb"},
	 .remedy = "install gdb-multiarch",
	 .is_slow = true},
	{.name = "perf",
	 .program = "perf",
	 .tools = {"perf"},
	 .remedy = "run 'make setup SUBJECTS=perf'",
	 .on_request = true},
	{.name = "lldb",
	 .program = "debugger",
	 .entry = "lldb",
	 .tools = {"lldb", "/usr/bin/lldb-[0-9][0-9]"},
	 .remedy = "run 'make setup SUBJECTS=lldb'",
	 .on_request = true},
	{.name = "libgcc", .program = "inside", .entry = "libgcc", .on_request = true},
	{.name = "llvm-libunwind",
	 .program = "inside",
	 .entry = "llvm-libunwind",
	 .on_request = true},
	{.name = "drgn",
	 .program = "debugger",
	 .entry = "drgn",
	 .release = "own",
	 .on_request = true},
	{.name = "libunwindstack", .release = "own", .on_request = true},
	{.name = "core", .program = "core", .on_request = true, .takes_command = true},
};

static void build_destroy(void *data)
{
	struct libdw_build *build = data;

	g_free(build->label);
	g_free(build->libdir);
	g_free(build);
}

static bool is_release(const struct libdw_build *build)
{
	return g_ascii_isdigit(*build->label);
}

static int compare_builds(const void *left, const void *right)
{
	return strverscmp((*(struct libdw_build *const *)left)->label,
			  (*(struct libdw_build *const *)right)->label);
}

static const struct libdw_build *build_labelled(const GPtrArray *builds, const char *label)
{
	for (guint i = 0; i < builds->len; i++) {
		if (strcmp(((struct libdw_build *)builds->pdata[i])->label, label) == 0)
			return builds->pdata[i];
	}
	return NULL;
}

/* The folder below PREFIX that holds libdw, or NULL. */
static char *libdir_of(const char *prefix)
{
	static const char *const folders[] = {"lib", "lib64", "."};

	for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
		g_autofree char *library = g_build_filename(prefix, folders[i], "libdw.so.1", NULL);

		if (g_file_test(library, G_FILE_TEST_IS_REGULAR))
			return g_path_get_dirname(library);
	}
	return NULL;
}

static void add_build(GPtrArray *builds, struct libdw_build build)
{
	g_ptr_array_add(builds, g_memdup2(&build, sizeof(build)));
}

/* What was cross-built for HOST has a home of its own. NULL is this machine. */
static char *host_path(const char *host, const char *folder, const char *name)
{
	g_autofree char *relative = host ? g_build_filename("hosts", host, folder, name, NULL)
					 : g_build_filename(folder, name, NULL);

	return home_path(relative);
}

static GPtrArray *builds_for(const char *host)
{
	GPtrArray *builds = g_ptr_array_new_with_free_func(build_destroy);
	g_autofree char *folder = host_path(host, "elfutils", NULL);
	g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);

	for (const char *label; dir && (label = g_dir_read_name(dir));) {
		g_autofree char *prefix = g_build_filename(folder, label, NULL);
		char *libdir = libdir_of(prefix);

		if (libdir)
			add_build(builds, (struct libdw_build){g_strdup(label), libdir, true});
	}
	if (!host && !build_labelled(builds, dwfl_version(NULL)))
		add_build(builds,
			  (struct libdw_build){g_strdup(dwfl_version(NULL)), NULL,
					       dlsym(RTLD_DEFAULT, "dwflst_sample_getframes")});
	g_ptr_array_sort(builds, compare_builds);
	return builds;
}

GPtrArray *libdw_builds_find(void)
{
	return builds_for(NULL);
}

/* The newest release that serves, or else a build of the user's; NULL if there is neither. */
static const struct libdw_build *newest_build(const GPtrArray *builds, enum libdw_need need)
{
	const struct libdw_build *newest = NULL;

	for (guint i = 0; i < builds->len; i++) {
		const struct libdw_build *build = builds->pdata[i];

		if ((need == ANY_LIBDW || build->has_sample_api) && (!newest || is_release(build)))
			newest = build;
	}
	return newest;
}

/* Of several that a pattern matches, the last is the newest. */
static char *find_tool(const struct builtin *builtin)
{
	char *path = NULL;

	for (size_t i = 0; !path && i < ARRAY_LEN(builtin->tools) && builtin->tools[i]; i++) {
		glob_t found;

		if (*builtin->tools[i] != '/') {
			path = g_find_program_in_path(builtin->tools[i]);
		} else if (glob(builtin->tools[i], 0, NULL, &found) == 0) {
			path = g_strdup(found.gl_pathv[found.gl_pathc - 1]);
			globfree(&found);
		}
	}
	return path;
}

static bool is_installed(const struct builtin *builtin)
{
	g_autofree char *program = host_path(NULL, "adapters", builtin->program);
	g_autofree char *tool = find_tool(builtin);

	return *builtin->tools
		       ? tool != NULL
		       : !builtin->remedy || g_file_test(program, G_FILE_TEST_IS_EXECUTABLE);
}

/* The one that ARGUMENT names, whatever follows its @; or NULL. */
static const struct builtin *builtin_named(const char *argument)
{
	const size_t length = strcspn(argument, "@");

	for (size_t i = 0; i < ARRAY_LEN(builtins); i++) {
		if (strlen(builtins[i].name) == length &&
		    strncmp(argument, builtins[i].name, length) == 0)
			return &builtins[i];
	}
	return NULL;
}

GPtrArray *unwinder_defaults(bool older)
{
	g_autoptr(GPtrArray) builds = libdw_builds_find();
	GPtrArray *arguments = g_ptr_array_new_with_free_func(g_free);

	for (const struct builtin *builtin = builtins; builtin < builtins + ARRAY_LEN(builtins);
	     builtin++) {
		if (builtin->libdw == NO_LIBDW && !builtin->on_request && is_installed(builtin))
			g_ptr_array_add(arguments, g_strdup(builtin->name));
		for (guint i = 0; builtin->libdw != NO_LIBDW && i < builds->len; i++) {
			const struct libdw_build *build = builds->pdata[i];

			if ((builtin->libdw == ANY_LIBDW || build->has_sample_api) &&
			    (!is_release(build) || build == newest_build(builds, builtin->libdw) ||
			     (older && builtin->libdw == SAMPLE_API)))
				g_ptr_array_add(arguments, g_strconcat(builtin->name, "@",
								       build->label, NULL));
		}
	}
	return arguments;
}

GPtrArray *unwinders_on_request(void)
{
	GPtrArray *arguments = g_ptr_array_new();

	for (size_t i = 0; i < ARRAY_LEN(builtins); i++) {
		if (builtins[i].on_request && !builtins[i].takes_command)
			g_ptr_array_add(arguments, (char *)builtins[i].name);
	}
	return arguments;
}

/* CHOICE follows the @: a label, a prefix, or NULL for the newest. */
static bool resolve_libdw(struct unwinder *unwinder, const struct builtin *builtin,
			  const char *choice, const char *host, char **libdir, struct fc_error *err)
{
	g_autoptr(GPtrArray) builds = builds_for(host);

	unwinder->is_libdw = true;
	if (choice && strchr(choice, '/')) {
		unwinder->name = g_strconcat(builtin->name, "@prefix", NULL);
		*libdir = libdir_of(choice);
		return *libdir || error_set(err,
					    "%s has no lib/libdw.so.1; name the prefix that "
					    "elfutils was installed in",
					    choice);
	}
	const struct libdw_build *build =
		choice ? build_labelled(builds, choice) : newest_build(builds, builtin->libdw);

	if (!build && host)
		return error_set(
			err, "there is no such libdw for that host; run 'make conformance HOST=%s'",
			host);
	if (!build)
		return error_set(err, "%s; run 'make setup', and see 'framecheck doctor'",
				 choice ? "there is no such libdw"
					: "no libdw at hand has dwflst_sample_getframes");
	unwinder->name = g_strconcat(builtin->name, "@", build->label, NULL);
	g_free(unwinder->argument);
	unwinder->argument = g_strjoin(":", unwinder->name, host, NULL);
	*libdir = g_strdup(build->libdir);
	return true;
}

/* What `make subjects` unpacks: Debian's packages of the machine's own release, and of testing. */
static const char *const releases[] = {"own", "testing", NULL};

static bool is_unpacked_release(const struct builtin *builtin, const char *choice)
{
	return builtin->libdw == NO_LIBDW && !builtin->takes_command && choice &&
	       g_strv_contains(releases, choice);
}

/* A release's file is what its adapter takes: a tool, or the stem of the stages' names. */
static bool resolve_release(struct unwinder *unwinder, const struct builtin *builtin,
			    const char *release, struct fc_error *err)
{
	g_autofree char *folder = g_build_filename("releases", release, NULL);
	g_autofree char *file = host_path(NULL, folder, builtin->name);
	g_autofree char *program = host_path(NULL, "adapters", builtin->program);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	if (builtin->program)
		g_strv_builder_add_many(words, program, builtin->entry, NULL);
	g_strv_builder_add(words, file);
	unwinder->argv = g_strv_builder_end(words);
	unwinder->is_foreign = true;
	return g_file_test(file, G_FILE_TEST_IS_REGULAR) ||
	       error_set(err, "it is not at hand; run 'make setup SUBJECTS=%s%s'", builtin->name,
			 strcmp(release, "testing") == 0 ? " NEWEST=1" : "");
}

/* CHOICE follows the @, or is NULL. A libdw's label may end in :HOST. */
static bool resolve_builtin(struct unwinder *unwinder, const struct builtin *builtin, char *choice,
			    struct fc_error *err)
{
	if (is_unpacked_release(builtin, choice ?: builtin->release))
		return resolve_release(unwinder, builtin, choice ?: builtin->release, err);
	char *host = choice && builtin->libdw != NO_LIBDW && !strchr(choice, '/')
			     ? strchr(choice, ':')
			     : NULL;

	if (host)
		*host++ = '\0';
	g_autofree char *program = host_path(host, "adapters", builtin->program);
	g_autofree char *operand = NULL;

	unwinder->is_foreign = strcmp(builtin->program, "reference") != 0;
	unwinder->has_only_core = builtin->takes_command;
	g_auto(GStrv) command = NULL;
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	if (builtin->takes_command && !g_shell_parse_argv(choice ?: "", NULL, &command, NULL))
		return error_set(err, "it needs a well-quoted command; write it as 'core@eu-stack "
				      "--core {core}'");
	if (*builtin->tools) {
		operand = choice ? g_find_program_in_path(choice) : find_tool(builtin);
		if (!operand)
			return error_set(err, "there is no such %s; %s, or name one as %s@PATH",
					 builtin->name, builtin->remedy, builtin->name);
	} else if (builtin->libdw != NO_LIBDW &&
		   !resolve_libdw(unwinder, builtin, choice, host, &operand, err)) {
		return false;
	}
	g_strv_builder_add_many(words, program, builtin->entry, NULL);
	g_strv_builder_addv(words,
			    command ? (const char **)command : (const char *[]){operand, NULL});
	unwinder->argv = g_strv_builder_end(words);
	return g_file_test(program, G_FILE_TEST_IS_EXECUTABLE) ||
	       error_set(err, "%s is missing; %s", program,
			 builtin->remedy && !*builtin->tools ? builtin->remedy : "run 'make'");
}

static bool resolve(struct unwinder *unwinder, const char *argument, struct fc_error *err)
{
	g_auto(GStrv) parts = g_strsplit(argument, "@", 2);
	const struct builtin *builtin = builtin_named(argument);

	if (builtin && (!parts[1] || builtin->libdw != NO_LIBDW || *builtin->tools ||
			builtin->takes_command || is_unpacked_release(builtin, parts[1])))
		return resolve_builtin(unwinder, builtin, parts[1], err);
	if (strchr(argument, '/') && g_file_test(argument, G_FILE_TEST_IS_REGULAR))
		unwinder->argv = g_strdupv((char *[]){(char *)argument, NULL});
	else if (!g_shell_parse_argv(argument, NULL, &unwinder->argv, NULL))
		return error_set(
			err,
			"not a name or a well-quoted command; 'framecheck doctor' lists the names");
	g_autofree char *program = g_find_program_in_path(unwinder->argv[0]);

	return program ||
	       error_set(err,
			 "no such unwinder or executable; 'framecheck doctor' lists the names");
}

static void unwinder_destroy(void *data)
{
	struct unwinder *unwinder = data;

	description_deinit(&unwinder->description);
	g_free(unwinder->name);
	g_free(unwinder->argument);
	g_free(unwinder->subject);
	g_strfreev(unwinder->argv);
	g_free(unwinder);
}

static bool unwinder_init(struct unwinder *unwinder, const char *argument, struct fc_error *err)
{
	unwinder->argument = g_strdup(argument);
	if (!resolve(unwinder, argument, err))
		return false;
	const struct replay_options options = {0};
	const struct description *description = &unwinder->description;
	AUTO(subject) subject = subject_create(unwinder, &options);

	if (!subject_start(subject, &unwinder->description, err))
		return false;
	unwinder->subject = g_strdup(unwinder->is_libdw ? "elfutils" : description->name);
	if (!unwinder->name)
		unwinder->name = g_strjoin("@", description->name, description->version, NULL);
	return true;
}

static struct unwinder *unwinder_create(const char *argument, struct fc_error *err)
{
	struct unwinder *unwinder = g_new0(struct unwinder, 1);

	if (unwinder_init(unwinder, argument, err))
		return unwinder;
	unwinder_destroy(unwinder);
	return NULL;
}

/* As in "gdb@13.1", which is how reports name an unwinder. */
static bool names_own_version(const struct builtin *builtin, const char *argument)
{
	const char *version = strchr(argument, '@');

	return builtin && builtin->libdw == NO_LIBDW && version && version[1] &&
	       !version[1 + strspn(version + 1, "0123456789.")];
}

/* Only its adapter knows a version, so the usual one is tried, and then testing's. */
static struct unwinder *unwinder_of_version(const char *argument, struct fc_error *err)
{
	const char *name = builtin_named(argument)->name;
	g_autofree char *newest = g_strconcat(name, "@testing", NULL);
	const char *const candidates[] = {name, newest};
	struct fc_error ignored;

	for (size_t i = 0; i < ARRAY_LEN(candidates); i++) {
		struct unwinder *unwinder = unwinder_create(candidates[i], i ? &ignored : err);

		if (!unwinder)
			continue;
		if (strcmp(unwinder->name, argument) == 0) {
			g_free(unwinder->argument);
			unwinder->argument = g_strdup(argument);
			return unwinder;
		}
		if (!i)
			error_format(err, "the one at hand is %s; name that", unwinder->name);
		unwinder_destroy(unwinder);
	}
	return NULL;
}

/* The earlier unwinder with the last one's name, or NULL. */
static const struct unwinder *namesake(const GPtrArray *unwinders)
{
	const struct unwinder *last = unwinders->pdata[unwinders->len - 1];

	for (guint i = 0; i + 1 < unwinders->len; i++) {
		if (strcmp(((struct unwinder *)unwinders->pdata[i])->name, last->name) == 0)
			return unwinders->pdata[i];
	}
	return NULL;
}

static bool add_unwinder(GPtrArray *unwinders, const char *argument, struct fc_error *err)
{
	struct unwinder *unwinder = names_own_version(builtin_named(argument), argument)
					    ? unwinder_of_version(argument, err)
					    : unwinder_create(argument, err);

	if (!unwinder) {
		error_add_context(err, "unwinder '%s'", argument);
		return false;
	}
	g_ptr_array_add(unwinders, unwinder);
	const struct unwinder *twin = namesake(unwinders);

	if (twin &&
	    g_strv_equal((const char *const *)twin->argv, (const char *const *)unwinder->argv)) {
		g_ptr_array_remove_index(unwinders, unwinders->len - 1);
	} else if (twin) {
		g_free(unwinder->name);
		unwinder->name = g_strdup_printf("%s~%u", twin->name, unwinders->len);
	}
	return true;
}

GPtrArray *unwinders_open(const GPtrArray *arguments, struct fc_error *err)
{
	g_autoptr(GPtrArray) unwinders = g_ptr_array_new_with_free_func(unwinder_destroy);

	for (guint i = 0; i < arguments->len; i++) {
		if (!add_unwinder(unwinders, arguments->pdata[i], err))
			return NULL;
	}
	return g_steal_pointer(&unwinders);
}

static bool is_among(const GPtrArray *names, const char *argument)
{
	const struct builtin *builtin = builtin_named(argument);

	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];

		if (builtin_named(name) == builtin &&
		    (builtin->libdw == NO_LIBDW || !strchr(name, '@') ||
		     strcmp(name, argument) == 0))
			return true;
	}
	return false;
}

GPtrArray *unwinders_open_installed(const GPtrArray *without, bool older, struct fc_error *left_out,
				    struct fc_error *err)
{
	g_autoptr(GPtrArray) unwinders = g_ptr_array_new_with_free_func(unwinder_destroy);
	g_autoptr(GPtrArray) arguments = unwinder_defaults(older);

	for (guint i = 0; i < without->len; i++) {
		if (!builtin_named(without->pdata[i])) {
			error_format(err,
				     "'%s' is no unwinder that could be left out; 'framecheck "
				     "doctor' lists them",
				     (char *)without->pdata[i]);
			return NULL;
		}
	}
	for (guint i = 0; i < arguments->len; i++) {
		const char *argument = arguments->pdata[i];
		const bool is_slow = builtin_named(argument)->is_slow;

		if (is_among(without, argument))
			continue;
		if (add_unwinder(unwinders, argument, is_slow ? left_out : err))
			((struct unwinder *)unwinders->pdata[unwinders->len - 1])->thinned =
				is_slow;
		else if (!is_slow)
			return NULL;
	}
	if (!unwinders->len) {
		error_format(err, "every unwinder is left out; keep one");
		return NULL;
	}
	return g_steal_pointer(&unwinders);
}

const char *unwinder_host(const struct unwinder *unwinder)
{
	return unwinder->description.host ?: "any";
}

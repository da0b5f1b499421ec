#include "generators/recorder/engines/qemu_launch.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/base/io.h"

static char *cross_sysroot(const struct arch *arch)
{
	return g_build_filename("/usr", toolchain_of(arch)->triple, NULL);
}

static bool exists_below(const char *root, const char *path)
{
	g_autofree char *whole = g_build_filename(root, path, NULL);

	return g_file_test(whole, G_FILE_TEST_EXISTS);
}

/*
 * QEMU falls back on the host's file where the sysroot has none, and so shows the guest the host's
 * ld.so.cache. If the host has libraries of the guest's kind, the loader would prefer those.
 */
static char *sysroot_library_path(const char *sysroot, const char *loader)
{
	g_autofree char *link = g_build_filename(sysroot, loader, NULL);
	g_autofree char *real_loader = realpath(link, NULL);
	g_autofree char *real_root = realpath(sysroot, NULL);

	if (!exists_below("/", loader) || exists_below(sysroot, "etc/ld.so.cache") ||
	    !real_loader || !real_root || !g_str_has_prefix(real_loader, real_root))
		return NULL;
	g_autofree char *folder = g_path_get_dirname(real_loader + strlen(real_root));

	return g_str_has_prefix(folder, "/usr/") ? g_steal_pointer(&folder)
						 : g_strconcat(folder, ":/usr", folder, NULL);
}

/* The user's own folders come first. */
static char *library_path_setting(const struct qemu_launch *launch, const char *loader)
{
	static const char name[] = "LD_LIBRARY_PATH=";
	const GPtrArray *environment = launch->guest->options->environment;
	g_autofree char *folders = sysroot_library_path(launch->sysroot, loader);

	if (!folders)
		return NULL;
	for (guint i = environment ? environment->len : 0; i-- > 0;) {
		const char *setting = environment->pdata[i];

		if (g_str_has_prefix(setting, name) && setting[strlen(name)])
			return g_strconcat(setting, ":", folders, NULL);
	}
	return g_strconcat(name, folders, NULL);
}

static bool find_sysroot(struct qemu_launch *launch, struct fc_error *err)
{
	const char *loader = launch_loader(launch->guest),
		   *chosen = launch->guest->options->sysroot;
	const struct arch *arch = launch->guest->machine->arch;

	if (chosen && !g_file_test(chosen, G_FILE_TEST_IS_DIR))
		return error_set(
			err,
			"--sysroot %s is not a folder; name the one that holds the guest's lib/",
			chosen);
	launch->sysroot = chosen ? g_canonicalize_filename(chosen, NULL) : cross_sysroot(arch);
	if (loader && exists_below(launch->sysroot, loader)) {
		launch->library_path = library_path_setting(launch, loader);
		return true;
	}
	if (loader && !exists_below("/", loader))
		return error_set(err,
				 "%s needs the loader %s, which is not in %s; run 'make setup "
				 "ARCHES=%s' or pass --sysroot",
				 launch->guest->program, loader, launch->sysroot, arch->name);
	if (!chosen)
		g_clear_pointer(&launch->sysroot, g_free);
	return true;
}

bool qemu_launch_init(struct qemu_launch *launch, const struct launch *guest, struct fc_error *err)
{
	const struct record_options *options = guest->options;

	*launch = (struct qemu_launch){.guest = guest, .vdso_fd = -1};
	const char *qemu = options->qemu ? options->qemu : launch->guest->machine->qemu;

	launch->qemu =
		options->qemu ? g_find_program_in_path(qemu) : qemu_find(launch->guest->machine);
	if (!launch->qemu)
		return error_set(err,
				 "%s is not installed; run 'make setup', install qemu-user, or "
				 "name it with --qemu",
				 qemu);
	launch->release = qemu_release(launch->qemu);
	launch->vdso_fd = memfd_create("framecheck-vdso", MFD_CLOEXEC);
	g_snprintf(launch->vdso_path, sizeof(launch->vdso_path), "/proc/%d/fd/%d", getpid(),
		   launch->vdso_fd);
	return find_sysroot(launch, err);
}

void qemu_launch_deinit(struct qemu_launch *launch)
{
	io_close(&launch->vdso_fd);
	g_free(launch->qemu);
	g_free(launch->sysroot);
	g_free(launch->library_path);
}

static void add_option(GPtrArray *argv, const char *option, const char *value)
{
	if (value) {
		g_ptr_array_add(argv, (char *)option);
		g_ptr_array_add(argv, (char *)value);
	}
}

static void add_setting(GPtrArray *argv, GPtrArray *envp, char *setting)
{
	/* -E keeps a setting from acting on QEMU itself, but splits at commas. */
	if (strchr(setting, ','))
		g_ptr_array_add(envp, setting);
	else
		add_option(argv, "-E", setting);
}

static void add_environment(const struct qemu_launch *launch, GPtrArray *argv, GPtrArray *envp)
{
	const GPtrArray *environment = launch->guest->options->environment;

	for (guint i = 0; environment && i < environment->len; i++) {
		if (!launch->library_path ||
		    !g_str_has_prefix(environment->pdata[i], "LD_LIBRARY_PATH="))
			add_setting(argv, envp, environment->pdata[i]);
	}
	if (launch->library_path)
		add_setting(argv, envp, launch->library_path);
}

/* From 9.0 on, QEMU lets the host choose where a 64-bit guest's stack and libraries go. */
static bool host_chooses_addresses(const struct qemu_launch *launch)
{
	return launch->release >= QEMU_RELEASE(9, 0) &&
	       launch->guest->machine->arch->word_size == 8;
}

static bool can_reserve_space(const struct qemu_launch *launch)
{
	struct rlimit limit;

	return !launch->guest->machine->refuses_reserved_space &&
	       getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

/* The next best thing to reserved space: runs repeat, though each engine has its own addresses. */
static bool start_unrandomised(struct child *child, const struct child_options *options,
			       struct fc_error *err)
{
	const int before = personality(0xffffffff);

	personality((unsigned)before | ADDR_NO_RANDOMIZE);
	const bool started = child_start(child, options, err);

	personality((unsigned)before);
	return started;
}

void qemu_launch_command(const struct qemu_launch *launch, const char *const *engine_options,
			 GPtrArray *argv, GPtrArray *envp)
{
	const struct record_options *options = launch->guest->options;
	g_autofree char *vdso_setting =
		g_strconcat(VDSO_FILE_VARIABLE "=", launch->vdso_path, NULL);
	const bool reserves = host_chooses_addresses(launch) && can_reserve_space(launch);
	const bool unrandomised = host_chooses_addresses(launch) && !reserves;

	g_ptr_array_add(argv, launch->qemu);
	/* These two would otherwise move the guest's addresses from run to run, or host to host. */
	add_option(argv, "-seed", "1");
	add_option(argv, "-s", "8388608");
	add_option(argv, "-L", launch->sysroot);
	add_option(argv, "-cpu", options->cpu);
	add_option(argv, "-0", options->own_name ?: options->argv[0]);
	add_option(argv, "-R", reserves ? RESERVED_SPACE : NULL);
	g_ptr_array_add(envp, (char *)qemu_plugin_api_setting(launch->release));
	add_option(argv, "-U", PLUGIN_API_VARIABLE);
	g_ptr_array_add(envp, (char *)g_intern_string(vdso_setting));
	add_option(argv, "-U", VDSO_FILE_VARIABLE);
	if (unrandomised) {
		/* A thread of QEMU's would race the loader, to map an arena of its own. */
		g_ptr_array_add(envp, "MALLOC_ARENA_MAX=1");
		add_option(argv, "-U", "MALLOC_ARENA_MAX");
	}
	add_environment(launch, argv, envp);
	for (; *engine_options; engine_options++)
		g_ptr_array_add(argv, (char *)*engine_options);
	add_option(argv, "--", launch->guest->program);
	for (const char *const *argument = options->argv + 1; *argument; argument++)
		g_ptr_array_add(argv, (char *)*argument);
	g_ptr_array_add(argv, NULL);
	g_ptr_array_add(envp, NULL);
}

bool qemu_launch_start(const struct qemu_launch *launch, const char *const *engine_options,
		       struct child_options *child_options, struct child *child,
		       struct fc_error *err)
{
	const struct record_options *options = launch->guest->options;
	const bool unrandomised = host_chooses_addresses(launch) && !can_reserve_space(launch);
	g_autoptr(GPtrArray) argv = g_ptr_array_new();
	g_autoptr(GPtrArray) envp = g_ptr_array_new();
	struct child_options whole = *child_options;

	qemu_launch_command(launch, engine_options, argv, envp);
	whole.argv = (const char *const *)argv->pdata;
	whole.envp = (const char *const *)envp->pdata;

	/* Through a copy: the descriptor that is passed is itself closed in the child. */
	AUTO_CLOSE int output =
		options->guest_output_to_stderr ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3) : -1;

	if (output >= 0)
		child_pass_fd(&whole, output, STDOUT_FILENO);
	return unrandomised ? start_unrandomised(child, &whole, err)
			    : child_start(child, &whole, err);
}

/* What the loader says when asked to load the program and only list its libraries. */
static char *ask_loader(const struct qemu_launch *launch, const char *loader)
{
	g_autoptr(GPtrArray) argv = g_ptr_array_new();
	g_autoptr(GPtrArray) envp = g_ptr_array_new();
	g_autofree char *program = g_canonicalize_filename(launch->guest->program, NULL);
	g_autofree char *path = launch->sysroot && exists_below(launch->sysroot, loader)
					? g_build_filename(launch->sysroot, loader, NULL)
					: g_strdup(loader);
	char *complaint = NULL;

	g_ptr_array_add(argv, launch->qemu);
	add_option(argv, "-L", launch->sysroot);
	add_option(argv, "-cpu", launch->guest->options->cpu);
	add_environment(launch, argv, envp);
	add_option(argv, "--", path);
	add_option(argv, "--list", program);
	g_ptr_array_add(argv, NULL);
	g_ptr_array_add(envp, NULL);
	g_spawn_sync(NULL, (char **)argv->pdata, (char **)envp->pdata, G_SPAWN_STDOUT_TO_DEV_NULL,
		     NULL, NULL, NULL, &complaint, NULL, NULL);
	return complaint;
}

/* Fails if the loader cannot find one of the program's libraries. It runs QEMU once more. */
static bool check_libraries(const struct qemu_launch *launch, struct fc_error *err)
{
	static const char marker[] = "error while loading shared libraries: ";
	const char *loader = launch_loader(launch->guest);
	g_autofree char *complaint = loader ? ask_loader(launch, loader) : NULL;
	const char *cause = complaint ? strstr(complaint, marker) : NULL;

	if (!cause)
		return true;
	cause += strlen(marker);
	return error_set(err,
			 "%s could not start, for want of %.*s; name the root that holds its "
			 "libraries with --sysroot DIR, or their folder with --env "
			 "LD_LIBRARY_PATH=DIR",
			 launch->guest->program, (int)strcspn(cause, ":\n"), cause);
}

static bool check_start(const struct engine_run *run, const struct qemu_launch *launch,
			struct fc_error *err)
{
	enum {
		LIBRARY_MISSING = 127 /* the dynamic loader's status */
	};
	const int status = run->process.status;
	g_autofree char *ending = engine_run_ending(run);

	if (WIFEXITED(status) && WEXITSTATUS(status) == LIBRARY_MISSING && !run->counts->in_exec &&
	    !check_libraries(launch, err))
		return false;
	if (!writer_sample_count(run->writer))
		return error_set(err, "%s %s before %s started; see its message above",
				 launch->qemu, ending, launch->guest->program);
	/* Every sample would count as no-cfi, and excuse any unwinder. */
	return writer_has_modules(run->writer) ||
	       error_set(err,
			 "QEMU copied %s instead of mapping it, so its code has no module; "
			 "pad the file to a whole page of the guest",
			 launch->guest->program);
}

enum engine_outcome qemu_run(struct engine_run *run,
			     enum engine_outcome (*follow)(struct engine_run *run,
							   const struct qemu_launch *qemu,
							   struct fc_error *err),
			     struct fc_error *err)
{
	__attribute__((cleanup(qemu_launch_deinit))) struct qemu_launch launch;
	const enum engine_outcome outcome = qemu_launch_init(&launch, run->launch, err)
						    ? follow(run, &launch, err)
						    : ENGINE_FAILED;

	child_kill(&run->process);
	if (outcome != ENGINE_DONE)
		return outcome;
	run->tool = qemu_version(launch.qemu);
	return check_start(run, &launch, err) ? ENGINE_DONE : ENGINE_FAILED;
}

bool qemu_examine(const struct arch *arch, char **qemu, struct fc_error *why)
{
	*qemu = qemu_find(machine_of(arch));
	return (*qemu && qemu_release(*qemu)) ||
	       error_set(why, *qemu ? "%s does not start" : "No %s",
			 *qemu ?: machine_of(arch)->qemu);
}

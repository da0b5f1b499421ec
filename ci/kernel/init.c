/*
 * The first process of a guest of `make check-kernel`. Each line of /jobs is a name and the words
 * of a command, between tabs. It runs them in /work, prints what they have left in /out, and powers
 * off.
 */
#include <fcntl.h>
#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "ci/kernel/perf_layout.h"
#include "harness/cli/command.h"

extern const struct command command_record;

static void redirect(int fd, const char *name, const char *suffix)
{
	g_autofree char *path = g_strconcat("/out/", name, suffix, NULL);

	dup2(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644), fd);
}

static void run_job(char **words)
{
	const gint64 start = g_get_monotonic_time();
	const pid_t pid = fork();
	int status = -1;

	if (!pid) {
		redirect(STDOUT_FILENO, words[0], ".out");
		redirect(STDERR_FILENO, words[0], ".log");
		exit(strcmp(words[1], "perf") == 0
			     ? perf_layout_check()
			     : (int)command_record.run((int)g_strv_length(words + 1), words + 1));
	}
	waitpid(pid, &status, 0);
	printf("job %s %d %.1f\n", words[0], status,
	       (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC);
	fflush(stdout);
}

static int print_file(const char *path, UNUSED const struct stat *status, int type)
{
	g_autofree char *bytes = NULL;
	gsize size = 0;

	if (type != FTW_F)
		return 0;
	g_file_get_contents(path, &bytes, &size, NULL);
	g_autofree char *text = g_base64_encode((const guchar *)bytes, size);

	printf("file %s %s .\n", path + strlen("/out/"), text);
	return 0;
}

int main(void)
{
	g_autofree char *jobs = NULL;

	if (getpid() != 1) {
		fputs("kernel-init runs only as the first process of a guest\n", stderr);
		return 2;
	}
	if (mount("proc", "/proc", "proc", 0, NULL) == 0 && chdir("/work") == 0)
		g_file_get_contents("/jobs", &jobs, NULL, NULL);
	for (char *rest = jobs, *line; (line = strsep(&rest, "\n")) && *line;) {
		g_auto(GStrv) words = g_strsplit(line, "\t", -1);

		run_job(words);
	}
	ftw("/out", print_file, 4);
	puts("all done");
	fflush(stdout);
	tcdrain(STDOUT_FILENO);
	return reboot(RB_POWER_OFF);
}

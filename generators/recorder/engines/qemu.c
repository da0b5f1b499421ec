#include "generators/recorder/engines/qemu.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/base/child.h"
#include "harness/base/home.h"
#include "harness/base/io.h"
#include "harness/modules/elf_fields.h"

enum {
	PROBE_ADDRESS = 0x10000000, /* free on every target */
	PROBE_SIZE = 1 << 16,	    /* the largest page of any target */
	PROBE_ENTRY = 0x100,	    /* the offset of the first instruction, past the headers */
};

char *qemu_find(const struct machine *machine)
{
	g_autofree char *provided = home_path("qemu/bin");
	const char *const folders[] = {g_getenv("FRAMECHECK_QEMU"), provided};

	for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
		if (!folders[i] || !*folders[i])
			continue;
		g_autofree char *path = g_canonicalize_filename(machine->qemu, folders[i]);

		if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
			return g_steal_pointer(&path);
	}
	return g_find_program_in_path(machine->qemu);
}

/* One recording asks several times, and each answer costs a start of QEMU. */
char *qemu_version(const char *qemu)
{
	static char *asked, *answer;
	struct fc_error ignored;

	if (g_strcmp0(asked, qemu) != 0) {
		g_free(asked);
		g_free(answer);
		asked = g_strdup(qemu);
		answer = child_output((const char *[]){qemu, "--version", NULL}, &ignored);
	}
	return answer ? g_strndup(answer, strcspn(answer, "\n")) : NULL;
}

int qemu_release(const char *qemu)
{
	g_autofree char *line = qemu_version(qemu);
	char *at = line ? strstr(line, "version ") : NULL;

	if (!at)
		return 0;
	const int major = (int)g_ascii_strtoull(at + strlen("version "), &at, 10);

	return QEMU_RELEASE(major, *at == '.' ? (int)g_ascii_strtoull(at + 1, NULL, 10) : 0);
}

const char *qemu_plugin_api_setting(int release)
{
	return release >= QEMU_RELEASE(11, 1)  ? PLUGIN_API_VARIABLE "=7"
	       : release >= QEMU_RELEASE(9, 0) ? PLUGIN_API_VARIABLE "=2"
					       : PLUGIN_API_VARIABLE "=1";
}

/*
 * A program of one segment. Its first instruction never runs, and is its own address, which suits
 * the targets whose entry point is a function descriptor too.
 */
static int probe_guest_create(const struct arch *arch)
{
	const GElf_Phdr segment = code_segment(0, PROBE_ADDRESS, PROBE_SIZE, PROBE_SIZE);
	int fd = memfd_create("framecheck-probe", MFD_CLOEXEC);
	AUTO_FIELDS file = {.arch = arch};

	fields_put_elf_header(&file, &(GElf_Ehdr){.e_type = ET_EXEC,
						  .e_entry = PROBE_ADDRESS + PROBE_ENTRY,
						  .e_phnum = 1});
	fields_put_segment_header(&file, &segment);
	fields_pad_to(&file, PROBE_ENTRY);
	fields_put_word(&file, PROBE_ADDRESS + PROBE_ENTRY);
	fields_pad_to(&file, PROBE_SIZE);
	if (fd >= 0 && !io_write_all(fd, file.buffer.bytes, file.buffer.size))
		io_close(&fd);
	return fd;
}

bool qemu_runs_plugin(const char *qemu, const struct arch *arch, struct fc_error *err)
{
	g_autofree char *plugin = home_path("framecheck-plugin.so");
	AUTO_CLOSE int guest = probe_guest_create(arch);

	if (guest < 0)
		return error_set(err, "cannot make a program to try it on: %s", g_strerror(errno));
	g_autofree char *program = g_strdup_printf("/proc/%d/fd/%d", getpid(), guest);
	g_autoptr(GString) option = g_string_new(plugin);
	g_autoptr(GError) error = NULL;
	g_autofree char *said = NULL;
	g_autofree char *complaint = NULL;

	g_string_replace(option, ",", ",,", 0);
	g_string_prepend(option, "file=");
	g_string_append_printf(option, ",probe=%s", arch->name);
	const char *argv[] = {qemu, "-plugin", option->str, program, NULL};
	const char *envp[] = {qemu_plugin_api_setting(qemu_release(qemu)), NULL};

	if (!g_spawn_sync(NULL, (char **)argv, (char **)envp, G_SPAWN_DEFAULT, NULL, NULL, &said,
			  &complaint, NULL, &error))
		return error_set(err, "%s", error->message);
	if (g_str_has_suffix(said, PROBE_PASSED))
		return true;
	if (strstr(complaint, "unknown option"))
		return error_set(err, "it was built without plugins");
	return error_set(err, "%.*s", (int)strcspn(complaint, "\n"),
			 *complaint ? complaint : "it ended without loading the plugin");
}

#include "harness/adapters/elfutils/client.h"

#include <fcntl.h>
#include <stdlib.h>

#include "harness/adapters/kit_holdings.h"
#include "harness/base/io.h"
#include "harness/base/macros.h"

struct client_module {
	struct client_module *next;
	char *name, *path, *debug_path;
	uint64_t start, end;
	bool reported;
};

struct client_process {
	struct client_process *next;
	struct process process;
	struct client_module *modules;
	Elf *elf; /* ours, as the client's of /proc/PID/exe is; it has no descriptor */
};

/* The header promises nothing about threads that share a tracker, so each gets its own. */
static void *trackers[TRACKER_THREADS];
static unsigned tracker_count;
static struct client_process *processes;

/* A file that is not where its name says needs the finder that the header tells clients to write.
 */
static int find_elf(Dwfl_Module *mod, void **userdata, const char *name, Dwarf_Addr base,
		    char **file_name, Elf **elf)
{
	const struct client_module *module = *userdata;

	if (strcmp(name, module->path) == 0)
		return libdw.dwflst_tracker_linux_proc_find_elf(mod, userdata, name, base,
								file_name, elf);
	void *tracker = libdw.dwflst_module_gettracker(mod);
	int fd = libdw.dwflst_tracker_find_cached_elf(tracker, name, module->path, file_name, elf);

	if (fd < 0 && (fd = open(module->path, O_RDONLY | O_CLOEXEC)) >= 0) {
		*file_name = adapter_need(strdup(name), "memory");
		*elf = libdw.elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
		libdw.dwflst_tracker_cache_elf(tracker, name, *file_name, *elf, fd);
	}
	return fd;
}

static int find_debuginfo(UNUSED Dwfl_Module *mod, void **userdata, UNUSED const char *name,
			  UNUSED Dwarf_Addr base, UNUSED const char *file_name,
			  UNUSED const char *link, UNUSED GElf_Word crc, UNUSED char **found)
{
	const struct client_module *module = *userdata;

	return *module->debug_path ? open(module->debug_path, O_RDONLY | O_CLOEXEC) : -1;
}

static const Dwfl_Callbacks callbacks = {.find_elf = find_elf, .find_debuginfo = find_debuginfo};

static struct client_process **find_link(uint32_t pid)
{
	struct client_process **link = &processes;

	while (*link && (*link)->process.pid != pid)
		link = &(*link)->next;
	return link;
}

static void forget(struct client_process **link)
{
	struct client_process *process = *link;

	*link = process->next;
	for (struct client_module *module = process->modules, *next; module; module = next) {
		next = module->next;
		free(module->name);
		free(module->path);
		free(module->debug_path);
		free(module);
	}
	libdw.elf_end(process->elf);
	free(process);
}

struct holdings client_command(enum tracker_command command, bool threaded)
{
	if (command == TRACKER_BEGIN || command == TRACKER_END) {
		while (tracker_count)
			libdw.dwflst_tracker_end(trackers[--tracker_count]);
		while (processes)
			forget(&processes);
	}
	while (command == TRACKER_BEGIN && tracker_count < (threaded ? TRACKER_THREADS : 1))
		trackers[tracker_count++] =
			adapter_need(libdw.dwflst_tracker_begin(&callbacks), "a tracker");
	return kit_holdings();
}

bool client_is_active(void)
{
	return tracker_count;
}

void client_map(const struct map_message *map)
{
	struct client_process *process = *find_link(map->pid);

	if (!*map->path)
		return;
	if (!process) {
		process = adapter_need(malloc(sizeof(*process)), "memory");
		*process = (struct client_process){.next = processes, .process.pid = map->pid};
		processes = process;
	}
	struct client_module *module = adapter_need(malloc(sizeof(*module)), "memory");
	AUTO_CLOSE int fd = open(map->path, O_RDONLY | O_CLOEXEC);
	Elf *elf = adapter_need(libdw.elf_begin(fd, ELF_C_READ_MMAP, NULL), map->path);

	*module = (struct client_module){.next = process->modules,
					 .name = adapter_need(strdup(map->name), "memory"),
					 .path = adapter_need(strdup(map->path), "memory"),
					 .debug_path =
						 adapter_need(strdup(map->debug_path), "memory"),
					 .start = map->start,
					 .end = map->end};
	process->modules = module;
	/* The client reports every mapped file, ELF or not. */
	if (module_extent(elf, map, &module->start, &module->end) && !process->elf)
		process->elf = elf;
	else
		libdw.elf_end(elf);
}

void client_exit(uint32_t pid)
{
	struct client_process **link = find_link(pid);

	libdw.dwfl_end(libdw.dwflst_tracker_find_pid(trackers[pid % tracker_count], (pid_t)pid,
						     NULL, NULL));
	if (*link)
		forget(link);
}

static Dwfl *begin_process(void *tracker, UNUSED pid_t pid, void *arg)
{
	struct client_process *process = arg;

	process->process.attached = false;
	for (struct client_module *module = process->modules; module; module = module->next)
		module->reported = false;
	return libdw.dwflst_tracker_dwfl_begin(tracker);
}

struct process *client_prepare(uint32_t pid, Elf **elf)
{
	struct client_process *process = *find_link(pid);
	void **userdata;

	*elf = process ? process->elf : NULL;
	if (!*elf)
		return NULL;
	Dwfl *dwfl = adapter_need(libdw.dwflst_tracker_find_pid(trackers[pid % tracker_count],
								(pid_t)pid, begin_process, process),
				  "a Dwfl");

	for (struct client_module *m = process->modules; m && !m->reported; m = m->next) {
		libdw.dwfl_report_begin_add(dwfl);
		if (libdw.dwfl_module_info(
			    libdw.dwfl_report_module(dwfl, m->name, m->start, m->end), &userdata,
			    NULL, NULL, NULL, NULL, NULL, NULL))
			*userdata = m;
		libdw.dwfl_report_end(dwfl, NULL, NULL);
		m->reported = true;
	}
	process->process.dwfl = dwfl;
	return &process->process;
}

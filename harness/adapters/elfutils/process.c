#include "harness/adapters/elfutils/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/base/io.h"

static struct process *processes;
static void *tracker;

void *adapter_need(void *pointer, const char *what)
{
	if (!pointer) {
		fprintf(stderr, "adapter: cannot get %s\n", what);
		exit(2);
	}
	return pointer;
}

/* Not under an emulator that moves addresses, nor in a sandbox. */
static bool shows_in_proc(const void *image)
{
	AUTO_CLOSE int fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	char magic[SELFMAG];

	return pread(fd, magic, SELFMAG, (off_t)(uintptr_t)image) == SELFMAG &&
	       memcmp(magic, image, SELFMAG) == 0;
}

/* libdw reads a live process, for which the adapter stands in. False if it could not. */
static bool lend_memory(Dwfl_Module *mod, void **userdata, const char *name, Elf **elf)
{
	const struct mapped_file *file = *userdata;
	const size_t size = (size_t)(file->load_end - file->load_start);
	void *image = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file->fd, 0);
	const bool can = shows_in_proc(adapter_need(image == MAP_FAILED ? NULL : image, "memory"));
	char *no_name = NULL;

	if (can)
		libdw.dwfl_linux_proc_find_elf(mod, userdata, name, (uintptr_t)image, &no_name,
					       elf);
	munmap(image, size);
	return can;
}

/* It may give an Elf, a descriptor or a name. A tracker would keep a file that has a name. */
static int find_elf(Dwfl_Module *mod, void **userdata, const char *name, UNUSED Dwarf_Addr base,
		    char **file_name, Elf **elf)
{
	const struct mapped_file *file = *userdata;

	if (file->is_in_memory && lend_memory(mod, userdata, name, elf))
		return -1;
	if (!tracker && asprintf(file_name, "/proc/self/fd/%d", file->fd) > 0)
		return -1;
	return fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
}

/* Never debuginfod or the system's debug files: they would change verdicts from host to host. */
static int find_debuginfo(UNUSED Dwfl_Module *mod, void **userdata, UNUSED const char *name,
			  UNUSED Dwarf_Addr base, UNUSED const char *file_name,
			  UNUSED const char *link, UNUSED GElf_Word crc, UNUSED char **found)
{
	const struct mapped_file *file = *userdata;

	return file->debug_fd < 0 ? -1 : fcntl(file->debug_fd, F_DUPFD_CLOEXEC, 0);
}

static const Dwfl_Callbacks callbacks = {.find_elf = find_elf, .find_debuginfo = find_debuginfo};

void process_use_tracker(void)
{
	tracker = adapter_need(libdw.dwflst_tracker_begin(&callbacks), "a tracker");
}

static struct process **find_link(uint32_t pid)
{
	struct process **link = &processes;

	while (*link && (*link)->pid != pid)
		link = &(*link)->next;
	return link;
}

static struct process *process_of(uint32_t pid)
{
	struct process **link = find_link(pid);

	if (!*link) {
		*link = adapter_need(calloc(1, sizeof(**link)), "memory");
		(*link)->pid = pid;
		(*link)->dwfl = adapter_need(tracker ? libdw.dwflst_tracker_dwfl_begin(tracker)
						     : libdw.dwfl_begin(&callbacks),
					     "a Dwfl");
	}
	return *link;
}

static void file_destroy(struct mapped_file *file)
{
	libdw.elf_end(file->elf);
	io_close(&file->fd);
	io_close(&file->debug_fd);
	free(file->name);
	free(file);
}

/* libdw takes a module's start to be that of its first segment, rounded down to its alignment. */
bool module_extent(Elf *elf, const struct map_message *map, uint64_t *start, uint64_t *end)
{
	uint64_t low = UINT64_MAX, high = 0, bias = 0, least = 0;
	bool found = false;
	GElf_Phdr segment;

	for (int i = 0; libdw.gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		if (low == UINT64_MAX)
			low = segment.p_vaddr & -segment.p_align;
		high = segment.p_vaddr + segment.p_memsz;
		/* Two segments may share a page of the file. A mapping starts nearest to its own.
		 */
		const uint64_t gap = (uint64_t)llabs((long long)(segment.p_offset - map->offset));

		if ((!found || gap < least) && segment.p_flags & PF_X &&
		    map->offset < segment.p_offset + segment.p_filesz) {
			bias = map->start - map->offset + segment.p_offset - segment.p_vaddr;
			least = gap;
			found = true;
		}
	}
	if (found) {
		*start = bias + low;
		*end = bias + high;
	}
	return found;
}

static void keep_bare_code(struct process *process, const struct map_message *map)
{
	struct mapped_file *file = adapter_need(malloc(sizeof(*file)), "memory");

	*file = (struct mapped_file){.next = process->files,
				     .start = map->start,
				     .end = map->end,
				     .fd = memfd_create("code", MFD_CLOEXEC),
				     .debug_fd = -1};
	process->files =
		adapter_need(io_write_all(file->fd, map->code, map->code_size) ? file : NULL,
			     "a file in memory");
}

void process_map(const struct map_message *map)
{
	struct process *process = process_of(map->pid);

	process_unmap(map->pid, map->start, map->end);
	if (map->code_size)
		keep_bare_code(process, map);
	if (!*map->path)
		return;
	struct mapped_file *file = adapter_need(calloc(1, sizeof(*file)), "memory");

	file->start = map->start;
	file->end = map->end;
	file->offset = map->offset;
	file->name = adapter_need(strdup(map->name), "memory");
	file->fd = open(map->path, O_RDONLY | O_CLOEXEC);
	file->debug_fd = *map->debug_path ? open(map->debug_path, O_RDONLY | O_CLOEXEC) : -1;
	adapter_need(file->fd < 0 ? NULL : file, map->path);
	file->elf = libdw.elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
	if (!module_extent(file->elf, map, &file->load_start, &file->load_end)) {
		file_destroy(file);
		return;
	}
	file->next = process->files;
	process->files = file;
	process->modules_changed = true;
}

static int on_removal(UNUSED Dwfl_Module *mod, UNUSED void *userdata, UNUSED const char *name,
		      UNUSED Dwarf_Addr base, UNUSED void *arg)
{
	return DWARF_CB_OK;
}

static void report_modules(struct process *process)
{
	void **userdata;

	libdw.dwfl_report_begin(process->dwfl);
	for (struct mapped_file *file = process->files; file; file = file->next) {
		Dwfl_Module *module =
			file->unmapped || !file->elf
				? NULL
				: libdw.dwfl_report_module(process->dwfl, file->name,
							   file->load_start, file->load_end);

		if (libdw.dwfl_module_info(module, &userdata, NULL, NULL, NULL, NULL, NULL, NULL))
			*userdata = file;
	}
	libdw.dwfl_report_end(process->dwfl, on_removal, NULL);
	process->modules_changed = false;
}

void process_unmap(uint32_t pid, uint64_t start, uint64_t end)
{
	struct process *process = process_of(pid);
	bool removed = false;

	for (struct mapped_file **link = &process->files; *link;) {
		struct mapped_file *file = *link;

		if (!file->unmapped && file->start < end && start < file->end)
			removed = file->unmapped = true;
		if (file->unmapped && !file->lent) {
			*link = file->next;
			file_destroy(file);
		} else {
			link = &file->next;
		}
	}
	/* At once: libdw would take a successor of the same name and extent for the same module. */
	if (removed)
		report_modules(process);
}

void process_exit(uint32_t pid)
{
	struct process **link = find_link(pid), *process = *link;

	if (!process)
		return;
	*link = process->next;
	libdw.dwfl_end(process->dwfl);
	for (struct mapped_file *file = process->files, *next; file; file = next) {
		next = file->next;
		file_destroy(file);
	}
	free(process);
}

/*
 * libdw goes by the name. For a deleted file it reads the process that it is attached to, which is
 * the adapter's own only through the callbacks.
 */
static void move_to_memory(struct mapped_file *file)
{
	char name[32] = "/forged (deleted)";

	if (tracker)
		snprintf(name, sizeof(name), "[vdso: %d]", (int)getpid());
	free(file->name);
	file->name = adapter_need(strdup(name), "memory");
	file->is_in_memory = true;
}

struct process *process_prepare(const struct sample_message *sample)
{
	struct process *process = process_of(sample->pid);

	for (struct mapped_file *file = process->files;
	     file && !process->attached && sample->flags & SAMPLE_HAS_NO_FILES; file = file->next)
		move_to_memory(file);
	if (process->modules_changed)
		report_modules(process);
	return process;
}

bool process_read_code(const struct process *process, uint64_t address, void *bytes, size_t size)
{
	for (const struct mapped_file *file = process->files; file; file = file->next) {
		if (!file->unmapped && address >= file->start && address < file->end)
			return size <= file->end - address &&
			       pread(file->fd, bytes, size,
				     (off_t)(file->offset + address - file->start)) ==
				       (ssize_t)size;
	}
	return false;
}

Elf *process_lend_elf(struct process *process, uint64_t address)
{
	struct mapped_file *chosen = NULL;

	for (struct mapped_file *file = process->files; file; file = file->next) {
		if (file->elf &&
		    (!chosen || (!file->unmapped && address >= file->start && address < file->end)))
			chosen = file;
	}
	if (!chosen)
		return NULL;
	chosen->lent = true;
	return chosen->elf;
}

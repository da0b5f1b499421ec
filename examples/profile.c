/*
 * A sampling profiler on perf_event_open and libframecheck. It runs a command, with its threads and
 * children, and prints one line for each call path, as flame graph tools take them:
 *
 *   cc -D_GNU_SOURCE profile.c $(pkg-config --cflags --libs libframecheck libdw) -o profile
 *   ./profile COMMAND [ARG...] >stacks.folded
 *
 * The command's output goes to standard error. The exit status is 77 if the kernel refuses.
 */
#include <elfutils/libdwfl.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <framecheck.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	SAMPLES_PER_SECOND = 499,
	STACK_BYTES = 16 * 1024,
	RING_BYTES = 512 * 1024, /* what an unprivileged user may lock for each CPU */
	POLL_MICROSECONDS = 5000,
	EXIT_SKIPPED = 77,
};

/* The records that we ask for; see perf_event_open(2). All but a sample end with their time. */
union record {
	struct perf_event_header header;
	struct {
		struct perf_event_header header;
		pid_t pid, tid;
		uint64_t time, abi;
		uint64_t words[]; /* the registers, the stack's room, its bytes, its size */
	} sample;
	struct {
		struct perf_event_header header;
		pid_t pid, tid;
		uint64_t start, size, offset;
		char name[];
	} mmap;
	struct {
		struct perf_event_header header;
		pid_t pid, tid;
		char name[];
	} comm;
	struct {
		struct perf_event_header header;
		pid_t pid, parent_pid, tid, parent_tid;
	} task;
	struct {
		struct perf_event_header header;
		uint64_t id, count;
	} lost;
	uint64_t room[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

struct symbol {
	uint64_t start, end;
	const char *name;
};

/* A node of a tsearch() tree: a call path with its count, or a file with its symbols. */
struct item {
	char *key;
	size_t count;
	Dwfl *dwfl;
	Dwfl_Module *module;
	struct symbol *symbols; /* by address, once they are needed */
};

static struct fc_tracker *tracker;
static struct fc_trace *trace;
static struct utsname host;
static uint64_t regs_mask;
static struct perf_event_mmap_page **rings;
static size_t ring_count;
static void *stacks, *paths, *files; /* a stack has addresses where a path has names */
static uint64_t samples, lost;

static void *need(void *pointer)
{
	if (!pointer)
		errx(1, "out of memory");
	return pointer;
}

static int compare_items(const void *a, const void *b)
{
	return strcmp(((const struct item *)a)->key, ((const struct item *)b)->key);
}

static struct item *item_for(void **tree, const char *key)
{
	struct item **found = tfind(&(struct item){.key = (char *)key}, tree, compare_items);

	if (found)
		return *found;
	struct item *item = need(calloc(1, sizeof(*item)));

	item->key = need(strdup(key));
	need(tsearch(item, tree, compare_items));
	return item;
}

/* It is opened at once, since it may be gone by the time that names are looked up. */
static struct item *file_of(const struct fc_module *module)
{
	static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_build_id_find_debuginfo};
	struct item *file = item_for(&files, module ? fc_module_name(module) : "[unknown]");

	if (!file->dwfl) {
		file->dwfl = need(dwfl_begin(&callbacks));
		file->module = dwfl_report_elf(file->dwfl, file->key, file->key, -1, 0, true);
		dwfl_report_end(file->dwfl, NULL, NULL);
	}
	return file;
}

static int compare_starts(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* dwfl_module_addrname() would read the whole table for each address. */
static void sort_symbols(struct item *file)
{
	const int count = dwfl_module_getsymtab(file->module);

	file->symbols = need(calloc(count > 0 ? count : 1, sizeof(*file->symbols)));
	for (int i = 1; i < count; i++) {
		GElf_Sym sym;
		GElf_Addr start;
		const char *name =
			dwfl_module_getsym_info(file->module, i, &sym, &start, NULL, NULL, NULL);

		if (name && sym.st_size && GELF_ST_TYPE(sym.st_info) == STT_FUNC)
			file->symbols[file->count++] =
				(struct symbol){start, start + sym.st_size, name};
	}
	qsort(file->symbols, file->count, sizeof(*file->symbols), compare_starts);
}

static int compare_address(const void *key, const void *element)
{
	const uint64_t address = *(const uint64_t *)key;
	const struct symbol *symbol = element;

	return (address >= symbol->end) - (address < symbol->start);
}

static const char *function_at(struct item *file, uint64_t address)
{
	if (!file->symbols)
		sort_symbols(file);
	const struct symbol *found =
		bsearch(&address, file->symbols, file->count, sizeof(*found), compare_address);

	return found ? found->name : basename(file->key);
}

/* A semicolon or a line break in a name would change what the line means. */
static void put_name(FILE *line, const char *name)
{
	for (; *name; name++)
		fputc(*name == ';' || (unsigned char)*name < ' ' ? '_' : *name, line);
}

/* The rings hold some 60 ms, and reading a large program's symbols takes longer: so names wait. */
static void on_sample(const union record *record)
{
	const size_t n_regs = record->sample.abi ? (size_t)__builtin_popcountll(regs_mask) : 0;
	const uint64_t *stack = &record->sample.words[n_regs + 1], room = stack[-1];
	const struct fc_sample sample = {
		.size = sizeof(sample),
		.pid = record->sample.pid,
		.regs = record->sample.words,
		.n_regs = n_regs,
		.perf_mask = regs_mask,
		.perf_abi = record->sample.abi,
		.stack = stack,
		.stack_size = room ? stack[room / sizeof(*stack)] : 0,
	};
	struct fc_thread thread = {.size = sizeof(thread), .name = "[unknown]"};
	char *path;
	size_t size;
	FILE *line = need(open_memstream(&path, &size));

	fc_thread_get(tracker, record->sample.tid, &thread);
	put_name(line, thread.name);
	const enum fc_status status = fc_unwind_trace(tracker, &sample, trace);

	if (fc_trace_stop(trace) != FC_STOP_END_OF_STACK)
		fprintf(line, ";[%s]",
			status ? fc_status_string(status) : fc_stop_string(fc_trace_stop(trace)));
	for (size_t i = fc_trace_count(trace); i-- > 0;) {
		const struct fc_frame *frame = fc_trace_frame(trace, i);
		const struct fc_module *module = fc_frame_module(frame);

		fprintf(line, "\n%p %" PRIx64, (void *)file_of(module),
			module ? fc_frame_lookup_pc(frame) - fc_module_bias(module) : 0);
	}
	fclose(line);
	item_for(&stacks, need(path))->count++;
	samples++;
	free(path);
}

static void on_mmap(const union record *record)
{
	struct fc_mapping mapping = {
		.size = sizeof(mapping),
		.name = record->mmap.name,
		.start = record->mmap.start,
		.end = record->mmap.start + record->mmap.size,
		.offset = record->mmap.offset,
	};

	/* The vDSO is in no file, but a process of our own word size has the same one as we do. */
	if (strcmp(mapping.name, "[vdso]") != 0) {
		mapping.path = mapping.name;
	} else if ((mapping.start > UINT32_MAX) == (sizeof(void *) == 8)) {
		mapping.bytes = (const void *)getauxval(AT_SYSINFO_EHDR);
		mapping.bytes_size = record->mmap.size;
	}
	/* If the file cannot be read, walks that reach it say "no CFI". */
	fc_process_map(tracker, record->mmap.pid, &mapping);
}

static void on_record(const union record *record)
{
	struct fc_thread parent = {.size = sizeof(parent)};

	switch (record->header.type) {
	case PERF_RECORD_SAMPLE:
		on_sample(record);
		break;
	case PERF_RECORD_MMAP:
		on_mmap(record);
		break;
	case PERF_RECORD_COMM:
		if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
			fc_process_remove(tracker, record->comm.pid);
		fc_thread_add(tracker, record->comm.pid, record->comm.tid, record->comm.name, 0);
		break;
	case PERF_RECORD_FORK:
		if (record->task.pid != record->task.parent_pid)
			fc_process_fork(tracker, record->task.parent_pid, record->task.pid);
		fc_thread_get(tracker, record->task.parent_tid, &parent);
		fc_thread_add(tracker, record->task.pid, record->task.tid, parent.name, 0);
		break;
	case PERF_RECORD_EXIT:
		fc_thread_remove(tracker, record->task.tid);
		if (fc_process_threads(tracker, record->task.pid, NULL, 0) == 0)
			fc_process_remove(tracker, record->task.pid);
		break;
	case PERF_RECORD_LOST:
		lost += record->lost.count;
		break;
	default:
		break;
	}
}

/* The word at OFFSET in the ring's next record, which may wrap round. */
static uint64_t ring_word(const struct perf_event_mmap_page *ring, size_t offset)
{
	const uint64_t *words = (const void *)((const char *)ring + ring->data_offset);

	return words[(ring->data_tail + offset) % ring->data_size / sizeof(*words)];
}

/* Each CPU has a ring, and a mapping must be seen before the samples in it: take the oldest. */
static bool take_record(union record *record)
{
	struct perf_event_mmap_page *oldest = NULL;
	uint64_t oldest_time = UINT64_MAX;

	for (size_t i = 0; i < ring_count; i++) {
		if (rings[i]->data_tail == __atomic_load_n(&rings[i]->data_head, __ATOMIC_ACQUIRE))
			continue;
		record->room[0] = ring_word(rings[i], 0);
		const uint64_t time =
			ring_word(rings[i], record->header.type == PERF_RECORD_SAMPLE
						    ? offsetof(union record, sample.time)
						    : record->header.size - sizeof(time));

		if (time < oldest_time) {
			oldest = rings[i];
			oldest_time = time;
		}
	}
	if (!oldest)
		return false;
	record->room[0] = ring_word(oldest, 0);
	for (size_t i = 1; i < record->header.size / sizeof(uint64_t); i++)
		record->room[i] = ring_word(oldest, i * sizeof(uint64_t));
	__atomic_store_n(&oldest->data_tail, oldest->data_tail + record->header.size,
			 __ATOMIC_RELEASE);
	return true;
}

static void open_rings(pid_t child)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 1000000000 / SAMPLES_PER_SECOND,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER,
		.sample_regs_user = regs_mask,
		.sample_stack_user = STACK_BYTES,
		.disabled = 1,
		.enable_on_exec = 1,
		.inherit = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.mmap = 1,
		.comm = 1,
		.task = 1,
		.sample_id_all = 1,
	};
	const long cpus = sysconf(_SC_NPROCESSORS_CONF);

	rings = need(calloc(cpus, sizeof(void *)));
	ring_count = 0;
	for (int cpu = 0; cpu < cpus; cpu++) {
		const int fd = (int)syscall(SYS_perf_event_open, &attr, child, cpu, -1, 0);

		if (fd < 0 && errno == ENODEV) /* the CPU is offline */
			continue;
		if (fd < 0)
			err(EXIT_SKIPPED,
			    "skipped: perf_event_open (see kernel.perf_event_paranoid)");
		void *ring = mmap(NULL, getpagesize() + RING_BYTES, PROT_READ | PROT_WRITE,
				  MAP_SHARED, fd, 0);

		if (ring == MAP_FAILED)
			err(EXIT_SKIPPED, "skipped: mmap (see kernel.perf_event_mlock_kb)");
		rings[ring_count++] = ring;
	}
}

/* The child waits until the events exist, and gives up if we exit first. */
static pid_t start(char **command)
{
	int gate[2];
	char go = 0;
	const pid_t child = pipe2(gate, O_CLOEXEC) == 0 ? fork() : -1;

	if (child < 0)
		err(1, "cannot start %s", command[0]);
	if (child == 0) {
		close(gate[1]);
		if (read(gate[0], &go, 1) != 1)
			_exit(1);
		dup2(STDERR_FILENO, STDOUT_FILENO);
		execvp(command[0], command);
		err(127, "cannot run %s", command[0]);
	}
	open_rings(child);
	if (write(gate[1], &go, 1) != 1)
		err(1, "cannot start %s", command[0]);
	return child;
}

/* A stack's first line is the start of its path, and each other line a file and an address. */
static void name_stack(const void *node, VISIT visit, int depth)
{
	const struct item *stack = *(struct item *const *)node;
	char *path;
	size_t size;

	(void)depth;
	if (visit != postorder && visit != leaf)
		return;
	FILE *line = need(open_memstream(&path, &size));
	char *rest = strchrnul(stack->key, '\n');

	fwrite(stack->key, 1, rest - stack->key, line);
	while (*rest) {
		struct item *file = (struct item *)(uintptr_t)strtoull(rest, &rest, 16);

		fputc(';', line);
		put_name(line, function_at(file, strtoull(rest, &rest, 16)));
	}
	fclose(line);
	item_for(&paths, need(path))->count += stack->count;
	free(path);
}

static void print_path(const void *node, VISIT visit, int depth)
{
	const struct item *path = *(struct item *const *)node;

	(void)depth;
	if (visit == postorder || visit == leaf)
		printf("%s %zu\n", path->key, path->count);
}

/* uname names a model where libframecheck names a family: i686 and armv7l, for instance. */
static const char *target_of_machine(const char *machine)
{
	if (fnmatch("i?86", machine, 0) == 0)
		return "i386";
	if (fnmatch("armv*l", machine, 0) == 0)
		return "arm";
	return strcmp(machine, "mips64") == 0 ? "mips64el" : machine;
}

int main(int argc, char **argv)
{
	static union record record;
	int status = 0;

	if (argc < 2)
		errx(2, "usage: profile COMMAND [ARG...]");
	uname(&host);
	regs_mask = fc_arch_perf_mask(target_of_machine(host.machine));
	if (!regs_mask)
		errx(EXIT_SKIPPED, "skipped: libframecheck knows no perf registers of %s",
		     host.machine);
	tracker = need(fc_tracker_create());
	trace = need(fc_trace_create());
	/* JIT code has frame pointers and no CFI. fc_frame_method() tells which frames are guesses.
	 */
	const uint64_t fallbacks = FC_FALLBACK_SIGNAL_TRAMPOLINE | FC_FALLBACK_PLT |
				   FC_FALLBACK_FRAME_POINTER | FC_FALLBACK_POPPED_SLOT;

	fc_tracker_set(tracker, FC_ATTR_FALLBACKS, &fallbacks, sizeof(fallbacks));
	const pid_t child = start(argv + 1);

	signal(SIGINT, SIG_IGN); /* Ctrl-C ends the command, and the profile is still printed */
	for (bool running = true; running; usleep(POLL_MICROSECONDS)) {
		running = waitpid(child, &status, WNOHANG) == 0;
		while (take_record(&record))
			on_record(&record);
	}
	twalk(stacks, name_stack);
	twalk(paths, print_path);
	if (lost)
		warnx("%" PRIu64 " records were lost, and %" PRIu64 " samples kept", lost, samples);
	fc_trace_destroy(trace);
	fc_tracker_destroy(tracker);
	if (fflush(stdout) != 0)
		err(1, "cannot write the profile");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

#include "generators/recorder/engines/native_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "generators/recorder/engines/registrars.h"
#include "generators/recorder/truth/hostmaps.h"
#include "harness/base/io.h"

struct protection {
	uint64_t start, end;
	int rights;
};

struct maps_line {
	uint64_t start, end, offset, inode;
	char rights[5];
	const char *name;
};

/* Cuts *TEXT, a maps file, after its first line. */
static bool take_line(char **text, struct maps_line *line)
{
	const char *words = *text ? strsep(text, "\n") : "";
	int size = 0;

	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote them */
	sscanf(words, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &line->start,
	       &line->end, line->rights, &line->offset, &line->inode, &size);
	line->name = words + size;
	return size;
}

static bool read_memory(const struct watch *watch, uint64_t address, void *bytes, size_t size)
{
	return pread(watch->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

static bool write_memory(const struct watch *watch, uint64_t address, const void *bytes,
			 size_t size)
{
	return pwrite(watch->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

struct breakpoint *watch_breakpoint(const struct watch *watch, uint64_t address)
{
	return g_hash_table_size(watch->breakpoints)
		       ? g_hash_table_lookup(watch->breakpoints, &address)
		       : NULL;
}

void watch_read_code(void *context, uint64_t pc, uint8_t *code)
{
	const struct watch *watch = context;
	const ssize_t size = pread(watch->memory, code, MAX_INSN_SIZE, (off_t)pc);
	const unsigned step = watch->native->breakpoint.size;

	memset(code + MAX(size, 0), 0, (size_t)(MAX_INSN_SIZE - MAX(size, 0)));
	for (unsigned at = 0; at + step <= MAX_INSN_SIZE; at += step) {
		const struct breakpoint *breakpoint =
			code[at] == (uint8_t)*watch->native->breakpoint.code
				? watch_breakpoint(watch, pc + at)
				: NULL;

		if (breakpoint && breakpoint->is_planted)
			memcpy(code + at, breakpoint->original, step);
	}
}

static struct breakpoint *breakpoint_at(struct watch *watch, uint64_t address)
{
	struct breakpoint *breakpoint = watch_breakpoint(watch, address);

	if (!breakpoint) {
		breakpoint = g_new0(struct breakpoint, 1);
		breakpoint->address = address;
		g_hash_table_add(watch->breakpoints, breakpoint);
	}
	g_hash_table_add(watch->unsettled, breakpoint);
	return breakpoint;
}

/* A breakpoint in shared memory would reach a file or another process. */
static bool is_private(const struct watch *watch, uint64_t address)
{
	g_autofree char *text = hostmaps_text(watch->pid, NULL);
	struct maps_line line;

	for (char *rest = text; take_line(&rest, &line);) {
		if (address >= line.start && address < line.end)
			return line.rights[3] == 'p';
	}
	return true;
}

/* False if the memory cannot be written. Code that the program has put there since stays. */
static bool plant(const struct watch *watch, struct breakpoint *breakpoint, bool is_planted)
{
	const struct patch *patch = &watch->native->breakpoint;
	uint8_t now[MAX_PATCH_SIZE];

	if (breakpoint->is_planted == is_planted)
		return true;
	breakpoint->is_planted = false;
	if (!read_memory(watch, breakpoint->address, now, patch->size))
		return true;
	if (!is_planted)
		return memcmp(now, patch->code, patch->size) != 0 ||
		       write_memory(watch, breakpoint->address, breakpoint->original, patch->size);
	if (!breakpoint->was_planted && !breakpoint->pace.name &&
	    !is_private(watch, breakpoint->address))
		return false;
	memcpy(breakpoint->original, now, patch->size);
	breakpoint->is_planted = write_memory(watch, breakpoint->address, patch->code, patch->size);
	breakpoint->was_planted |= breakpoint->is_planted;
	return breakpoint->is_planted;
}

static bool is_watched_entry(const struct watch *watch, const struct breakpoint *breakpoint)
{
	return watch->chooser &&
	       (breakpoint->is_registrar || (breakpoint->pace.name && !breakpoint->may_be_data &&
					     !breakpoint->pace.rests_until));
}

static bool is_wanted(const struct watch *watch, const struct breakpoint *breakpoint)
{
	return breakpoint->pins || breakpoint->awaiters || is_watched_entry(watch, breakpoint);
}

void watch_await(struct watch *watch, uint64_t address, bool is_awaited)
{
	struct breakpoint *breakpoint = breakpoint_at(watch, address);

	breakpoint->awaiters += is_awaited ? 1 : -(breakpoint->awaiters > 0);
}

/* Other threads may be running free, so one that is wanted for them stays. */
bool watch_pin(struct watch *watch, uint64_t address, bool is_pinned)
{
	struct breakpoint *breakpoint = breakpoint_at(watch, address);

	breakpoint->pins += is_pinned ? 1 : -(breakpoint->pins > 0);
	return plant(watch, breakpoint, is_wanted(watch, breakpoint));
}

static bool wants_guards(const struct watch *watch)
{
	return watch->chooser && !watch->area_pace.rests_until;
}

bool watch_covers(const struct watch *watch, uint64_t pc)
{
	const struct breakpoint *breakpoint = watch_breakpoint(watch, pc);

	return (breakpoint && is_wanted(watch, breakpoint)) ||
	       (wants_guards(watch) && chosen_find(watch->chosen.areas, pc));
}

bool watch_blocks(const struct watch *watch, uint64_t pc)
{
	const struct breakpoint *breakpoint = watch_breakpoint(watch, pc);

	return (breakpoint && breakpoint->is_planted) ||
	       (watch->is_guarded && chosen_find(watch->chosen.areas, pc));
}

static int rights_at(const struct watch *watch, uint64_t address)
{
	for (guint i = watch->protections->len; i-- > 0;) {
		const struct protection *part =
			&g_array_index(watch->protections, struct protection, i);

		if (address >= part->start && address < part->end)
			return part->rights;
	}
	return PROT_READ | PROT_EXEC;
}

/* The system call is written into the padding of the vDSO's ELF header, which nothing reads. */
static bool guard(struct watch *watch, struct native_guest *guest, bool is_guarded,
		  struct fc_error *err)
{
	const struct patch *patch = &watch->native->syscall;
	const uint64_t pc = watch->vdso + EI_NIDENT - MAX_PATCH_SIZE;
	const GArray *areas = watch->chosen.areas;
	int64_t result = 0;

	watch->is_guarded = is_guarded;
	watch->has_new_area = false;
	if (areas->len && (!watch->vdso || !write_memory(watch, pc, patch->code, patch->size)))
		return !native_guest_refresh(guest) ||
		       error_set(err,
				 "--module needs a vDSO that can be written to; use --function");
	for (guint i = 0; !result && i < areas->len; i++) {
		const struct chosen_range *area = &g_array_index(areas, struct chosen_range, i);
		const int rights = rights_at(watch, area->start) & ~(is_guarded ? PROT_EXEC : 0);

		result = native_guest_syscall(
			guest, pc, watch->native->mprotect,
			(const uint64_t[]){area->start, area->end - area->start, (uint64_t)rights});
	}
	if (areas->len)
		write_memory(watch, pc, (const uint8_t[MAX_PATCH_SIZE]){0}, patch->size);
	/* Another thread may just have unmapped it. */
	return !result || result == -ESRCH || result == -ENOMEM ||
	       error_set(err,
			 "--module needs mprotect, which the program may not call (%s); use "
			 "--function",
			 g_strerror((int)-result));
}

bool watch_open(struct watch *watch, struct native_guest *guest, uint64_t pc, struct fc_error *err)
{
	struct breakpoint *breakpoint = watch_breakpoint(watch, pc);

	if (breakpoint && breakpoint->is_planted && !breakpoint->pins)
		plant(watch, breakpoint_at(watch, pc), false);
	return !watch->is_guarded || !chosen_find(watch->chosen.areas, pc) ||
	       guard(watch, guest, false, err);
}

static bool has_right_guards(const struct watch *watch)
{
	return !watch->chosen.areas->len ||
	       (watch->is_guarded == wants_guards(watch) && !watch->has_new_area);
}

bool watch_is_closed(const struct watch *watch)
{
	return !g_hash_table_size(watch->unsettled) && has_right_guards(watch);
}

/* A return address that takes none is awaited only while the thread is stepped. */
bool watch_plant(struct watch *watch, struct fc_error *err)
{
	GHashTableIter all;
	struct breakpoint *breakpoint;

	for (g_hash_table_iter_init(&all, watch->unsettled);
	     g_hash_table_iter_next(&all, (void **)&breakpoint, NULL);) {
		if (!plant(watch, breakpoint, is_wanted(watch, breakpoint)) &&
		    breakpoint->pace.name &&
		    read_memory(watch, breakpoint->address, &(uint8_t){0}, 1))
			return error_set(err,
					 "the kernel does not let a breakpoint be written into %s; "
					 "leave out --function",
					 breakpoint->pace.name);
		g_hash_table_iter_remove(&all);
	}
	return true;
}

bool watch_close(struct watch *watch, struct native_guest *guest, struct fc_error *err)
{
	return watch_plant(watch, err) &&
	       (has_right_guards(watch) || guard(watch, guest, wants_guards(watch), err));
}

void watch_rest(struct watch *watch, struct breakpoint *entry, gint64 now)
{
	if (entry && !entry->pace.rests_until)
		g_ptr_array_add(watch->resting, breakpoint_at(watch, entry->address));
	pace_rest(entry ? &entry->pace : &watch->area_pace, now);
}

bool watch_wake(struct watch *watch, gint64 now)
{
	bool woke = pace_wake(&watch->area_pace, now);

	for (guint i = watch->resting->len; i-- > 0;) {
		struct breakpoint *entry = watch->resting->pdata[i];

		if (!pace_wake(&entry->pace, now))
			continue;
		g_hash_table_add(watch->unsettled,
				 g_ptr_array_remove_index_fast(watch->resting, i));
		woke = true;
	}
	return woke;
}

static void add_entries(struct watch *watch, const struct maps_line *line)
{
	const GArray *functions = watch->chosen.functions;

	for (guint i = 0; i < functions->len; i++) {
		const struct chosen_range *function =
			&g_array_index(functions, struct chosen_range, i);
		uint8_t code[MAX_INSN_SIZE];

		if (function->start < line->start || function->start >= line->end)
			continue;
		struct breakpoint *entry = breakpoint_at(watch, function->start);

		entry->pace.name = function->name;
		entry->may_be_data = function->may_be_data;
		if (!watch->native->second_entry || function->may_be_data)
			continue;
		watch_read_code(watch, function->start, code);
		breakpoint_at(watch, function->start + watch->native->second_entry(code))
			->pace.name = function->name;
	}
}

/* Chosen code may call code that was generated, and its CFI registered, while it ran free. */
static void add_registrars(struct watch *watch, const struct chosen_mapping *mapping)
{
	AUTO_CLOSE int fd =
		mapping->file ? open(mapping->file, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	struct fc_error ignored;
	struct image *image = fd < 0 ? NULL : image_open(fd, -1, &ignored);
	struct placement placed = {.start = mapping->start, .end = mapping->end};
	uint64_t bias;

	if (image && image_bias(image, mapping->start, mapping->end, mapping->offset, &bias))
		registrars_find(image->elf, image->arch, bias, &placed);
	for (unsigned i = 0; i < placed.registrar_count; i++)
		breakpoint_at(watch, placed.registrars[i].pc)->is_registrar = true;
	image_close(image);
}

static void choose_in(struct watch *watch, const struct maps_line *line)
{
	const bool is_vdso = line->start == watch->vdso;
	g_autofree char *mapped = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
						  watch->pid, line->start, line->end);
	g_autofree char *name = g_strdup(*line->name ? line->name : "[anon]");
	const bool is_deleted = g_str_has_suffix(name, " (deleted)");
	const struct protection part = {.start = line->start,
					.end = line->end,
					.rights = PROT_EXEC |
						  (line->rights[0] == 'r' ? PROT_READ : 0) |
						  (line->rights[1] == 'w' ? PROT_WRITE : 0)};

	if (is_deleted)
		*strrchr(name, ' ') = '\0';
	/* A breakpoint in shared memory would reach its file, and nobody can protect the vDSO. */
	const struct chosen_mapping mapping = {.start = line->start,
					       .end = line->end,
					       .offset = line->offset,
					       .inode = line->inode,
					       .name = name,
					       .file = is_vdso	      ? watch->vdso_file
						       : !line->inode ? NULL
						       : is_deleted   ? mapped
								      : name};

	const guint area_count = watch->chosen.areas->len;

	chosen_add(&watch->chosen, watch->chooser, &mapping,
		   is_vdso		    ? CHOOSE_FUNCTIONS
		   : line->rights[3] == 's' ? CHOOSE_WHOLE
					    : CHOOSE_EITHER);
	add_entries(watch, line);
	add_registrars(watch, &mapping);
	if (watch->chosen.areas->len == area_count &&
	    !chosen_find(watch->chosen.areas, line->start))
		return;
	g_array_append_val(watch->protections, part);
	watch->has_new_area = true;
}

static void choose(struct watch *watch, uint64_t start, uint64_t end)
{
	g_autofree char *text = watch->chooser ? hostmaps_text(watch->pid, NULL) : NULL;
	struct maps_line line;

	for (char *rest = text; take_line(&rest, &line);) {
		/* x86_64's [vsyscall] lies above all that a program can map. */
		if (line.rights[2] == 'x' && line.start < end && line.end > start &&
		    line.start <= INT64_MAX)
			choose_in(watch, &line);
	}
}

void watch_unmapped(struct watch *watch, uint64_t start, uint64_t end)
{
	GHashTableIter all;
	struct breakpoint *breakpoint;

	chosen_forget(&watch->chosen, start, end);
	for (g_hash_table_iter_init(&all, watch->breakpoints);
	     g_hash_table_iter_next(&all, (void **)&breakpoint, NULL);) {
		if (breakpoint->address < start || breakpoint->address >= end)
			continue;
		g_hash_table_remove(watch->unsettled, breakpoint);
		g_ptr_array_remove_fast(watch->resting, breakpoint);
		g_hash_table_iter_remove(&all);
	}
}

void watch_protected(struct watch *watch, uint64_t start, uint64_t end, bool is_executable)
{
	chosen_forget_areas(&watch->chosen, start, end);
	if (is_executable)
		choose(watch, start, end);
}

static void copy_vdso(struct watch *watch, const struct maps_line *line)
{
	const size_t size = line->end - line->start;
	g_autofree uint8_t *image = g_malloc(size);

	watch->vdso = line->start;
	watch->vdso_end = line->end;
	watch->vdso_fd = memfd_create("vdso", MFD_CLOEXEC);
	/* Without a copy it is code with no module, which every report counts as no-cfi. */
	if (read_memory(watch, line->start, image, size) &&
	    io_write_all(watch->vdso_fd, image, size))
		watch->vdso_file = g_strdup_printf("/proc/self/fd/%d", watch->vdso_fd);
}

/*
 * The tracer takes a stack's bounds from its mapping, and the kernel grows the first one only on
 * demand. To read its far end grows it at once, and costs no memory.
 */
static void grow_stack(const struct watch *watch, uint64_t top)
{
	enum {
		SMALLEST = 1 << 17,
		LARGEST = 1 << 30
	};
	struct rlimit limit = {.rlim_cur = LARGEST};
	uint8_t byte;

	prlimit(watch->pid, RLIMIT_STACK, NULL, &limit);
	for (uint64_t size = MIN(limit.rlim_cur, LARGEST);
	     size > SMALLEST && !read_memory(watch, top - size, &byte, 1);)
		size /= 2;
}

/* The memory may have been copied while another thread of the parent was changing it. */
static void copy_watch(struct watch *watch, const struct watch *parent)
{
	GHashTableIter all;
	const struct breakpoint *theirs;

	for (g_hash_table_iter_init(&all, parent->breakpoints);
	     g_hash_table_iter_next(&all, (void **)&theirs, NULL);) {
		struct breakpoint *ours = breakpoint_at(watch, theirs->address);
		uint8_t code[MAX_PATCH_SIZE];
		const struct patch *patch = &watch->native->breakpoint;

		memcpy(ours->original, theirs->original, sizeof(ours->original));
		ours->pace.name = theirs->pace.name;
		ours->is_registrar = theirs->is_registrar;
		ours->may_be_data = theirs->may_be_data;
		ours->is_planted = read_memory(watch, ours->address, code, patch->size) &&
				   memcmp(code, patch->code, patch->size) == 0 &&
				   theirs->was_planted;
		ours->was_planted = theirs->was_planted;
	}
	g_array_append_vals(watch->protections, parent->protections->data,
			    parent->protections->len);
	watch->is_guarded = watch->has_new_area = true;
}

struct watch *watch_create(const struct machine *machine, pid_t pid, struct chooser *chooser,
			   const struct watch *parent)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
	const int memory = open(path, O_RDWR | O_CLOEXEC);

	if (memory < 0)
		return NULL;
	struct watch *watch = g_new(struct watch, 1);
	g_autofree char *text = hostmaps_text(pid, NULL);
	struct maps_line line;

	*watch = (struct watch){
		.native = native_of(machine->arch),
		.chooser = chooser,
		.threads = g_ptr_array_new(),
		.pid = pid,
		.memory = memory,
		.vdso_fd = -1,
		.protections = g_array_new(FALSE, FALSE, sizeof(struct protection)),
		.breakpoints = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.unsettled = g_hash_table_new(NULL, NULL),
		.resting = g_ptr_array_new()};
	chosen_init(&watch->chosen, parent ? &parent->chosen : NULL);
	for (char *rest = text; take_line(&rest, &line);) {
		if (strcmp(line.name, "[vdso]") == 0)
			copy_vdso(watch, &line);
		else if (!parent && strcmp(line.name, "[stack]") == 0)
			grow_stack(watch, line.end);
	}
	if (parent)
		copy_watch(watch, parent);
	else
		choose(watch, 0, UINT64_MAX);
	return watch;
}

void watch_destroy(struct watch *watch)
{
	io_close(&watch->memory);
	io_close(&watch->vdso_fd);
	g_free(watch->vdso_file);
	chosen_deinit(&watch->chosen);
	g_array_unref(watch->protections);
	g_hash_table_unref(watch->breakpoints);
	g_hash_table_unref(watch->unsettled);
	g_ptr_array_unref(watch->resting);
	g_ptr_array_unref(watch->threads);
	g_free(watch);
}

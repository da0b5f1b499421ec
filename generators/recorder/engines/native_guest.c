#include "generators/recorder/engines/native_guest.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "generators/recorder/engines/visitor.h"

static struct native_set *read_set(struct native_guest *guest, int number)
{
	struct native_set *set = &guest->sets[number];
	struct iovec io = {.iov_base = set->bytes, .iov_len = sizeof(set->bytes)};

	if (!set->is_read)
		set->size = ptrace(PTRACE_GETREGSET, guest->tid, (uintptr_t)set->note, &io) == 0
				    ? io.iov_len
				    : 0;
	set->is_read = true;
	return set;
}

static void write_set(const struct native_guest *guest, struct native_set *set)
{
	ptrace(PTRACE_SETREGSET, guest->tid, (uintptr_t)set->note,
	       &(struct iovec){.iov_base = set->bytes, .iov_len = set->size});
}

/* NULL if the CPU lacks the register. */
static uint8_t *bytes_of(struct native_guest *guest, int index)
{
	const struct native_place *place = &guest->places[index];
	struct native_set *set = read_set(guest, place->set);

	return place->size && place->offset + place->size <= set->size ? set->bytes + place->offset
								       : NULL;
}

uint64_t native_guest_reg(struct native_guest *guest, int index)
{
	const struct arch *arch = guest->machine->arch;
	const struct native_place *place = &guest->places[index];
	const uint8_t *bytes = bytes_of(guest, index);

	return bytes ? load_uint(bytes, place->size, arch->big_endian) >> place->shift &
			       reg_mask(&arch->regs[index])
		     : 0;
}

static void read_regs(struct guest *base, struct regset wanted, struct regs *regs)
{
	struct native_guest *guest = (struct native_guest *)base;

	regset_each (index, wanted) {
		if (bytes_of(guest, index))
			regs_set(regs, index, native_guest_reg(guest, index));
	}
}

static bool read_second_halves(struct guest *base, uint64_t *halves)
{
	struct native_guest *guest = (struct native_guest *)base;
	const struct arch *arch = guest->machine->arch;
	const struct regset vectors = arch_preserved_vectors(arch);

	regset_each (index, vectors) {
		const uint8_t *bytes = bytes_of(guest, index);

		if (!bytes)
			return false;
		*halves++ = arch_second_half(arch, bytes, 16);
	}
	return true;
}

void native_guest_write_regs(struct guest *base, const struct regs *regs, const uint64_t *halves)
{
	struct native_guest *guest = (struct native_guest *)base;
	const struct arch *arch = guest->machine->arch;
	bool is_changed[NATIVE_SETS] = {false};

	regset_each (index, regs->known) {
		uint8_t *bytes = bytes_of(guest, index);

		if (!bytes)
			continue;
		visitor_encode_reg(arch, index, regs->value[index], halves, bytes);
		is_changed[guest->places[index].set] = true;
	}
	for (int i = 0; i < NATIVE_SETS; i++) {
		if (is_changed[i])
			write_set(guest, &guest->sets[i]);
	}
}

void native_guest_set_pc(struct native_guest *guest, uint64_t pc)
{
	struct regs regs = {0};

	regs_set(&regs, REG_PC, pc);
	native_guest_write_regs(&guest->guest, &regs, NULL);
}

void native_guest_restore(struct native_guest *guest, const struct native_set *general)
{
	guest->sets[0] = *general;
	write_set(guest, &guest->sets[0]);
}

/* The kernel hides the flag while it knows it to be ours, which it does not after x86's popf. */
void native_guest_clear_step_flag(struct native_guest *guest)
{
	struct native_set *set = read_set(guest, 0);
	uint8_t *flags = set->bytes + guest->native->step_flag_offset;

	if (*flags & guest->native->step_flag) {
		*flags &= (uint8_t)~guest->native->step_flag;
		write_set(guest, set);
	}
}

static const uint8_t *view_memory(struct guest *base, uint64_t address, size_t size)
{
	struct native_guest *guest = (struct native_guest *)base;
	uint8_t *bytes = g_malloc(MAX(size, 1));

	g_ptr_array_add(guest->views, bytes);
	return pread(guest->memory, bytes, size, (off_t)address) == (ssize_t)size ? bytes : NULL;
}

/* The caller frees it. */
static char *read_proc(const struct native_guest *guest, const char *file)
{
	g_autofree char *path =
		g_strdup_printf("/proc/%d/task/%d/%s", guest->tid, guest->tid, file);
	char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static void read_name(struct guest *guest, char *name)
{
	g_autofree char *text = read_proc((struct native_guest *)guest, "comm");

	/* The file ends in a newline. */
	g_strlcpy(name, text, MIN(strlen(text), THREAD_NAME_SIZE));
}

void native_guest_init(struct native_guest *guest, const struct machine *machine, pid_t tid,
		       int memory)
{
	*guest = (struct native_guest){.guest = {.read_regs = read_regs,
						 .view_memory = view_memory,
						 .read_name = read_name,
						 .read_second_halves = read_second_halves},
				       .machine = machine,
				       .native = native_of(machine->arch),
				       .tid = tid,
				       .memory = memory,
				       .sets[0].note = NT_PRSTATUS,
				       .views = g_ptr_array_new_with_free_func(g_free)};
	for (const struct native_bank *bank = guest->native->banks; bank->note; bank++) {
		uint8_t set = 0;

		while (guest->sets[set].note && guest->sets[set].note != bank->note)
			set++;
		guest->sets[set].note = bank->note;
		for (int n = 0; n < bank->count; n++) {
			const int index = arch_reg_by_dwarf(machine->arch, bank->dwarf + n);

			guest->places[index] = (struct native_place){
				.set = set,
				.size = bank->size ?: machine->arch->regs[index].size,
				.shift = bank->shift,
				.offset = bank->offset + (unsigned)n * bank->stride};
		}
	}
}

void native_guest_deinit(struct native_guest *guest)
{
	g_ptr_array_unref(guest->views);
}

bool native_guest_refresh(struct native_guest *guest)
{
	g_ptr_array_set_size(guest->views, 0);
	for (int i = 0; i < NATIVE_SETS; i++)
		guest->sets[i].is_read = false;
	return read_set(guest, 0)->size;
}

uint64_t native_guest_mask(const struct native_guest *guest)
{
	uint64_t mask = 0;

	ptrace(PTRACE_GETSIGMASK, guest->tid, sizeof(mask), &mask);
	return mask;
}

void native_guest_set_mask(const struct native_guest *guest, uint64_t mask)
{
	ptrace(PTRACE_SETSIGMASK, guest->tid, sizeof(mask), &mask);
}

uint64_t native_guest_signals(const struct native_guest *guest, const char *field)
{
	g_autofree char *text = read_proc(guest, "status");
	g_autofree char *start = g_strconcat("\n", field, ":", NULL);
	const char *line = strstr(text, start);

	return line ? g_ascii_strtoull(line + strlen(start), NULL, 16) : 0;
}

/* 'R' if it is running, 'Z' if it has ended, and so on. */
static char state_of(const struct native_guest *guest)
{
	g_autofree char *text = read_proc(guest, "stat");
	const char *name_end = strrchr(text, ')');

	return name_end && name_end[1] ? name_end[2] : (char)'Z';
}

/* One that sleeps will stop before it comes back from the kernel. */
void native_guest_halt(const struct native_guest *guest)
{
	/* It would break into a system call that the thread has stopped before. */
	if (state_of(guest) == 't' || ptrace(PTRACE_INTERRUPT, guest->tid, 0, 0) != 0)
		return;
	while (state_of(guest) == 'R')
		g_usleep(1);
}

/*
 * Resumes it, and returns its next stop as waitpid() gives that, shifted right by 8; or 0 if it has
 * ended, which is left for the engine's own loop to hear of. The end of a process's first thread
 * is not reported while there are others, so the engine's timer has to break the wait.
 */
static int run_to_stop(const struct native_guest *guest, enum __ptrace_request request)
{
	const int flags = WSTOPPED | WEXITED | WNOWAIT | __WALL;
	siginfo_t info = {0};
	int status;

	if (ptrace(request, guest->tid, 0, 0) != 0)
		return 0;
	while (waitid(P_PID, (id_t)guest->tid, &info, flags) != 0) {
		if (errno != EINTR || state_of(guest) == 'Z')
			return 0;
	}
	if (info.si_code != CLD_TRAPPED || info.si_status >> 8 == PTRACE_EVENT_EXEC ||
	    waitpid(guest->tid, &status, __WALL) < 0)
		return 0;
	return status >> 8;
}

/* Goes on past other stops. No mask holds back SIGSTOP, so *WAS_STOPPED notes that it was dropped.
 */
static bool run_until(const struct native_guest *guest, enum __ptrace_request request, int wanted,
		      bool *was_stopped)
{
	for (int stop; (stop = run_to_stop(guest, request));) {
		if (stop == wanted || (stop >> 8 == PTRACE_EVENT_STOP && wanted >> 8 == stop >> 8))
			return true;
		*was_stopped |= stop == SIGSTOP;
	}
	return false;
}

static void end_solitude(const struct native_guest *guest, uint64_t mask, bool was_stopped)
{
	native_guest_set_mask(guest, mask);
	if (was_stopped)
		kill(guest->tid, SIGSTOP);
}

bool native_guest_step_alone(struct native_guest *guest)
{
	const uint64_t mask = native_guest_mask(guest);
	bool was_stopped = false;

	native_guest_set_mask(guest, ~signal_bit(SIGTRAP));
	const bool is_alive = run_until(guest, PTRACE_SINGLESTEP, SIGTRAP, &was_stopped);

	end_solitude(guest, mask, was_stopped);
	return is_alive && native_guest_refresh(guest);
}

static bool run_syscall(const struct native_guest *guest, int64_t *result, bool *was_stopped)
{
	struct __ptrace_syscall_info info = {0};

	while (info.op != PTRACE_SYSCALL_INFO_EXIT) {
		if (!run_until(guest, PTRACE_SYSCALL, SYSCALL_STOP, was_stopped) ||
		    ptrace(PTRACE_GET_SYSCALL_INFO, guest->tid, sizeof(info), &info) < 0)
			return false;
	}
	*result = info.exit.rval;
	return ptrace(PTRACE_INTERRUPT, guest->tid, 0, 0) == 0 &&
	       run_until(guest, PTRACE_CONT, PTRACE_EVENT_STOP << 8, was_stopped);
}

int64_t native_guest_syscall(struct native_guest *guest, uint64_t pc, int number,
			     const uint64_t arguments[3])
{
	const struct arch *arch = guest->machine->arch;
	const struct syscall_numbers *numbers = &guest->machine->syscalls;
	const uint64_t mask = native_guest_mask(guest);
	struct regs regs = {0};
	int64_t result = -ESRCH;
	bool was_stopped = false;

	native_guest_clear_step_flag(guest);
	const struct native_set before = *read_set(guest, 0);

	regs_set(&regs, REG_PC, pc);
	regs_set(&regs, arch_reg_by_dwarf(arch, numbers->number_register), (uint64_t)number);
	for (int i = 0; i < 3; i++)
		regs_set(&regs, arch_reg_by_dwarf(arch, numbers->argument_registers[i]),
			 arguments[i]);
	native_guest_set_mask(guest, UINT64_MAX);
	native_guest_write_regs(&guest->guest, &regs, NULL);
	if (!run_syscall(guest, &result, &was_stopped))
		return -ESRCH;
	native_guest_restore(guest, &before);
	end_solitude(guest, mask, was_stopped);
	return result;
}

/*
 * Snapshots of live threads. This is the only user of ptrace, and it unwinds by the public API.
 *
 * The thread is held with PTRACE_SEIZE and PTRACE_INTERRUPT, never with SIGSTOP, so the kernel lets
 * it run on when its tracer ends for any reason. The tracer is a short-lived thread of ours: its
 * exit is the only way to let go of a thread that never stops, such as one in a disk wait. It never
 * calls waitpid(), which would take the exit status of the caller's child and clear a signal that
 * the thread had stopped to receive.
 */
#include <errno.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "harness/unwind/frame.h"
#include "harness/unwind/process.h"
#include "harness/unwind/procfs.h"
#include "harness/unwind/trace.h"

enum {
	MAX_REGSET_SIZE = 1024,
	FIRST_STACK_CHUNK = 64 * 1024,
	SPINS_BEFORE_SLEEP = 20,
	POLL_MICROSECONDS = 100,
	PAGE = 4096,
	GUARD_PAGES = 256, /* the kernel's default stack_guard_gap */
	MOST_STACKS = 4,   /* a handler may change the alternate stack, and take another signal */
};

struct snapshot {
	struct fc_tracker *tracker;
	struct fc_trace *trace;
	const struct target *target;
	uint64_t max_stack_size, timeout_ms;
	enum fc_status status;
	int cause;
	uint64_t regs[MAX_REGS];
	int regs_mapping[MAX_REGS];
	uint8_t *stack;
	struct fc_sample sample;
};

/* The header of the program or library that this code is linked into. */
extern const ElfW(Ehdr) __ehdr_start; /* NOLINT(bugprone-reserved-identifier) */

static const struct target *host_target(void)
{
	return target_of(arch_by_elf(__ehdr_start.e_machine, __ehdr_start.e_ident[EI_CLASS],
				     __ehdr_start.e_ident[EI_DATA]));
}

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static enum fc_status check_alive(const struct snapshot *snapshot)
{
	struct task_stat stat;

	return procfs_read_task(snapshot->sample.pid, snapshot->sample.tid, &stat);
}

/* *PENDING is the signal that the thread was about to receive, or 0. */
static enum fc_status await_stop(const struct snapshot *snapshot, long *pending)
{
	const uint64_t deadline = now_ms() + snapshot->timeout_ms;
	siginfo_t info;

	for (unsigned polls = 0; ptrace(PTRACE_GETSIGINFO, snapshot->sample.tid, NULL, &info) != 0;
	     polls++) {
		if (errno != ESRCH)
			return FC_ERROR_SYSTEM;
		if (polls < SPINS_BEFORE_SLEEP) {
			sched_yield();
			continue;
		}
		if (check_alive(snapshot) == FC_ERROR_GONE)
			return FC_ERROR_GONE;
		if (now_ms() > deadline)
			return FC_ERROR_TIMEOUT;
		usleep(POLL_MICROSECONDS);
	}
	*pending = info.si_code >> 8 == PTRACE_EVENT_STOP ? 0 : info.si_signo;
	return FC_OK;
}

/* Its size, or 0 with errno set. */
static size_t read_regset(pid_t tid, unsigned long note, uint8_t *bytes)
{
	struct iovec set = {bytes, MAX_REGSET_SIZE};

	return ptrace(PTRACE_GETREGSET, tid, note, &set) == 0 ? set.iov_len : 0;
}

static enum fc_status copy_registers(struct snapshot *snapshot, uint64_t *sp)
{
	const struct fallback *fallback = snapshot->target->fallback;
	const struct arch *arch = snapshot->target->arch;
	struct fc_sample *sample = &snapshot->sample;
	uint8_t bytes[MAX_REGSET_SIZE];
	unsigned note = 0;
	size_t size = 0;

	for (const struct regset_run *run = fallback->live_regs; run->note; run++) {
		if (run->note != note)
			size = read_regset(sample->tid, note = run->note, bytes);
		/* A 32-bit process on a 64-bit kernel has a shorter set. */
		if (note == NT_PRSTATUS && size < run->offset + run->count * run->stride)
			return size ? FC_ERROR_ARCH : procfs_error();
		for (int n = 0; n < run->count; n++) {
			const int index = target_reg(snapshot->target, run->first + n);
			const size_t offset = run->offset + n * run->stride;

			if (index < 0 || offset + arch->regs[index].size > size)
				continue;
			const uint64_t value =
				load_uint(bytes + offset, arch->regs[index].size, arch->big_endian);

			snapshot->regs_mapping[sample->n_regs_mapping++] = run->first + n;
			snapshot->regs[sample->n_regs++] = value;
			if (index == REG_SP)
				*sp = value;
		}
	}
	if (fallback->signature_note && read_regset(sample->tid, fallback->signature_note, bytes))
		sample->signature_mask = load_uint(bytes + 8, 8, arch->big_endian);
	return FC_OK;
}

/* Up to the first page that cannot be read. */
static enum fc_status copy_stack(struct snapshot *snapshot, uint64_t address)
{
	struct fc_sample *sample = &snapshot->sample;
	size_t room = 0;

	sample->stack_address = address;
	for (sample->stack_size = 0;
	     sample->stack_size == room && room < snapshot->max_stack_size;) {
		room = room ? 4 * room : FIRST_STACK_CHUNK;
		room = room < snapshot->max_stack_size ? room : snapshot->max_stack_size;
		uint8_t *stack = realloc(snapshot->stack, room);

		if (!stack)
			return FC_ERROR_MEMORY;
		sample->stack = snapshot->stack = stack;
		const struct iovec here = {stack + sample->stack_size, room - sample->stack_size};
		const struct iovec there = {(void *)(uintptr_t)(address + sample->stack_size),
					    here.iov_len};
		const ssize_t count = process_vm_readv(sample->tid, &here, 1, &there, 1, 0);

		if (count < 0)
			return errno == EFAULT ? FC_OK : procfs_error();
		sample->stack_size += (size_t)count;
	}
	return FC_OK;
}

static enum fc_status copy_stack_at(struct snapshot *snapshot, uint64_t sp)
{
	const unsigned red_zone = snapshot->target->arch->red_zone;
	const enum fc_status status = copy_stack(snapshot, sp - red_zone);

	/* The red zone may reach into the guard page. */
	return status == FC_OK && red_zone && !snapshot->sample.stack_size
		       ? copy_stack(snapshot, sp)
		       : status;
}

/* Whether the trace ends at a frame that a signal interrupted, on another stack than the copy. */
static bool ends_on_other_stack(const struct snapshot *snapshot, uint64_t *sp)
{
	const struct fc_trace *trace = snapshot->trace;
	const size_t count = fc_trace_count(trace);
	const struct fc_frame *last = count > 1 ? fc_trace_frame(trace, count - 1) : NULL;

	return last && fc_trace_stop(trace) == FC_STOP_STACK_CUT && last->interrupted &&
	       frame_get(last, REG_SP, sp) &&
	       *sp - snapshot->sample.stack_address >= snapshot->sample.stack_size;
}

/* Only unwinding tells which stacks the thread is on, so that is done while it is held. */
static enum fc_status copy_thread(struct snapshot *snapshot)
{
	uint64_t sp = 0;
	enum fc_status status = copy_registers(snapshot, &sp) ?: copy_stack_at(snapshot, sp);

	status = status ?: fc_unwind_trace(snapshot->tracker, &snapshot->sample, snapshot->trace);
	for (int stacks = 1; !status && stacks < MOST_STACKS && ends_on_other_stack(snapshot, &sp);
	     stacks++) {
		status = copy_stack_at(snapshot, sp);
		/* After an overflow, sp lies in the guard; the live stack begins some pages up. */
		for (uint64_t page = sp / PAGE + 1;
		     !status && !snapshot->sample.stack_size && page <= sp / PAGE + GUARD_PAGES;
		     page++)
			status = copy_stack(snapshot, page * PAGE);
		status = status
				 ?: trace_continue(snapshot->tracker, snapshot->sample,
						   snapshot->trace);
	}
	return status;
}

static enum fc_status hold_and_copy(struct snapshot *snapshot)
{
	const pid_t tid = snapshot->sample.tid;
	long pending = 0;

	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0) {
		snapshot->cause = errno;
		/* The kernel refuses a thread that is exiting as it does a forbidden one. */
		return errno == ESRCH || check_alive(snapshot) == FC_ERROR_GONE ? FC_ERROR_GONE
										: FC_ERROR_SYSTEM;
	}
	enum fc_status status = ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0
					? await_stop(snapshot, &pending)
					: procfs_error();

	if (status == FC_OK)
		status = copy_thread(snapshot);
	snapshot->cause = errno;
	/* Only a fatal signal takes a thread out of its stop, and then the copy may be partial. */
	if (ptrace(PTRACE_DETACH, tid, NULL, pending) != 0 && status == FC_OK)
		return FC_ERROR_GONE;
	return status;
}

static void *run_tracer(void *arg)
{
	struct snapshot *snapshot = arg;

	snapshot->status = hold_and_copy(snapshot);
	return NULL;
}

static enum fc_status take(struct snapshot *snapshot)
{
	sigset_t all, old;
	pthread_t tracer;

	/* The caller's signal handlers must not run on our thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	const int failure = pthread_create(&tracer, NULL, run_tracer, snapshot);

	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (failure) {
		errno = failure;
		return failure == EAGAIN ? FC_ERROR_MEMORY : procfs_error();
	}
	pthread_join(tracer, NULL);
	errno = snapshot->cause;
	return snapshot->status;
}

static enum fc_status ensure_maps(struct fc_tracker *tracker, pid_t pid)
{
	struct address_map *map = process_get_map(tracker, pid);

	if (!map)
		return fc_process_read_maps(tracker, pid);
	address_map_unref(map);
	return FC_OK;
}

enum fc_status fc_live_trace(struct fc_tracker *tracker, pid_t pid, pid_t tid,
			     struct fc_trace *trace)
{
	struct snapshot snapshot = {
		.tracker = tracker,
		.trace = trace,
		.target = host_target(),
		.max_stack_size = tracker_number(tracker, FC_ATTR_LIVE_STACK_SIZE),
		.timeout_ms = tracker_number(tracker, FC_ATTR_LIVE_TIMEOUT_MS),
		.sample = {.size = sizeof(struct fc_sample),
			   .pid = pid,
			   .tid = tid,
			   .regs = snapshot.regs,
			   .regs_mapping = snapshot.regs_mapping},
	};

	trace_clear(trace);
	if (pid < 0 || tid <= 0)
		return FC_ERROR_ARGUMENT;
	if (!snapshot.target || !snapshot.target->fallback->live_regs)
		return FC_ERROR_ARCH;
	snapshot.sample.arch = snapshot.target->arch->name;
	/* If the id was reused, this also drops the mappings of its old owner. */
	thread_map_drop_if_gone(tracker, tid);
	enum fc_status status =
		pid ? check_alive(&snapshot) : procfs_read_pid(tid, &snapshot.sample.pid);

	if (status == FC_OK)
		status = ensure_maps(tracker, snapshot.sample.pid);
	if (status == FC_OK)
		status = take(&snapshot);
	if (status != FC_OK)
		trace_clear(trace);
	if (status == FC_ERROR_GONE)
		thread_map_drop_if_gone(tracker, tid);
	free(snapshot.stack);
	return status;
}

#include "generators/recorder/engines/native_thread.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "generators/recorder/truth/memory.h"

static struct native_thread *sibling(const struct watch *watch, guint index)
{
	return watch->threads->pdata[index];
}

/*
 * The kernel answers a trap or a fault whose signal is blocked by removing the program's handler.
 * So those that we cause are unblocked while it runs its own code, and blocked again in the kernel.
 */
static void unblock_ours(struct native_thread *thread)
{
	if (thread->is_mask_checked || (thread->is_free && !thread->process->native->chooser))
		return;
	const uint64_t mask = native_guest_mask(&thread->guest);

	thread->is_mask_checked = true;
	thread->unblocked = mask & (signal_bit(SIGTRAP) |
				    (thread->watch->chosen.areas->len ? signal_bit(SIGSEGV) : 0));
	if (thread->unblocked)
		native_guest_set_mask(&thread->guest, mask & ~thread->unblocked);
}

static void block_again(struct native_thread *thread)
{
	if (thread->unblocked)
		native_guest_set_mask(&thread->guest,
				      native_guest_mask(&thread->guest) | thread->unblocked);
	for (; thread->held; thread->held &= thread->held - 1)
		tgkill(thread->process->pid, thread->guest.tid, __builtin_ctzll(thread->held) + 1);
	thread->unblocked = 0;
	thread->is_mask_checked = false;
}

static void halt_free_threads(const struct watch *watch, const struct native_thread *but)
{
	for (guint i = 0; i < watch->threads->len; i++) {
		const struct native_thread *other = sibling(watch, i);

		if (other != but && other->is_free && !other->in_syscall && !other->is_settling)
			native_guest_halt(&other->guest);
	}
}

void native_thread_watch_again(struct native_run *native, struct watch *watch)
{
	native->has_failed = native->has_failed || !watch_plant(watch, native->err);
	/* The first to stop will put up the guards. */
	for (guint i = 0; !watch_is_closed(watch) && i < watch->threads->len; i++) {
		if (sibling(watch, i)->motion == PTRACE_SYSCALL) {
			halt_free_threads(watch, NULL);
			break;
		}
	}
}

/* Guards are slow to move, so they stay down for as long as a visit is running. */
static bool is_open_for_another(const struct native_thread *thread)
{
	const struct watch *watch = thread->watch;
	const bool has_guards = watch->chosen.areas->len && !watch->area_pace.rests_until;

	for (guint i = 0; watch->chooser && i < watch->threads->len; i++) {
		const struct native_thread *other = sibling(watch, i);

		if (other != thread && !other->in_syscall &&
		    (other->needs_open ||
		     (has_guards && !watch->is_guarded && other->visitor.is_visiting)))
			return true;
	}
	return false;
}

/*
 * To halt a thread in a system call can make that fail, so one that may have to be halted stops at
 * each, and we know where it is.
 */
static void resume_free(struct native_thread *thread)
{
	const struct watch *watch = thread->watch;
	const bool is_resting = watch->chosen.areas->len && watch->area_pace.rests_until;

	thread->is_free = true;
	thread->needs_open = false;
	thread->sequence_size = 0;
	thread->is_adrift |= is_resting;
	unblock_ours(thread);
	const bool stops_at_calls =
		thread->unblocked || (watch->chooser && (!thread->process->native->is_filtered ||
							 watch->threads->len > 1 || is_resting));

	native_thread_resume(thread, stops_at_calls ? PTRACE_SYSCALL : PTRACE_CONT, 0);
}

/* With IS_SUSPECT it has faulted where a guard may have been: a step with none there will tell. */
static void step(struct native_thread *thread, bool is_suspect)
{
	struct native_run *native = thread->process->native;

	thread->is_free = false;
	thread->needs_open = is_suspect || watch_covers(thread->watch, thread->pc);
	if (watch_blocks(thread->watch, thread->pc)) {
		halt_free_threads(thread->watch, thread);
		native->has_failed |=
			!watch_open(thread->watch, &thread->guest, thread->pc, native->err);
	}
	unblock_ours(thread);
	native_step(thread);
}

static void arrive(struct native_thread *thread, bool is_suspect)
{
	struct native_run *native = thread->process->native;
	const uint64_t pc = native_guest_reg(&thread->guest, REG_PC);
	const bool by_signal = thread->is_delivering;

	thread->is_delivering = thread->is_settling = thread->in_syscall = false;
	native_step_finish(thread, pc);
	native_visit(thread, pc, by_signal);
	if (native->is_over || native->has_failed)
		return;
	if (thread->visitor.is_visiting || is_suspect || watch_covers(thread->watch, pc) ||
	    is_open_for_another(thread)) {
		step(thread, is_suspect);
		return;
	}
	native->has_failed = !watch_close(thread->watch, &thread->guest, native->err);
	native_guest_clear_step_flag(&thread->guest);
	resume_free(thread);
}

void native_thread_arrive(struct native_thread *thread)
{
	arrive(thread, false);
}

static void begin_syscall(struct native_thread *thread, const struct __ptrace_syscall_info *info)
{
	const uint64_t mask = arch_word_mask(thread->guest.machine->arch);

	/* A stop for seccomp has its number and arguments in the same place. */
	thread->call = (struct syscall){.number = (int64_t)info->entry.nr};
	for (size_t i = 0; i < ARRAY_LEN(thread->call.arguments); i++)
		thread->call.arguments[i] = info->entry.args[i] & mask;
	thread->call_pc = info->instruction_pointer;
	thread->in_syscall = true;
	thread->needs_open = false;
	block_again(thread);
	if (thread->visitor.thread)
		syscall_begin(thread->visitor.thread, &thread->call);
	native_thread_resume(thread, PTRACE_SYSCALL, 0);
}

static uint64_t page_up(uint64_t address)
{
	const uint64_t size = (uint64_t)getpagesize();

	return (address + size - 1) / size * size;
}

static void note_mapping(struct native_thread *thread, uint64_t result)
{
	const struct machine *machine = thread->guest.machine;
	const struct syscall_numbers *numbers = &machine->syscalls;
	const struct syscall *call = &thread->call;
	const bool maps = syscall_is(call, numbers->mmap);
	const bool protects = syscall_is(call, thread->guest.native->mprotect);
	uint64_t size = call->arguments[1], rights = call->arguments[2];
	uint64_t words[3];

	if (maps && numbers->mmap_arguments_in_memory &&
	    pread(thread->watch->memory, words, sizeof(words), (off_t)call->arguments[0]) > 0) {
		size = words[1];
		rights = words[2];
	}
	const uint64_t start = maps ? result : call->arguments[0], end = page_up(start + size);

	if (maps || syscall_is(call, numbers->munmap) || syscall_is(call, numbers->mremap))
		watch_unmapped(thread->watch, start, end);
	if (!maps && !protects)
		return;
	watch_protected(thread->watch, start, end, rights & PROT_EXEC);
	if (rights & PROT_EXEC)
		native_thread_watch_again(thread->process->native, thread->watch);
}

/* The kernel's ERESTARTSYS and its kin. It will move the pc back, unless a handler comes first. */
static bool may_restart(const struct native_thread *thread,
			const struct __ptrace_syscall_info *info)
{
	return info->exit.rval <= -512 && info->exit.rval >= -516 &&
	       info->instruction_pointer == thread->call_pc;
}

static void end_syscall(struct native_thread *thread, const struct __ptrace_syscall_info *info)
{
	const struct machine *machine = thread->guest.machine;
	const uint64_t result = (uint64_t)info->exit.rval & arch_word_mask(machine->arch);

	if (thread->in_syscall && may_restart(thread, info)) {
		native_thread_resume(thread, PTRACE_SYSCALL, 0);
		return;
	}
	if (thread->visitor.thread)
		syscall_end(thread->visitor.thread, &thread->call, result);
	if (!info->exit.is_error)
		note_mapping(thread, result);
	if (syscall_is(&thread->call, machine->syscalls.rt_sigaction) &&
	    thread->call.arguments[0] == SIGTRAP && thread->call.arguments[1])
		thread->process->ignores_traps =
			native_guest_signals(&thread->guest, "SigIgn") & signal_bit(SIGTRAP);
	thread->call.number = -1;
	thread->in_syscall = false;
	if (thread->is_free && watch_is_closed(thread->watch) && !is_open_for_another(thread)) {
		resume_free(thread);
		return;
	}
	/* This stop's registers are not the program's: arm64 shows x7 as a flag, for example. */
	thread->is_settling = true;
	ptrace(PTRACE_INTERRUPT, thread->guest.tid, 0, 0);
	native_thread_resume(thread, PTRACE_CONT, 0);
}

static void follow_syscall(struct native_thread *thread)
{
	struct __ptrace_syscall_info info;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, thread->guest.tid, sizeof(info), &info) < 0)
		return;
	if (info.op == PTRACE_SYSCALL_INFO_EXIT)
		end_syscall(thread, &info);
	else
		begin_syscall(thread, &info);
}

/* A halt is reported before the trap or fault of the instruction that it came in. */
static bool has_pending_fault(const struct native_thread *thread)
{
	siginfo_t pending[8];
	struct __ptrace_peeksiginfo_args range = {.nr = ARRAY_LEN(pending)};

	for (long i = ptrace(PTRACE_PEEKSIGINFO, thread->guest.tid, &range, pending); i-- > 0;) {
		if ((pending[i].si_signo == SIGTRAP || pending[i].si_signo == SIGSEGV) &&
		    pending[i].si_code > 0)
			return true;
	}
	return false;
}

/* The instruction at PC has met something of ours, and has not run. */
static void retry(struct native_thread *thread, uint64_t pc, bool is_suspect)
{
	thread->in_syscall = false;
	if (thread->is_free || thread->pin_count || pc != thread->pc)
		arrive(thread, is_suspect);
	else
		step(thread, is_suspect);
}

static bool follow_breakpoint(struct native_thread *thread)
{
	const struct native *native = thread->guest.native;
	const uint64_t pc = native_guest_reg(&thread->guest, REG_PC) -
			    (native->stops_past_breakpoint ? native->breakpoint.size : 0);
	const struct breakpoint *breakpoint = watch_breakpoint(thread->watch, pc);
	uint8_t code[MAX_INSN_SIZE];

	if (!breakpoint || !breakpoint->was_planted)
		return false;
	watch_read_code(thread->watch, pc, code);
	if (memcmp(code, native->breakpoint.code, native->breakpoint.size) == 0)
		return false;
	if (native->stops_past_breakpoint)
		native_guest_set_pc(&thread->guest, pc);
	retry(thread, pc, false);
	return true;
}

static void enter_handler(struct native_thread *thread)
{
	const uint64_t pc = native_guest_reg(&thread->guest, REG_PC);

	if (thread->guest.native->vdso_calls_handler && pc >= thread->watch->vdso &&
	    pc < thread->watch->vdso_end && !native_guest_step_alone(&thread->guest))
		return;
	arrive(thread, false);
}

/* False if the signal is the program's own. */
static bool follow_our_signal(struct native_thread *thread, const siginfo_t *info)
{
	const uint64_t pc = native_guest_reg(&thread->guest, REG_PC);

	if (info->si_signo == SIGSEGV && info->si_code == SEGV_ACCERR && !thread->needs_open &&
	    !thread->is_delivering && chosen_find(thread->watch->chosen.areas, pc)) {
		retry(thread, pc, true);
		return true;
	}
	if (info->si_signo != SIGTRAP || info->si_code <= 0)
		return false;
	if (info->si_code == thread->guest.native->breakpoint_code)
		return follow_breakpoint(thread);
	if (thread->motion != PTRACE_SINGLESTEP)
		return false;
	/* The kernel's own notice that it has built a signal frame has SIGTRAP as its code. */
	if (thread->is_delivering && info->si_code == SIGTRAP) {
		enter_handler(thread);
	} else {
		thread->is_delivering = false;
		arrive(thread, false);
	}
	return true;
}

static void deliver(struct native_thread *thread, const siginfo_t *info)
{
	const int signal = info->si_signo;
	const bool is_blocked = thread->unblocked & signal_bit(signal),
		   was_sent = info->si_code <= 0;

	if (was_sent && (is_blocked || (signal == SIGTRAP && thread->process->ignores_traps))) {
		thread->held |= is_blocked ? signal_bit(signal) : 0;
		native_thread_resume(thread, thread->motion, 0);
	} else if (!is_blocked && (!thread->is_free || thread->process->native->chooser) &&
		   native_guest_signals(&thread->guest, "SigCgt") & signal_bit(signal)) {
		block_again(thread);
		thread->in_syscall = thread->needs_open = false;
		thread->is_delivering = true;
		thread->sequence_size = 0;
		native_thread_resume(thread, PTRACE_SINGLESTEP, signal);
	} else if (is_blocked) {
		/* A fault whose signal is blocked is fatal, and comes again for the kernel to see
		 * that. */
		block_again(thread);
		native_thread_resume(thread, thread->motion, signal);
	} else {
		/* Chosen code may have been opened since it stopped, so it stops again first. */
		if (thread->is_free && !thread->in_syscall && !watch_is_closed(thread->watch))
			ptrace(PTRACE_INTERRUPT, thread->guest.tid, 0, 0);
		native_thread_resume(thread, thread->motion, signal);
	}
}

void native_thread_stopped(struct native_thread *thread, int status)
{
	const int signal = WSTOPSIG(status), event = status >> 16;
	siginfo_t info;

	/* If it has been killed since, its end is reported next. */
	if (!native_guest_refresh(&thread->guest))
		return;
	if (signal == SYSCALL_STOP || event == PTRACE_EVENT_SECCOMP) {
		follow_syscall(thread);
	} else if (event) {
		const bool is_between_instructions =
			thread->is_settling ||
			(thread->is_free && !thread->in_syscall && !thread->is_delivering &&
			 !has_pending_fault(thread));

		if (is_between_instructions)
			arrive(thread, false);
		else
			native_thread_resume(thread, thread->motion, 0);
	} else if (ptrace(PTRACE_GETSIGINFO, thread->guest.tid, 0, &info) == 0 &&
		   !follow_our_signal(thread, &info)) {
		deliver(thread, &info);
	}
}

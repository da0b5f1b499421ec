#include <inttypes.h>

#include "generators/recorder/engines/native_thread.h"

enum {
	STEPPED_REPEATS = 4
};

static bool is_in_sequence(const struct native_thread *thread, uint64_t pc)
{
	for (unsigned i = 0; i < thread->sequence_size; i++) {
		if (thread->sequence[i] == pc)
			return true;
	}
	return false;
}

static bool pin(struct native_thread *thread, uint64_t pc)
{
	if (is_in_sequence(thread, pc))
		return true;
	thread->pins[thread->pin_count++] = pc;
	return watch_pin(thread->watch, pc, true);
}

/*
 * Each step has lost the reservation, so the sequence runs again at full speed. Another thread may
 * have changed the memory since, so every way out of it gets a breakpoint.
 */
static void rerun_sequence(struct native_thread *thread)
{
	struct native_run *native = thread->process->native;
	bool is_pinned = !thread->sequence_return || pin(thread, thread->sequence_return);
	uint8_t code[MAX_INSN_SIZE];

	for (unsigned i = 0; i < thread->sequence_size; i++) {
		const uint64_t pc = thread->sequence[i];

		watch_read_code(thread->watch, pc, code);
		is_pinned &= pin(thread, pc + thread->guest.machine->classify(code).size);
		is_pinned &= pin(thread, pc + (uint64_t)thread->guest.native->branch_offset(code));
	}
	if (!is_pinned && native_guest_refresh(&thread->guest)) {
		error_format(native->err,
			     "an atomic sequence at 0x%" PRIx64
			     " is in shared memory, where it cannot "
			     "be stepped; use --engine plugin",
			     thread->sequence[0]);
		native->has_failed = true;
		return;
	}
	native_guest_restore(&thread->guest, &thread->sequence_start);
	thread->sequence_size = 0;
	native_thread_resume(thread, PTRACE_CONT, 0);
}

static void note_sequence(struct native_thread *thread)
{
	const struct insn *insn = &thread->insn;
	const struct arch *arch = thread->guest.machine->arch;

	if (insn->kind == INSN_LOAD_LINKED) {
		thread->sequence_start = thread->guest.sets[0];
		thread->sequence_size = 0;
		thread->sequence_return = 0;
	} else if (!thread->sequence_size) {
		return;
	} else if (insn->kind == INSN_RETURN && insn->conditional) {
		thread->sequence_return = native_guest_reg(
			&thread->guest, regset_next(arch_regs_with_role(arch, ROLE_LINK), 0));
	}
	const bool goes_on = insn->kind == INSN_PLAIN || insn->kind == INSN_LOAD_LINKED ||
			     insn->kind == INSN_STORE_CONDITIONAL ||
			     (insn->kind == INSN_RETURN && insn->conditional);

	if (goes_on && thread->sequence_size < MAX_SEQUENCE)
		thread->sequence[thread->sequence_size++] = thread->pc;
	else
		thread->sequence_size = 0;
}

/* A string instruction would stop after each byte of a megabyte. */
static bool run_repeats(struct native_thread *thread)
{
	uint8_t code[MAX_INSN_SIZE];

	if (thread->repeats < STEPPED_REPEATS || !thread->guest.native->repeating_size)
		return false;
	watch_read_code(thread->watch, thread->pc, code);
	const unsigned size = thread->guest.native->repeating_size(code);

	return size && pin(thread, thread->pc + size);
}

void native_step(struct native_thread *thread)
{
	note_sequence(thread);
	if (thread->insn.kind == INSN_STORE_CONDITIONAL && thread->sequence_size) {
		rerun_sequence(thread);
	} else if (thread->insn.kind == INSN_SYSCALL) {
		native_guest_clear_step_flag(&thread->guest);
		native_thread_resume(thread, PTRACE_SYSCALL, 0);
	} else if (run_repeats(thread)) {
		native_guest_clear_step_flag(&thread->guest);
		native_thread_resume(thread, PTRACE_CONT, 0);
	} else {
		native_thread_resume(thread, PTRACE_SINGLESTEP, 0);
	}
}

void native_step_finish(struct native_thread *thread, uint64_t pc)
{
	thread->repeats = pc == thread->pc ? thread->repeats + 1 : 0;
	/* The tracer has not seen that return. */
	if (thread->pin_count && pc == thread->sequence_return && thread->visitor.is_visiting)
		shadow_lose_truth(&thread->visitor.thread->shadow);
	while (thread->pin_count)
		watch_pin(thread->watch, thread->pins[--thread->pin_count], false);
}

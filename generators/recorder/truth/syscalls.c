#include "generators/recorder/truth/syscalls.h"

#include "generators/recorder/truth/memory.h"

static bool is_exec(const struct syscall_numbers *numbers, const struct syscall *call)
{
	return syscall_is(call, numbers->execve) || syscall_is(call, numbers->execveat);
}

/* Before the call is made, since another thread can get the signal before it returns. */
static void note_handler(struct traced_thread *thread, uint64_t action)
{
	const struct machine *machine = thread->tracer->context.machine;
	uint64_t handler = memory_word(&thread->shadow, action + machine->syscalls.handler_offset);

	/* SIG_DFL and SIG_IGN are small numbers. */
	if (handler < GUEST_PAGE_SIZE)
		return;
	if (machine->syscalls.handler_is_descriptor)
		handler = memory_word(&thread->shadow, handler);
	tracer_add_handler(thread->tracer, handler & ~(uint64_t)machine->arch->mode_bits);
}

void syscall_begin(struct traced_thread *thread, const struct syscall *call)
{
	const struct syscall_numbers *numbers = &thread->tracer->context.machine->syscalls;

	if (is_exec(numbers, call))
		thread->tracer->counts->in_exec = true;
	else if (syscall_is(call, numbers->rt_sigaction) && call->arguments[1])
		note_handler(thread, call->arguments[1]);
	else if (syscall_is(call, numbers->switch_context) && call->arguments[1])
		thread->shadow.kernel_switches = true;
}

void syscall_end(struct traced_thread *thread, const struct syscall *call, uint64_t result)
{
	struct tracer *tracer = thread->tracer;
	const struct syscall_numbers *numbers = &tracer->context.machine->syscalls;
	const uint64_t address = call->arguments[0], size = call->arguments[1];

	/* Any thread can rename any other, by prctl or through /proc. */
	atomic_fetch_add_explicit(&tracer->syscall_count, 1, memory_order_relaxed);
	if (is_exec(numbers, call))
		tracer->counts->in_exec = false;
	else if (syscall_is(call, numbers->munmap) || syscall_is(call, numbers->mremap))
		tracer_memory_changed(tracer, address, address + size);
	else if (syscall_is(call, numbers->mmap))
		tracer_memory_changed(tracer, result,
				      numbers->mmap_arguments_in_memory ? UINT64_MAX
									: result + size);
}

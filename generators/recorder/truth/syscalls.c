#include "generators/recorder/truth/syscalls.h"

#include <sys/mman.h>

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

/* On every target rt_sigprocmask has the number after rt_sigaction. */
static bool sets_signal_mask(const struct machine *machine, const struct syscall *call)
{
	enum {
		OLD_SIGPROCMASK = 126 /* which some 32-bit C libraries still call */
	};

	return syscall_is(call, machine->syscalls.rt_sigaction + 1) ||
	       (machine->arch->word_size == 4 && syscall_is(call, OLD_SIGPROCMASK));
}

void syscall_begin(struct traced_thread *thread, const struct syscall *call)
{
	const struct syscall_numbers *numbers = &thread->tracer->context.machine->syscalls;

	thread->shadow.clues.signal_mask =
		sets_signal_mask(thread->tracer->context.machine, call) ? call->arguments[1] : 0;
	if (is_exec(numbers, call))
		thread->tracer->counts->in_exec = true;
	else if (syscall_is(call, numbers->rt_sigaction) && call->arguments[1])
		note_handler(thread, call->arguments[1]);
	else if (syscall_is(call, numbers->switch_context) && call->arguments[1])
		thread->shadow.kernel_switches = true;
}

static void note_mapping(struct traced_thread *thread, uint64_t start, uint64_t size,
			 bool is_mapped)
{
	memory_note_mapping(&thread->tracer->context, start, start + size, is_mapped);
	tracer_memory_changed(thread->tracer, start, start + size);
}

static bool has_failed(const struct traced_thread *thread, uint64_t result)
{
	enum {
		MAX_ERRNO = 4095
	};

	return result >= arch_word_mask(thread->tracer->context.machine->arch) - MAX_ERRNO;
}

static void note_mremap(struct traced_thread *thread, const struct syscall *call, uint64_t result)
{
	note_mapping(thread, call->arguments[0], call->arguments[1], false);
	if (!has_failed(thread, result))
		note_mapping(thread, result, call->arguments[2], false);
}

/* These calls do not say how much they map or unmap, or not in the same way on every target. */
static bool may_replace_anything(const struct syscall_numbers *numbers, const struct syscall *call)
{
	enum {
		IPC_SHMAT = 21,
		IPC_SHMDT = 22,
	};
	const uint16_t operation = (uint16_t)call->arguments[0];

	return syscall_is(call, numbers->old_mmap) || syscall_is(call, numbers->shmat) ||
	       syscall_is(call, numbers->shmdt) ||
	       (syscall_is(call, numbers->ipc) &&
		(operation == IPC_SHMAT || operation == IPC_SHMDT));
}

static void note_mmap(struct traced_thread *thread, const struct syscall *call, uint64_t result)
{
	const struct machine *machine = thread->tracer->context.machine;
	const struct arch *arch = machine->arch;
	struct guest *guest = thread->shadow.guest;
	uint64_t size = call->arguments[1];

	if (has_failed(thread, result))
		return;
	if (machine->syscalls.mmap_arguments_in_memory) {
		/* The call has succeeded, so they can be read. */
		const uint8_t *word = guest->view_memory(
			guest, call->arguments[0] + arch->word_size, arch->word_size);

		size = word ? load_uint(word, arch->word_size, arch->big_endian) : 0;
	}
	note_mapping(thread, result, size, true);
}

/* A loader may close and delete its file before any code in it has run. */
static void hold_file(struct shadow *shadow, const struct syscall *call, uint64_t address)
{
	const struct machine *machine = shadow->context->machine;
	const uint64_t protection =
		machine->syscalls.mmap_arguments_in_memory
			? memory_word(shadow,
				      call->arguments[0] + (uint64_t)2 * machine->arch->word_size)
			: call->arguments[2];

	if (!(protection & PROT_EXEC))
		return;
	g_mutex_lock(&shadow->context->lock);
	codemap_hold_file(&shadow->context->codemap, address);
	g_mutex_unlock(&shadow->context->lock);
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
	else if (syscall_is(call, numbers->munmap))
		note_mapping(thread, address, size, false);
	else if (syscall_is(call, numbers->mremap))
		note_mremap(thread, call, result);
	else if (may_replace_anything(numbers, call))
		tracer_memory_changed(tracer, 0, UINT64_MAX);
	else if (syscall_is(call, numbers->mmap))
		note_mmap(thread, call, result);
	if (syscall_is(call, numbers->mmap))
		hold_file(&thread->shadow, call, result);
}

#include "harness/adapters/elfutils/callbacks.h"

#include <unistd.h>

#include "harness/adapters/sample_regs.h"
#include "harness/base/macros.h"

/* The sample being unwound. The adapter has one thread. */
static struct {
	const struct process *process;
	const struct arch *arch;
	const struct sample_message *sample;
	struct regs regs;
	size_t word_size; /* the process's, which may be less than its machine's */
	int held_threads;
} current;

/* ppc backends take DWARF 108, which is v31, as another name for the link register. */
bool libdw_tracks(const struct arch *arch, int index)
{
	/*
	 * libdw keeps one word of each register, and only little-endian slots
	 * start with that word.
	 */
	if (arch->regs[index].size > arch->word_size && arch->big_endian)
		return false;
	return !((arch->elf_machine == EM_PPC64 || arch->elf_machine == EM_PPC) &&
		 arch->regs[index].dwarf == 108);
}

/* The process's own thread is listed after one that has no registers. */
static pid_t next_thread(UNUSED Dwfl *dwfl, UNUSED void *arg, void **thread_arg)
{
	static char threads[3];
	char *next = *thread_arg ? (char *)*thread_arg + 1 : threads;

	*thread_arg = next;
	return next == threads + 2 ? 0 : (pid_t)current.sample->pid + (next == threads);
}

static bool get_thread(UNUSED Dwfl *dwfl, UNUSED pid_t tid, UNUSED void *arg,
		       UNUSED void **thread_arg)
{
	return true;
}

static bool read_stack(Dwarf_Addr address, Dwarf_Word *result)
{
	struct cursor stack = cursor_over(current.sample->stack, current.sample->stack_size,
					  current.arch->big_endian);

	if (!regset_has(current.regs.known, REG_SP) || address < current.regs.value[REG_SP])
		return false;
	cursor_bytes(&stack, address - current.regs.value[REG_SP]);
	*result = cursor_uint(&stack, current.word_size);
	return cursor_ok(&stack);
}

/* Code too, as libdw's own callbacks give it: a backend may know a signal trampoline by that. */
static bool memory_read(UNUSED Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *result, UNUSED void *arg)
{
	uint8_t code[sizeof(*result)];

	if (read_stack(address, result))
		return true;
	if (!process_read_code(current.process, address, code, current.word_size))
		return false;
	*result = load_uint(code, current.word_size, current.arch->big_endian);
	return true;
}

static bool set_initial_registers(Dwfl_Thread *thread, UNUSED void *arg)
{
	enum {
		SIGNATURE_MASK_REGISTER = -2
	};
	const struct regs *regs = &current.regs;
	/* A core file of x86 has the pc only as the return column. */
	const bool has_pc_column =
		current.sample->flags & SAMPLE_LISTS_THREADS &&
		(current.arch->elf_machine == EM_X86_64 || current.arch->elf_machine == EM_386);

	if (!regset_has(regs->known, REG_PC) ||
	    libdw.dwfl_thread_tid(thread) != (pid_t)current.sample->tid)
		return false;
	if (!has_pc_column)
		libdw.dwfl_thread_state_register_pc(thread, regs->value[REG_PC]);
	/* libdw refuses the numbers that it has no room for, which is no reason to stop. */
	regset_each (index, regs->known) {
		if (libdw_tracks(current.arch, index))
			libdw.dwfl_thread_state_registers(thread, current.arch->regs[index].dwarf,
							  1, &regs->value[index]);
	}
	if (current.sample->signature_mask)
		libdw.dwfl_thread_state_registers(thread, SIGNATURE_MASK_REGISTER, 1,
						  &current.sample->signature_mask);
	current.held_threads++;
	return true;
}

static void thread_detach(UNUSED Dwfl_Thread *thread, UNUSED void *arg)
{
	current.held_threads--;
}

int callbacks_held_threads(void)
{
	return current.held_threads;
}

int callbacks_getframes(struct process *process, Elf *elf, const struct arch *arch,
			const struct sample_message *sample, frame_callback *callback, void *arg)
{
	static const Dwfl_Thread_Callbacks thread_callbacks = {
		.next_thread = next_thread,
		.get_thread = get_thread,
		.memory_read = memory_read,
		.set_initial_registers = set_initial_registers,
		.thread_detach = thread_detach,
	};
	static const Dwfl_Thread_Callbacks listing_callbacks = {
		.next_thread = next_thread,
		.memory_read = memory_read,
		.set_initial_registers = set_initial_registers,
		.thread_detach = thread_detach,
	};
	const bool lists = sample->flags & SAMPLE_LISTS_THREADS;

	current.process = process;
	current.arch = arch;
	current.sample = sample;
	current.word_size = libdw.gelf_getclass(elf) == ELFCLASS32 ? 4 : arch->word_size;
	current.held_threads = 0;
	sample_regs(sample, arch, &current.regs);
	if (!process->attached)
		process->attached = libdw.dwfl_attach_state(
			process->dwfl, lists ? NULL : elf, getpid(),
			lists ? &listing_callbacks : &thread_callbacks, NULL);
	return process->attached ? libdw.dwfl_getthread_frames(process->dwfl, (pid_t)sample->tid,
							       callback, arg)
				 : -1;
}

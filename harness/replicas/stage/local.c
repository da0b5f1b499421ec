/*
 * A stage: a static program for one target, linked with libgcc's unwinder or LLVM's. It keeps to
 * its own corner of the address space, lets the adapter lay a recorded process out in the rest, and
 * calls _Unwind_Backtrace from a frame that looks like a signal handler's.
 */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include "harness/adapters/stopwatch.h"
#include "harness/replicas/stage/crash.h"
#include "harness/replicas/stage/trampoline.h"
#include "harness/replicas/stage/words.h"

enum {
	PAGE = 4096,
	RENEWAL_STATUS = 3,
	OWN_STACK_SIZE = 1 << 20,
	FIRST_STACK_SIZE = 8 << 20, /* the usual limit, and what qemu-user maps */
};

// NOLINTBEGIN(bugprone-reserved-identifier,performance-no-int-to-ptr): the runtimes' names, and a
// stranger's addresses
extern const ElfW(Ehdr) __ehdr_start;
int __wrap_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data);
int __wrap__dl_find_object(void *address, struct dl_find_object *found);
void __register_frame(void *frames);
/* LLVM's, whose _Unwind_GetGR has no way to fail. */
__attribute__((weak)) int unw_get_reg(void *cursor, int column, uintptr_t *value);
__attribute__((weak)) int unw_get_fpreg(void *cursor, int column, void *value);

static struct dl_phdr_info *modules;
static size_t module_count;

static uint64_t sp_column, cfa_bias, column_count, values[STAGE_COLUMNS];
static uint64_t frames_left, reported[STAGE_COLUMNS], reported_count;
static uintptr_t trampoline_return;
static bool has_left_stage;

static sigjmp_buf after_walk, after_read;
static volatile bool walks, reads_register;
static volatile uintptr_t fault_address;

/* The size leaves out the counters, which would let an unwinder keep what it found. */
int __wrap_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data)
{
	int result = 0;

	for (size_t i = 0; !result && i < module_count; i++)
		result = visit(&modules[i], offsetof(struct dl_phdr_info, dlpi_adds), data);
	return result;
}

int __wrap__dl_find_object(void *address, struct dl_find_object *found)
{
	for (const struct dl_phdr_info *m = modules; m < modules + module_count; m++) {
		*found = (struct dl_find_object){0};
		for (const ElfW(Phdr) *s = m->dlpi_phdr; s < m->dlpi_phdr + m->dlpi_phnum; s++) {
			char *start = (char *)(m->dlpi_addr + s->p_vaddr);

			if (s->p_type == PT_GNU_EH_FRAME)
				found->dlfo_eh_frame = start;
			if (s->p_type == PT_LOAD &&
			    (uintptr_t)address - (uintptr_t)start < s->p_memsz)
				found->dlfo_map_start = start;
			if (s->p_type == PT_LOAD)
				found->dlfo_map_end = start + s->p_memsz;
		}
		if (found->dlfo_map_start)
			return 0;
	}
	return -1;
}

static void add_module(uintptr_t bias, const ElfW(Phdr) * segments, size_t count)
{
	modules = realloc(modules, (module_count + 1) * sizeof(*modules)) ?: (abort(), NULL);
	modules[module_count++] = (struct dl_phdr_info){
		.dlpi_addr = bias, .dlpi_name = "", .dlpi_phdr = segments, .dlpi_phnum = count};
}

static void take_module(void)
{
	const uint64_t bias = get(), count = get();
	ElfW(Phdr) *segments = calloc(count + 1, sizeof(*segments)) ?: (abort(), NULL);

	for (uint64_t i = 0; i < count; i++) {
		segments[i].p_type = get();
		segments[i].p_flags = get();
		segments[i].p_vaddr = get();
		segments[i].p_memsz = segments[i].p_filesz = get();
	}
	add_module(bias, segments, count);
}

static void note_return(void)
{
	trampoline_return = (uintptr_t)__builtin_return_address(0);
}

/* An expression that gives the address of VALUE, without its length. */
static uint8_t *put_address(uint8_t *at, const uint64_t *value)
{
	*at++ = 0x0e; /* DW_OP_const8u */
	return mempcpy(at, &(uint64_t){(uintptr_t)value}, 8);
}

/* Pads the entry that begins at START and ends at AT, and fills in its length. */
static uint8_t *end_entry(uint8_t *start, uint8_t *at)
{
	at += -(at - start) & 7;
	memcpy(start, &(uint32_t){at - start - 4}, 4);
	return at;
}

/* The trampoline's FDE: as in a kernel's vDSO, each register is saved in one block. */
static void take_columns(void)
{
	static _Alignas(8) uint8_t frames[16 * STAGE_COLUMNS];
	uint64_t columns[STAGE_COLUMNS] = {0};
	size_t sp = 0;

	sp_column = get();
	cfa_bias = get();
	column_count = get();
	for (size_t i = 0; i < column_count; i++) {
		columns[i] = get();
		sp = columns[i] == sp_column ? i : sp;
	}
	trampoline(note_return);
	/* Version 1, "zRS", both alignments, the return column, and addresses as they are. */
	const uint8_t cie[] = {1, 'z', 'R', 'S', 0, 1, 1, columns[0], 1, 0};
	uint8_t *fde = end_entry(frames, mempcpy(frames + 8, cie, sizeof(cie))), *at;

	at = mempcpy(fde + 4, &(uint32_t){fde + 4 - frames}, 4);
	at = mempcpy(at, (uintptr_t[]){trampoline_return - 1, 2}, 2 * sizeof(uintptr_t));
	/* No augmentation; DW_CFA_def_cfa_expression, with DW_OP_deref, const1u and plus. */
	at = put_address(mempcpy(at, (uint8_t[]){0, 0x0f, 13}, 3), &values[sp]);
	at = mempcpy(at, (uint8_t[]){0x06, 0x08, cfa_bias, 0x22}, 4);
	for (size_t i = 0; i < column_count; i++) /* DW_CFA_expression */
		at = put_address(mempcpy(at, (uint8_t[]){0x10, columns[i], 9}, 3), &values[i]);
	end_entry(fde, at);
	__register_frame(unw_get_reg ? fde : frames);
}

static void place(void)
{
	uint64_t *start = (uint64_t *)get();
	const size_t size = get();
	const uint64_t filler = get();
	const bool placed = mmap(start, size, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == start;

	put(placed ? 0 : errno);
	for (size_t i = 0; placed && filler && i < size / sizeof(*start); i++)
		start[i] = filler;
}

/*
 * No process has memory in page 0, so a read there is the unwinder's own crash. Anywhere else the
 * real process may have had something that the sample lacks: the walk just ends.
 */
static void on_fault(int number, siginfo_t *info, void *context)
{
	fault_address = (uintptr_t)info->si_addr;
	if (reads_register)
		siglongjmp(after_read, 1);
	if (walks && (info->si_code != SEGV_MAPERR || number != SIGSEGV || fault_address >= PAGE))
		siglongjmp(after_walk, 1);
	crash_report_fault(number, info, context);
}

static bool read_by_llvm(struct _Unwind_Context *context, int column, uint64_t *value)
{
	uint64_t wide[2]; /* its type for a floating-point register depends on the target */

	if (unw_get_fpreg(context, column, wide) == 0)
		return memcpy(value, wide, sizeof(*value));
	return unw_get_reg(context, column, value) == 0;
}

/* libgcc keeps a pointer to each saved register, and a null one for what it does not know. */
static void report_register(struct _Unwind_Context *context, int column)
{
	uint64_t value;

	reads_register = true;
	if (sigsetjmp(after_read, 0) == 0) {
		if (!unw_get_reg)
			value = _Unwind_GetGR(context, column);
		if (!unw_get_reg || read_by_llvm(context, column, &value))
			put_event(EVENT_REGISTER, column, value);
	} else if (!fault_address && column == (int)sp_column) {
		put_event(EVENT_REGISTER, column, _Unwind_GetCFA(context) - cfa_bias);
	}
	reads_register = false;
}

static _Unwind_Reason_Code on_frame(struct _Unwind_Context *context,
				    __attribute__((unused)) void *data)
{
	int interrupted = 0;
	const uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);

	if (!has_left_stage) {
		has_left_stage = pc == trampoline_return;
		return _URC_NO_REASON;
	}
	if (!pc) /* how libgcc shows the end of the stack */
		return _URC_NO_REASON;
	put_event(EVENT_FRAME, pc, 0);
	if (interrupted)
		put_event(EVENT_INTERRUPTED, 0, 0);
	for (size_t i = 0; i < reported_count; i++)
		report_register(context, (int)reported[i]);
	return --frames_left ? _URC_NO_REASON : _URC_NORMAL_STOP;
}

/* Ends the walk after *LEFT of the sample's frames. */
static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *left)
{
	const uintptr_t pc = _Unwind_GetIP(context);
	uint64_t *count = left;

	*count -= has_left_stage;
	has_left_stage |= pc == trampoline_return;
	return *count || !has_left_stage ? _URC_NO_REASON : _URC_NORMAL_STOP;
}

static uint64_t time_walk(uint64_t frames)
{
	const struct stopwatch watch = stopwatch_start();

	_Unwind_Backtrace(count_frame, &frames);
	has_left_stage = false;
	return stopwatch_read(watch);
}

/* The stage's own frames are walked first, and their time is taken off. */
static void report_time(void)
{
	time_walk(0); /* the first call sets the unwinder up */
	const uint64_t own = time_walk(0), all = time_walk(frames_left);

	put_event(EVENT_TIME, all > own ? all - own : 1, 0);
}

static void handler(void)
{
	const _Unwind_Reason_Code result = _Unwind_Backtrace(on_frame, NULL);

	put_event(EVENT_END, result, has_left_stage);
}

static void unwind(void)
{
	frames_left = get();
	const bool is_timed = get();

	for (size_t i = 0; i < column_count; i++)
		values[i] = get();
	reported_count = get();
	for (size_t i = 0; i < reported_count; i++)
		reported[i] = get();
	walks = true;
	if (is_timed && sigsetjmp(after_walk, 0) == 0)
		trampoline(report_time);
	has_left_stage = false;
	if (sigsetjmp(after_walk, 0) == 0)
		trampoline(handler);
	else
		put_event(EVENT_FAULT, fault_address, has_left_stage);
	walks = false;
}

static void obey(enum order order)
{
	void *address = order == ORDER_REMOVE || order == ORDER_WRITE || order == ORDER_REGISTER
				? (void *)get()
				: NULL;

	if (order == ORDER_COLUMNS)
		take_columns();
	else if (order == ORDER_PLACE)
		place();
	else if (order == ORDER_REMOVE)
		munmap(address, get());
	else if (order == ORDER_WRITE && fread(address, 1, get(), stdin) == 0 && feof(stdin))
		_exit(0);
	else if (order == ORDER_MODULE)
		take_module();
	else if (order == ORDER_REGISTER)
		__register_frame(address);
	else if (order == ORDER_UNWIND)
		unwind();
	else if (order == ORDER_RENEW)
		_exit(RENEWAL_STATUS);
	else if (order != ORDER_WRITE)
		_exit(2); /* the adapter is of another build */
}

/* Returns in each new process. To fork is far cheaper than to start an emulator again. */
static void fork_on_renewal(void)
{
	int status;

	for (pid_t child; (child = fork()) != 0; put(0), fflush(stdout)) {
		if (child < 0 || waitpid(child, &status, 0) != child)
			_exit(2);
		if (WIFSIGNALED(status)) {
			signal(WTERMSIG(status), SIG_DFL);
			raise(WTERMSIG(status));
		}
		if (WEXITSTATUS(status) != RENEWAL_STATUS)
			_exit(WEXITSTATUS(status));
	}
}

static uintptr_t first_stack_end;

/* What is left of the first stack would read as zeros, where the sample has nothing. */
static void serve(void)
{
	munmap((void *)(first_stack_end - FIRST_STACK_SIZE), FIRST_STACK_SIZE);
	fork_on_renewal();
	for (;; fflush(stdout))
		obey(get());
}

int main(int argc, char **argv)
{
	static char stack[OWN_STACK_SIZE], in[BUFSIZ], out[BUFSIZ], name[] = "stage";
	static ucontext_t context;
	const struct sigaction action = {.sa_sigaction = on_fault,
					 .sa_flags = SA_SIGINFO | SA_NODEFER};

	if (argc > 1) {
		puts(STAGE_VERSION);
		return 0;
	}
	crash_init(argv[0]);
	first_stack_end = ((uintptr_t)argv[0] | (PAGE - 1)) + 1;
	program_invocation_name = program_invocation_short_name = name;
	environ = NULL;
	setvbuf(stdin, in, _IOFBF, sizeof(in));
	setvbuf(stdout, out, _IOFBF, sizeof(out));
	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGBUS, &action, NULL);
	add_module(0, (const void *)((const char *)&__ehdr_start + __ehdr_start.e_phoff),
		   __ehdr_start.e_phnum);
	getcontext(&context);
	context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
	makecontext(&context, serve, 0);
	return setcontext(&context);
}
// NOLINTEND(bugprone-reserved-identifier,performance-no-int-to-ptr)

/*
 * Transfers that are no plain call or return, in a program without libc. SCENARIO names the
 * function to run. Each call of report() writes the program's own account of the stack: how many
 * functions of this file are active in the running context, and then their return addresses,
 * innermost first.
 */
#include <stdint.h>
#include <sys/syscall.h>

enum {
	STACK_WORDS = 2048,
	/* Left free above a new stack's first sp, for the ABIs that let a callee use it. */
	HEADROOM_WORDS = 32,
	MAX_DEPTH = 16,
};

typedef void function(void);

long guest_syscall(long a, long b, long c, long d, long e, long f, long number);
void guest_start(void);

/* In transfers.S. */
void on_stack(function *callee, void *sp);
void by_jump(function *callee);
void by_direct_jump(void);
void by_far_return(function *callee);
void jumps_unlinked(void);
void by_jump_on_stack(function *callee, void *sp);
void pushes_arguments(void (*callee)(void *, function *), function *argument);
void pops_arguments(void *unused, function *callee);
void fiber_start(void **saved_sp, void *sp, function *first);
void fiber_park(void **saved_sp, void *sp, function *first);
void fiber_switch(void **saved_sp, void *sp);
void try_call(void **saved_sp, function *body);
void try_handler(void);
void raise_to(function *handler, void *sp, function *argument);
void faulty(void);

struct context {
	void *sp;
	uint64_t depth, returns[MAX_DEPTH];
};

struct stack {
	_Alignas(16) uintptr_t words[STACK_WORDS];
};

static struct context home, fiber, scheduler, *running = &home;
static struct stack stacks[6];

#define FUNCTION(name)                          \
	__attribute__((noipa)) void name(void); \
	void name(void)
#define ENTER() (running->returns[running->depth++] = (uintptr_t)__builtin_return_address(0))
#define LEAVE() (running->depth--)

static void *top_of(struct stack *stack)
{
	return stack->words + STACK_WORDS - HEADROOM_WORDS;
}

static inline __attribute__((always_inline)) void write_word(uint64_t word)
{
	guest_syscall(1, (long)&word, sizeof(word), 0, 0, 0, SYS_write);
}

FUNCTION(report)
{
	ENTER();
#ifndef QUIET /* which spares the gdb engine most of its steps */
	write_word(running->depth);
	for (uint64_t i = running->depth; i-- > 0;)
		write_word(running->returns[i]);
#endif
	faulty();
	LEAVE();
}

FUNCTION(work)
{
	ENTER();
	report();
	LEAVE();
}

FUNCTION(jumped_to)
{
	ENTER();
	report();
	LEAVE();
}

/* A scenario that makes one call, twice, and then reports where it is itself. */
#define CALLS(name, call)                            \
	FUNCTION(name)                               \
	{                                            \
		ENTER();                             \
		for (volatile int i = 0; i < 2; i++) \
			(call);                      \
		report();                            \
		LEAVE();                             \
	}

CALLS(other_stack, on_stack(work, top_of(&stacks[0])))
CALLS(jump, by_jump(work))
CALLS(direct_jump, by_direct_jump())
CALLS(far_return, by_far_return(work))
CALLS(unlinked, jumps_unlinked())
CALLS(jump_on_stack, by_jump_on_stack(work, top_of(&stacks[0])))
CALLS(callee_pops, pushes_arguments(pops_arguments, work))

FUNCTION(exits)
{
	ENTER();
	report();
	guest_syscall(0, 0, 0, 0, 0, 0, SYS_exit_group);
	__builtin_trap();
}

/* Nothing ever confirms the call. */
FUNCTION(far_exit)
{
	ENTER();
	by_far_return(exits);
	LEAVE();
}

FUNCTION(array_stack)
{
	struct stack array;

	ENTER();
	on_stack(work, top_of(&array));
	report();
	LEAVE();
}

/* Each level on a stack of its own, and more of those than a sample can hold. */
FUNCTION(split_stacks)
{
	static int level;

	ENTER();
	if (level == 2 || level == 5)
		report();
	if (level < 5)
		on_stack(split_stacks, top_of(&stacks[level++]));
	LEAVE();
}

/* The routines that switch keep only the frame pointer, so this saves the others. */
static __attribute__((noipa)) void yield(struct context *next, function *first, int by_call)
{
	struct context *self = running;

	__builtin_unwind_init();
	running = next;
	if (first)
		(by_call ? fiber_park : fiber_start)(&self->sp, next->sp, first);
	else
		fiber_switch(&self->sp, next->sp);
	__asm__ volatile("");
}

FUNCTION(fiber_body)
{
	ENTER();
	report();
	yield(&home, 0, 0);
	report();
	LEAVE();
}

FUNCTION(fiber_main)
{
	fiber_body();
	yield(&home, 0, 0);
	__builtin_trap();
}

FUNCTION(fibers)
{
	ENTER();
	fiber.sp = top_of(&stacks[0]);
	yield(&fiber, fiber_main, 0);
	report();
	yield(&fiber, 0, 0);
	report();
	LEAVE();
}

FUNCTION(resume_home)
{
	work();
	yield(&home, 0, 0);
	__builtin_trap();
}

FUNCTION(parked)
{
	ENTER();
	scheduler.sp = top_of(&stacks[0]);
	yield(&scheduler, resume_home, 1);
	report();
	LEAVE();
}

/* Copies the fiber's stack, with the pointers into it, and wipes it. ppc's TOC points lower. */
FUNCTION(move_fiber)
{
	const uintptr_t old = (uintptr_t)&stacks[4], distance = sizeof(struct stack);

	for (volatile uintptr_t *word = fiber.sp; word < stacks[5].words; word++) {
		word[STACK_WORDS] = *word - old < distance ? *word + distance : *word;
		*word = 0;
	}
	fiber.sp = (char *)fiber.sp + distance;
	yield(&fiber, 0, 0);
	__builtin_trap();
}

FUNCTION(outgrows_stack)
{
	ENTER();
	scheduler.sp = top_of(&stacks[0]);
	yield(&scheduler, move_fiber, 1);
	report();
	LEAVE();
}

FUNCTION(growing_main)
{
	outgrows_stack();
	yield(&home, 0, 0);
	__builtin_trap();
}

FUNCTION(moved_stack)
{
	ENTER();
	fiber.sp = top_of(&stacks[4]);
	yield(&fiber, growing_main, 0);
	report();
	LEAVE();
}

static void *handler_sp;

FUNCTION(raises)
{
	ENTER();
	report();
	LEAVE();
	raise_to(try_handler, handler_sp, work);
	__builtin_trap();
}

FUNCTION(exception)
{
	__builtin_unwind_init();
	ENTER();
	try_call(&handler_sp, raises);
	report();
	LEAVE();
}

FUNCTION(all_kinds)
{
	other_stack();
	array_stack();
	jump();
	direct_jump();
	far_return();
	unlinked();
	jump_on_stack();
	callee_pops();
	exception();
	fibers();
	parked();
	moved_stack();
}

void guest_start(void)
{
	SCENARIO();
	guest_syscall(0, 0, 0, 0, 0, 0, SYS_exit_group);
}

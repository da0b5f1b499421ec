#include "generators/recorder/truth/shadow.h"

#include "generators/recorder/truth/memory.h"
#include "generators/recorder/truth/signals.h"
#include "generators/recorder/truth/switches.h"
#include "generators/recorder/truth/violations.h"

enum {
	EMPTY_FUNCTION_SIZE = 16
};

void shadow_context_init(struct shadow_context *context, const struct machine *machine,
			 struct host_view host, struct encoder *encoder)
{
	*context = (struct shadow_context){
		.machine = machine,
		.host = host,
		.preserved = arch_regs_with_role(machine->arch, ROLE_PRESERVED),
		.sampled = regset_minus(arch_all_regs(machine->arch), regset_of(REG_PC)),
		.link = regset_next(arch_regs_with_role(machine->arch, ROLE_LINK), 0),
		.encoder = encoder,
		.reported_violations = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							     (GDestroyNotify)g_bytes_unref, NULL),
		.suspended = switches_table_create(),
	};
	codemap_init(&context->codemap, &context->host, encoder);
	g_mutex_init(&context->lock);
}

void shadow_context_deinit(struct shadow_context *context)
{
	memory_forget(context);
	codemap_deinit(&context->codemap);
	g_tree_unref(context->suspended);
	g_hash_table_unref(context->reported_violations);
	g_mutex_clear(&context->lock);
}

void shadow_init(struct shadow *shadow, struct shadow_context *context, struct guest *guest,
		 uint32_t tid)
{
	*shadow = (struct shadow){context, guest, tid, .clues.called_since_syscall = true};
	shadow->clues.last_sp = shadow_reg(shadow, REG_SP);
	memory_forget(context);
	/* What lies above the first thread's sp, the environment among it, is never recorded. */
	strand_init(&shadow->strand, memory_stack_at(context, shadow->clues.last_sp,
						     tid == 1 ? 0 : FIRST_FRAME_REACH));
}

void shadow_deinit(struct shadow *shadow)
{
	strand_deinit(&shadow->strand);
}

void shadow_amend(struct shadow *shadow, uint64_t first, enum truth truth)
{
	if (first < shadow->next_sample) {
		g_mutex_lock(&shadow->context->lock);
		encoder_amend_samples(shadow->context->encoder, shadow->tid, first, truth);
		g_mutex_unlock(&shadow->context->lock);
	}
	shadow->settled = shadow->next_sample;
}

void shadow_lose_truth(struct shadow *shadow)
{
	if (!shadow->lost)
		shadow_amend(shadow, shadow->settled, TRUTH_LOST);
	shadow->lost = true;
}

void shadow_raise_stack_top(struct shadow *shadow, uint64_t sp)
{
	struct stack *stack = &shadow->strand.stack;

	if (!shadow->strand.depth && sp > stack->top && sp - stack->top <= MOST_ARGUMENT_BYTES)
		stack->top = sp;
}

uint64_t shadow_return_address(struct shadow *shadow, uint64_t sp)
{
	const struct shadow_context *context = shadow->context;

	if (context->machine->call_push || context->link < 0)
		return memory_word(shadow, sp);
	return arch_return_address(context->machine->arch, shadow_reg(shadow, context->link));
}

struct shadow_frame *shadow_push_caller(struct shadow *shadow, uint64_t pc, uint64_t sp,
					uint64_t callee_pc)
{
	struct shadow_frame *frame = strand_push(&shadow->strand, pc, sp);

	frame->callee_pc = callee_pc;
	shadow->guest->read_regs(shadow->guest, shadow->context->preserved, &frame->recorded.regs);
	shadow->settled = shadow->next_sample;
	return frame;
}

/* The register that CALL links through, or -1. */
static int link_of(const struct shadow_context *context, const struct insn *call)
{
	const struct arch *arch = context->machine->arch;

	if (call->link == LINK_ON_STACK)
		return -1;
	return context->link >= 0 && arch->regs[context->link].dwarf == call->link
		       ? context->link
		       : arch_reg_by_dwarf(arch, call->link);
}

static bool link_confirms_call(struct shadow *shadow, int link, uint64_t sp, uint64_t next)
{
	const struct arch *arch = shadow->context->machine->arch;

	if (link >= 0)
		return arch_return_address(arch, shadow_reg(shadow, link)) == next;
	/* The call has just written there, so it is mapped even on a stack we do not know. */
	const uint8_t *top = shadow->guest->view_memory(shadow->guest, sp, arch->word_size);

	return top && load_uint(top, arch->word_size, arch->big_endian) == next;
}

/* False if the caller has moved to a stack where its own caller's frame does not lie above it. */
static bool accept_stack(struct shadow *shadow, uint64_t sp)
{
	struct strand *strand = &shadow->strand;
	const struct shadow_frame *outer = strand_innermost(strand);

	if (outer)
		return stack_holds(&strand->stack, sp) && sp <= frame_sp(outer);
	shadow_raise_stack_top(shadow, sp);
	/* With no outer frames, start-up code is free to choose its stack. */
	if (!stack_holds(&strand->stack, sp))
		strand->stack = memory_stack_at(shadow->context, sp, FIRST_FRAME_REACH);
	return true;
}

static bool follow_call(struct shadow *shadow, const struct block *from, uint64_t pc, uint64_t sp)
{
	const uint64_t next = from->last_pc + from->last.size;
	const int link = link_of(shadow->context, &from->last);

	shadow->clues.called_since_syscall = true;
	if (shadow->lost)
		return true;
	if (!link_confirms_call(shadow, link, sp, next)) {
		if (!from->last.may_be_tail_call)
			shadow_lose_truth(shadow);
		return false;
	}
	sp += shadow->context->machine->call_push;
	if (!accept_stack(shadow, sp)) {
		shadow_lose_truth(shadow);
		return true;
	}
	struct shadow_frame *outer = strand_innermost(&shadow->strand);

	if (outer) {
		outer->latest_calls[1] = outer->latest_calls[0];
		outer->latest_calls[0] = shadow->next_sample;
	}
	shadow->clues.last_callee_was_empty = false;
	shadow_push_caller(shadow, next, sp, pc)->callee_moves_sp =
		link >= 0 && link != shadow->context->link;
	return true;
}

static bool is_return(const struct shadow *shadow, const struct block *from, uint64_t pc,
		      uint64_t sp)
{
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);

	return frame && frame_pc(frame) == pc && !frame->recorded.interrupted &&
	       (frame_sp(frame) == sp - from->last.pops ||
		(frame->callee_moves_sp && sp < frame_sp(frame)));
}

static void follow_return(struct shadow *shadow, const struct block *from, struct site *to,
			  uint64_t sp)
{
	struct strand *strand = &shadow->strand;
	const struct shadow_frame *frame = strand_innermost(strand);

	if (!shadow->lost)
		violations_check(shadow, from->last_pc);
	shadow->clues.last_callee_was_empty =
		from->last_pc - frame->callee_pc <= EMPTY_FUNCTION_SIZE;
	strand->depth--;
	to->received_return = true;
	to->frame_size_at_return = strand_frame_size(strand, strand->depth, sp);
	shadow->clues.last_return_pc = to->pc;
	shadow->settled = shadow->next_sample;
	shadow->lost = false;
}

/* A block runs again if its first `save`, `flushw` or `return` traps to move a window. */
static bool is_window_trap(struct shadow *shadow, const struct block *from, uint64_t pc,
			   uint64_t sp)
{
	if (!shadow->context->machine->arch->has_register_windows || pc != from->start ||
	    !shadow->strand.depth)
		return false;
	if (from->last.kind != INSN_CALL)
		return !is_return(shadow, from, pc, sp);
	return sp == frame_sp(strand_innermost(&shadow->strand)) ||
	       shadow_return_address(shadow, sp) != from->last_pc + from->last.size;
}

static void follow_syscall(struct shadow *shadow, const struct block *from, struct site *to,
			   const struct block **delayed)
{
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);
	const int switch_context = shadow->context->machine->syscalls.switch_context;
	const bool switches = shadow->kernel_switches ||
			      (switch_context && from->last.syscall_number == switch_context);
	const bool goes_on = to->pc >= from->start && to->pc <= from->last_pc + MAX_INSN_SIZE;

	shadow->kernel_switches = shadow->clues.called_since_syscall = false;
	if (switches) {
		shadow->settled = shadow->next_sample;
		if (to->pc != from->last_pc + from->last.size)
			switches_follow_kernel(shadow, to, shadow_reg(shadow, REG_SP));
		return;
	}
	shadow->clues.last_sp = shadow_reg(shadow, REG_SP);
	/* Only a trampoline runs with an interrupted frame as its caller. */
	if (frame && frame->recorded.interrupted && !shadow->lost) {
		signals_follow_return(shadow, from, to->pc, delayed);
		return;
	}
	shadow->settled = shadow->next_sample;
	if (goes_on)
		to->follows_syscall = true;
	else
		shadow_lose_truth(shadow);
}

bool shadow_follow(struct shadow *shadow, const struct block *from, struct site *to,
		   const struct block **delayed)
{
	const enum insn_kind kind = from->last.kind;

	if (kind == INSN_SYSCALL)
		follow_syscall(shadow, from, to, delayed);
	if (kind != INSN_CALL && kind != INSN_RETURN && kind != INSN_JUMP)
		return false;
	if (from->last.conditional && to->pc == from->last_pc + from->last.size)
		return false;
	/* QEMU leaves a block half way to redo an atomic or a store to code: no transfer yet. */
	if (to->pc > from->start && to->pc <= from->last_pc)
		return false;
	const uint64_t sp = shadow_reg(shadow, REG_SP);
	bool called = false;

	if (is_window_trap(shadow, from, to->pc, sp))
		return false;
	if (kind == INSN_CALL)
		called = follow_call(shadow, from, to->pc, sp);
	else if (is_return(shadow, from, to->pc, sp))
		follow_return(shadow, from, to, sp);
	else
		switches_follow(shadow, &from->last, to, sp);
	shadow->clues.last_sp = sp;
	return called;
}

uint32_t shadow_frame_size(struct shadow *shadow)
{
	const struct strand *strand = &shadow->strand;

	return (uint32_t)((strand->depth ? frame_sp(strand_innermost(strand)) : strand->stack.top) -
			  shadow_reg(shadow, REG_SP));
}

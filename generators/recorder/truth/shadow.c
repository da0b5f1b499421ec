#include "generators/recorder/truth/shadow.h"

#include "generators/recorder/truth/abandoned.h"
#include "generators/recorder/truth/crossings.h"
#include "generators/recorder/truth/guesses.h"
#include "generators/recorder/truth/memory.h"
#include "generators/recorder/truth/overwrites.h"
#include "generators/recorder/truth/resampling.h"
#include "generators/recorder/truth/saved.h"
#include "generators/recorder/truth/signals.h"
#include "generators/recorder/truth/suspended.h"
#include "generators/recorder/truth/switches.h"
#include "generators/recorder/truth/vectors.h"
#include "generators/recorder/truth/violations.h"

void shadow_context_init(struct shadow_context *context, const struct machine *machine,
			 struct host_view host, struct encoder *encoder)
{
	*context = (struct shadow_context){
		.machine = machine,
		.host = host,
		.preserved = arch_regs_with_role(machine->arch, ROLE_PRESERVED),
		.vectors = arch_preserved_vectors(machine->arch),
		.sampled = regset_minus(arch_all_regs(machine->arch), regset_of(REG_PC)),
		.link = regset_next(arch_regs_with_role(machine->arch, ROLE_LINK), 0),
		.generation = 1,
		.encoder = encoder,
		.resampling = resampling_create(),
		.reported_violations = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							     (GDestroyNotify)g_bytes_unref, NULL),
		.sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.code_pages = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.departures = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.mmaps = memory_table_create(),
		.switchers = abandoned_table_create(),
		.suspended = suspended_table_create(),
	};
	codemap_init(&context->codemap, &context->host, encoder);
	g_mutex_init(&context->lock);
}

void shadow_context_deinit(struct shadow_context *context)
{
	memory_forget(context);
	codemap_deinit(&context->codemap);
	resampling_destroy(context->resampling);
	g_tree_unref(context->suspended);
	g_tree_unref(context->mmaps);
	g_hash_table_unref(context->switchers);
	g_hash_table_unref(context->departures);
	g_hash_table_unref(context->code_pages);
	g_hash_table_unref(context->sites);
	g_hash_table_unref(context->reported_violations);
	g_mutex_clear(&context->lock);
}

void shadow_init(struct shadow *shadow, struct shadow_context *context, struct guest *guest,
		 uint32_t tid)
{
	*shadow = (struct shadow){.context = context,
				  .guest = guest,
				  .tid = tid,
				  .history = overwrites_table_create()};
	shadow->clues.last_sp = shadow_reg(shadow, REG_SP);
	/* What lies above the first thread's sp, the environment among it, is never recorded. */
	strand_init(&shadow->strand, memory_first_stack(context, shadow->clues.last_sp,
							tid == 1 ? 0 : FIRST_FRAME_REACH));
}

void shadow_deinit(struct shadow *shadow)
{
	/* Another thread may yet resume the frames beyond a crossing. */
	if (shadow->crossings)
		suspended_exchange(shadow, (struct strand){0});
	strand_deinit(&shadow->strand);
	g_hash_table_unref(shadow->history);
}

void shadow_amend_under_lock(struct shadow *shadow, const struct shadow_frame *cause,
			     uint64_t first, enum truth truth)
{
	struct shadow_context *context = shadow->context;

	if (first >= shadow->next_sample)
		return;
	encoder_amend_samples(context->encoder, shadow->tid, first, truth);
	resampling_note_voided(context, shadow->tid, first, shadow->next_sample,
			       cause ? cause->callee : NULL);
}

void shadow_amend(struct shadow *shadow, uint64_t first, enum truth truth)
{
	if (first < shadow->next_sample && !shadow_knows_nothing(shadow)) {
		g_mutex_lock(&shadow->context->lock);
		shadow_amend_under_lock(shadow, strand_innermost(&shadow->strand), first, truth);
		g_mutex_unlock(&shadow->context->lock);
	}
	shadow->settled = shadow->next_sample;
}

void shadow_lose_truth(struct shadow *shadow)
{
	struct strand unknown;

	shadow_amend(shadow, shadow->settled, TRUTH_LOST);
	if (shadow_knows_nothing(shadow))
		return;
	/* Its stack is chosen at its first call. */
	strand_init(&unknown, (struct stack){.low = 1});
	unknown.partial = shadow->strand.may_be_stale = true;
	suspended_exchange(shadow, unknown);
}

void shadow_pop(struct shadow *shadow, enum conjecture_outcome outcome)
{
	struct shadow_frame *frame = strand_innermost(&shadow->strand);

	if (frame->crosses || frame->recorded.conjecture_number) {
		g_mutex_lock(&shadow->context->lock);
		encoder_settle_conjecture(shadow->context->encoder, &frame->recorded, outcome);
		if (frame->crosses)
			crossings_close(shadow->context, frame);
		g_mutex_unlock(&shadow->context->lock);
		shadow->crossings -= frame->crosses;
	}
	strand_pop_to(&shadow->strand, frame->index);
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
		return memory_frame_word(shadow, sp);
	return arch_return_address(context->machine->arch, shadow_reg(shadow, context->link));
}

struct shadow_frame *shadow_push_caller(struct shadow *shadow, uint64_t pc, uint64_t sp,
					uint64_t callee_pc)
{
	struct shadow_frame *frame = strand_push(&shadow->strand, pc, sp);

	frame->callee_pc = callee_pc;
	shadow->guest->read_regs(shadow->guest, shadow->context->preserved, &frame->recorded.regs);
	vectors_note_call(shadow, frame);
	shadow->settled = frame->entered_at = shadow->next_sample;
	return frame;
}

void shadow_note_callee(struct shadow *shadow, struct shadow_frame *frame, struct site *entry)
{
	frame->callee = entry;
	frame->is_noted = entry->swaps_stacks;
	if (!frame->is_noted)
		return;
	g_mutex_lock(&shadow->context->lock);
	saved_note(shadow, &shadow->strand);
	g_mutex_unlock(&shadow->context->lock);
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

static bool follow_call(struct shadow *shadow, const struct block *from, struct site *to,
			uint64_t sp)
{
	const uint64_t next = from->last_pc + from->last.size;
	const int link = link_of(shadow->context, &from->last);
	const bool is_millicode = link >= 0 && link != shadow->context->link;

	if (!link_confirms_call(shadow, link, sp, next)) {
		if (!from->last.may_be_tail_call)
			shadow_lose_truth(shadow);
		return false;
	}
	sp += shadow->context->machine->call_push;
	if (!to->is_called)
		guesses_note_function(shadow, to);
	if (!is_millicode)
		guesses_review_at_call(shadow, next, sp);
	struct shadow_frame *frame = crossings_push_caller(shadow, next, sp, to->pc);

	frame->call = from->last_site;
	frame->callee_moves_sp = is_millicode;
	shadow_note_callee(shadow, frame, to);
	guesses_note_call(frame);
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

void shadow_return(struct shadow *shadow, const struct block *from, struct site *to, uint64_t sp)
{
	struct strand *strand = &shadow->strand;
	const struct shadow_frame *frame = strand_innermost(strand);

	violations_check(shadow, from->last_pc);
	if (frame->jump && frame->caller)
		frame->jump->may_make_calls = frame->jump->makes_calls = true;
	if (frame->callee && (!frame->callee->has_returned || frame->callee->has_voided_code))
		resampling_note_return(shadow->context, frame);
	/* A computed goto may go through the link register too. */
	shadow_pop(shadow, frame->jump && frame->recorded.conjecture == UNLIKELY &&
					   from->last.kind != INSN_RETURN
				   ? CONJECTURE_OPEN
				   : CONJECTURE_CONFIRMED);
	frame = strand_innermost(strand);
	/* Whose frame this is must be sure, for a later longjmp is known by its size. */
	if (!frame || frame->jump || frame->recorded.conjecture != UNLIKELY) {
		to->received_return = true;
		to->frame_size_at_return = strand_frame_size(strand, strand->depth, sp);
	}
	/* After a return through another register, the link register keeps an earlier address. */
	shadow->clues.stale_link = from->last.kind == INSN_RETURN || shadow->context->link < 0
					   ? to->pc
					   : shadow_return_address(shadow, sp);
	shadow->settled = shadow->next_sample;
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

	shadow->kernel_switches = false;
	if (switches) {
		shadow->settled = shadow->next_sample;
		if (to->pc != from->last_pc + from->last.size)
			switches_follow_kernel(shadow, to, shadow_reg(shadow, REG_SP));
		return;
	}
	shadow->clues.last_sp = shadow_reg(shadow, REG_SP);
	/* Only a trampoline runs with an interrupted frame as its caller. */
	if (frame && frame->recorded.interrupted) {
		signals_follow_return(shadow, from, to->pc, delayed);
		return;
	}
	shadow->settled = shadow->next_sample;
	if (goes_on)
		to->follows_syscall = true;
	else
		shadow_lose_truth(shadow);
}

static void follow_jump(struct shadow *shadow, const struct block *from, struct site *to,
			uint64_t sp)
{
	if (!is_return(shadow, from, to->pc, sp))
		guesses_review_at_return(shadow, to->pc, sp - from->last.pops);
	if (!is_return(shadow, from, to->pc, sp))
		switches_follow(shadow, from, to, sp);
	else if (!(from->last_site->has_resumed || strand_innermost(&shadow->strand)->is_noted) ||
		 !switches_follow_swap(shadow, from, to, sp))
		shadow_return(shadow, from, to, sp);
}

void shadow_follow_plain(struct shadow *shadow, const struct block *from, struct site *to)
{
	if (!from->last.size || from->last.conditional)
		from->last_site->has_jumped = true;
	else
		guesses_try(shadow, from, to, shadow_reg(shadow, REG_SP), GUESS_ANYWHERE);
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
		called = follow_call(shadow, from, to, sp);
	else
		follow_jump(shadow, from, to, sp);
	if (kind == INSN_RETURN)
		shadow->clues.stale_link = to->pc;
	shadow->clues.last_sp = sp;
	return called;
}

uint32_t shadow_frame_size(struct shadow *shadow)
{
	const struct strand *strand = &shadow->strand;
	const uint64_t sp = shadow_reg(shadow, REG_SP);

	return strand->depth ? strand_frame_size(strand, strand->depth, sp)
			     : (uint32_t)(strand->stack.top - sp);
}

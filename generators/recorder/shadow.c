#include "generators/recorder/shadow.h"

#include "generators/recorder/windows.h"

static const uint64_t NO_SAMPLE = UINT64_MAX;

struct shadow_frame {
	struct encoder_frame recorded; /* the caller's pc, sp and preserved registers at the call */
	uint64_t callee_pc;
	struct regset violated, amended; /* `amended` is what the recording has been told */
};

void shadow_context_init(struct shadow_context *context, const struct machine *machine,
			 struct host_view host, struct encoder *encoder)
{
	*context = (struct shadow_context){
		.machine = machine,
		.host = host,
		.preserved = arch_regs_with_role(machine->arch, ROLE_PRESERVED),
		.encoder = encoder,
		.reported_violations = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							     (GDestroyNotify)g_bytes_unref, NULL),
	};
	g_mutex_init(&context->lock);
}

void shadow_context_deinit(struct shadow_context *context)
{
	g_hash_table_unref(context->reported_violations);
	g_mutex_clear(&context->lock);
}

static uint64_t read_reg(struct shadow *shadow, int index)
{
	struct regs regs;

	regs.known = (struct regset){0};
	regs.value[index] = 0;
	shadow->guest->read_regs(shadow->guest, regset_of(index), &regs);
	return regs.value[index];
}

void shadow_init(struct shadow *shadow, struct shadow_context *context, struct guest *guest,
		 uint32_t tid)
{
	*shadow = (struct shadow){context, guest, tid, g_ptr_array_new_with_free_func(g_free),
				  .first_unsettled = NO_SAMPLE};
	g_autoptr(GArray) maps = hostmaps_read(&context->host);
	const uint64_t sp = read_reg(shadow, REG_SP);
	const struct host_map *stack = hostmaps_find(maps, sp - 1);

	/* What lies above, the arguments and environment among it, is never recorded. */
	shadow->stack_top = sp;
	shadow->stack_low = stack ? stack->start : sp;
}

void shadow_deinit(struct shadow *shadow)
{
	g_ptr_array_unref(shadow->frames);
}

static struct shadow_frame *frame_at(const struct shadow *shadow, size_t index)
{
	return shadow->frames->pdata[index];
}

static uint64_t sp_at(const struct shadow *shadow, size_t index)
{
	return frame_at(shadow, index)->recorded.regs.value[REG_SP];
}

static bool on_own_stack(const struct shadow *shadow, uint64_t sp)
{
	return sp >= shadow->stack_low && sp <= shadow->stack_top;
}

/* Start-up code pops its arguments, and so raises the top. */
static void raise_stack_top(struct shadow *shadow, uint64_t sp)
{
	enum {
		MOST_ARGUMENT_BYTES = 256
	};

	if (!shadow->depth && sp > shadow->stack_top &&
	    sp - shadow->stack_top <= MOST_ARGUMENT_BYTES)
		shadow->stack_top = sp;
}

static void amend_unsettled(struct shadow *shadow, enum truth truth)
{
	g_mutex_lock(&shadow->context->lock);
	encoder_amend_samples(shadow->context->encoder, shadow->tid, shadow->first_unsettled,
			      truth);
	g_mutex_unlock(&shadow->context->lock);
	shadow->first_unsettled = NO_SAMPLE;
}

static void lose_truth(struct shadow *shadow)
{
	if (shadow->lost)
		return;
	amend_unsettled(shadow, TRUTH_LOST);
	shadow->lost = true;
	shadow->lost_depth = shadow->depth;
}

static bool link_confirms_call(struct shadow *shadow, const struct insn *call, uint64_t sp,
			       uint64_t next)
{
	const struct arch *arch = shadow->context->machine->arch;

	if (call->link != LINK_ON_STACK)
		return arch_return_address(
			       arch, read_reg(shadow, arch_reg_by_dwarf(arch, call->link))) == next;
	/* The call has just written there, so it is mapped even on a stack we do not know. */
	const uint8_t *top = shadow->guest->view_memory(shadow->guest, sp, arch->word_size);

	return top && load_uint(top, arch->word_size, arch->big_endian) == next;
}

static bool follow_call(struct shadow *shadow, const struct block *from, uint64_t pc, uint64_t sp)
{
	const uint64_t next = from->last_pc + from->last.size;

	if (!link_confirms_call(shadow, &from->last, sp, next)) {
		if (!from->last.may_be_tail_call)
			lose_truth(shadow);
		return false;
	}
	sp += shadow->context->machine->call_push;
	raise_stack_top(shadow, sp);
	if (shadow->depth == shadow->frames->len)
		g_ptr_array_add(shadow->frames, g_new0(struct shadow_frame, 1));
	struct shadow_frame *frame = frame_at(shadow, shadow->depth++);

	frame->recorded.id = 0;
	frame->callee_pc = pc;
	frame->violated = frame->amended = (struct regset){0};
	regs_set(&frame->recorded.regs, REG_PC, next);
	regs_set(&frame->recorded.regs, REG_SP, sp);
	shadow->guest->read_regs(shadow->guest, shadow->context->preserved, &frame->recorded.regs);
	shadow->first_unsettled = NO_SAMPLE;
	return true;
}

/* The caller holds the lock. */
static void amend_frame(struct shadow *shadow, struct shadow_frame *frame)
{
	if (!frame->recorded.id || regset_equal(frame->violated, frame->amended))
		return;
	encoder_amend_frame(shadow->context->encoder, frame->recorded.id, frame->violated);
	frame->amended = frame->violated;
}

/*
 * A value that a callee destroyed is gone for the outer frames that held it too, unless one of them
 * saved it. That shows only when they return, which they may never do, so they are marked now.
 */
static void spread_violation(struct shadow *shadow, const struct shadow_frame *origin,
			     struct regset lost)
{
	for (size_t i = shadow->depth - 1; i-- > 0 && regset_any(lost);) {
		struct shadow_frame *frame = frame_at(shadow, i);

		lost = regset_minus(lost, frame->violated);
		regset_each (index, lost) {
			if (frame->recorded.regs.value[index] != origin->recorded.regs.value[index])
				regset_remove(&lost, index);
		}
		frame->violated = regset_or(frame->violated, lost);
		amend_frame(shadow, frame);
	}
	shadow->has_violated_frames = true;
}

static void report_violation(struct shadow *shadow, const struct violation *violation)
{
	const uint64_t key[] = {violation->return_pc, violation->regs.bits[0],
				violation->regs.bits[1]};

	if (g_hash_table_add(shadow->context->reported_violations, g_bytes_new(key, sizeof(key))))
		encoder_violation(shadow->context->encoder, violation);
}

static void check_preserved(struct shadow *shadow, uint64_t return_pc)
{
	struct shadow_frame *frame = frame_at(shadow, shadow->depth - 1);
	struct regset changed = {0};
	struct regs now;

	now.known = changed;
	shadow->guest->read_regs(shadow->guest, shadow->context->preserved, &now);
	regset_each (index, now.known) {
		if (now.value[index] != frame->recorded.regs.value[index])
			regset_add(&changed, index);
	}
	if (!regset_any(regset_or(changed, frame->violated)))
		return;
	struct violation own = {shadow->tid, frame->callee_pc, return_pc,
				regset_minus(changed, frame->violated)};

	g_mutex_lock(&shadow->context->lock);
	if (regset_any(own.regs))
		report_violation(shadow, &own);
	frame->violated = changed;
	amend_frame(shadow, frame);
	spread_violation(shadow, frame, changed);
	g_mutex_unlock(&shadow->context->lock);
}

static bool returns_to(const struct shadow *shadow, size_t index, uint64_t pc, uint64_t sp)
{
	return frame_at(shadow, index)->recorded.regs.value[REG_PC] == pc &&
	       sp_at(shadow, index) == sp;
}

static void pop_to(struct shadow *shadow, size_t depth)
{
	shadow->depth = depth;
	shadow->first_unsettled = NO_SAMPLE;
	if (depth < shadow->lost_depth)
		shadow->lost = false;
}

static void seek_truth(struct shadow *shadow, uint64_t pc, uint64_t sp)
{
	for (size_t i = shadow->depth; i-- > 0;) {
		if (returns_to(shadow, i, pc, sp)) {
			pop_to(shadow, i);
			return;
		}
	}
}

/*
 * longjmp, or the jump to a landing pad: the frames at or below the new sp are gone. A new context
 * whose stack is an array in a live frame looks the same by sp, so the target must also be either
 * where a call returned before, or at the very sp with which a live frame made its call.
 */
static void follow_exit(struct shadow *shadow, const struct site *to, uint64_t sp)
{
	size_t depth = shadow->depth;

	while (depth && sp_at(shadow, depth - 1) <= sp)
		depth--;
	if (!on_own_stack(shadow, sp) || depth == shadow->depth ||
	    (!to->received_return && sp_at(shadow, depth) != sp)) {
		lose_truth(shadow);
		return;
	}
	amend_unsettled(shadow, TRUTH_SWITCHING);
	pop_to(shadow, depth);
}

/* An indirect jump that keeps its frame: a tail call, a PLT stub or a switch. */
static bool stays_in_frame(const struct shadow *shadow, uint64_t sp)
{
	return !shadow->depth ||
	       (on_own_stack(shadow, sp) &&
		sp + shadow->context->machine->call_push <= sp_at(shadow, shadow->depth - 1));
}

/* A block's first `save` or `return` traps to spill or fill a window, and then runs again. */
static bool is_window_trap(const struct shadow *shadow, const struct block *from, uint64_t pc,
			   uint64_t sp)
{
	if (!shadow->context->machine->arch->has_register_windows || pc != from->start ||
	    !shadow->depth)
		return false;
	return from->last.kind == INSN_CALL ? sp == sp_at(shadow, shadow->depth - 1)
					    : !returns_to(shadow, shadow->depth - 1, pc, sp);
}

bool shadow_follow(struct shadow *shadow, const struct block *from, struct site *to)
{
	const enum insn_kind kind = from->last.kind;

	if (kind != INSN_CALL && kind != INSN_RETURN && kind != INSN_JUMP)
		return false;
	if (from->last.conditional && to->pc == from->last_pc + from->last.size)
		return false;
	/* QEMU leaves a block half way to redo an atomic or a store to code: no transfer yet. */
	if (to->pc > from->start && to->pc <= from->last_pc)
		return false;
	const uint64_t sp = read_reg(shadow, REG_SP);

	if (is_window_trap(shadow, from, to->pc, sp))
		return false;
	if (kind == INSN_CALL)
		return follow_call(shadow, from, to->pc, sp);
	if (shadow->depth && returns_to(shadow, shadow->depth - 1, to->pc, sp - from->last.pops)) {
		if (!shadow->lost)
			check_preserved(shadow, from->last_pc);
		to->received_return = true;
		pop_to(shadow, shadow->depth - 1);
	} else if (shadow->lost) {
		seek_truth(shadow, to->pc, sp);
	} else if ((kind == INSN_RETURN && !from->last.pops) || !stays_in_frame(shadow, sp)) {
		/* i386's lazy binding enters its target by a return that pops arguments. */
		follow_exit(shadow, to, sp);
	}
	return false;
}

uint64_t shadow_frame_size(struct shadow *shadow)
{
	return (shadow->depth ? sp_at(shadow, shadow->depth - 1) : shadow->stack_top) -
	       read_reg(shadow, REG_SP);
}

bool shadow_is_settled(const struct shadow *shadow)
{
	return shadow->first_unsettled == NO_SAMPLE;
}

static bool view_live_stack(struct shadow *shadow, uint64_t sp, struct segment *stack)
{
	raise_stack_top(shadow, sp);
	if (!on_own_stack(shadow, sp) || shadow->stack_top - sp > FCR_MAX_SEGMENT / 2)
		return false;
	stack->address = sp - MIN(shadow->context->machine->arch->red_zone, sp - shadow->stack_low);
	stack->size = shadow->stack_top + shadow->context->machine->stack_reach - stack->address;
	stack->bytes = shadow->guest->view_memory(shadow->guest, stack->address, stack->size);
	return stack->bytes;
}

void shadow_sample(struct shadow *shadow, uint64_t pc)
{
	struct encoder *encoder = shadow->context->encoder;
	struct regs regs = {0};
	struct encoder_sample sample = {
		.tid = shadow->tid,
		.regs = &regs,
		.frames = (struct encoder_frame **)shadow->frames->pdata,
		.frame_count = shadow->depth,
	};

	shadow->guest->read_regs(
		shadow->guest,
		regset_minus(arch_all_regs(shadow->context->machine->arch), regset_of(REG_PC)),
		&regs);
	regs_set(&regs, REG_PC, pc);
	sample.segment_count = view_live_stack(shadow, regs.value[REG_SP], &sample.segments[0]);
	g_autofree uint8_t *flushed =
		sample.segment_count ? windows_flush(shadow->context->machine->arch, &sample)
				     : NULL;

	if (flushed)
		sample.segments[0].bytes = flushed;
	sample.truth = shadow->lost || !sample.segment_count ? TRUTH_LOST : TRUTH_KNOWN;
	if (shadow->first_unsettled == NO_SAMPLE)
		shadow->first_unsettled = encoder_sample_count(encoder);
	encoder_sample(encoder, &sample);
	for (size_t i = 0; shadow->has_violated_frames && i < shadow->depth; i++)
		amend_frame(shadow, frame_at(shadow, i));
}

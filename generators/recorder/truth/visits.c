#include "generators/recorder/truth/visits.h"

#include "generators/recorder/truth/crossings.h"
#include "generators/recorder/truth/memory.h"
#include "generators/recorder/truth/registrations.h"
#include "generators/recorder/truth/saved.h"

/* Takes STRAND. */
static void replace_strand(struct traced_thread *thread, struct strand strand)
{
	struct shadow *shadow = &thread->shadow;

	while (shadow->crossings)
		shadow_pop(shadow, CONJECTURE_OPEN);
	strand_deinit(&shadow->strand);
	shadow->strand = strand;
	shadow->clues = (struct clues){.last_sp = shadow_reg(shadow, REG_SP)};
	shadow->settled = shadow->next_sample;
	thread->previous = NULL;
}

void visit_end(struct traced_thread *thread)
{
	struct strand unknown;

	/* Its stack is chosen at its first call. */
	strand_init(&unknown, (struct stack){.low = 1});
	unknown.partial = true;
	replace_strand(thread, unknown);
}

static void cover(struct shadow_context *context, uint64_t pc)
{
	g_mutex_lock(&context->lock);
	codemap_cover(&context->codemap, pc);
	g_mutex_unlock(&context->lock);
}

void visit_begin(struct traced_thread *thread, uint64_t pc, enum visit_entry entry)
{
	struct shadow *shadow = &thread->shadow;

	visit_end(thread);
	/* Any thread may have been renamed since. */
	thread->tracer->syscall_count++;
	if (entry == VISIT_ANYWHERE)
		return;
	const uint64_t sp = shadow_reg(shadow, REG_SP);
	const uint64_t caller_pc = shadow_return_address(shadow, sp);

	cover(shadow->context, caller_pc);
	crossings_push_caller(shadow, caller_pc, sp + shadow->context->machine->call_push, pc)
		->recorded.conjecture = entry == VISIT_CALL ? SURE : CONJECTURED;
}

/* A link register still holds the return address when a function has built its frame. */
bool visit_misses_caller(struct traced_thread *thread, uint64_t pc)
{
	struct shadow *shadow = &thread->shadow;
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);

	return shadow->strand.partial && shadow->strand.depth == 1 &&
	       !shadow->context->machine->call_push && frame->recorded.conjecture == CONJECTURED &&
	       frame_pc(frame) == pc && frame_sp(frame) != shadow_reg(shadow, REG_SP);
}

bool visit_pause(struct traced_thread *thread, size_t depth, struct strand *kept)
{
	struct shadow *shadow = &thread->shadow;

	*kept = (struct strand){0};
	while (shadow->strand.depth > depth)
		shadow_pop(shadow, CONJECTURE_OPEN);
	while (shadow->strand.depth &&
	       strand_innermost(&shadow->strand)->recorded.conjecture == UNLIKELY)
		shadow_pop(shadow, CONJECTURE_OPEN);
	if (shadow->strand.depth && !shadow->crossings &&
	    !strand_innermost(&shadow->strand)->recorded.interrupted) {
		*kept = shadow->strand;
		shadow->strand = (struct strand){0};
	}
	visit_end(thread);
	return kept->frames;
}

static bool is_as_left(struct shadow *shadow, const struct strand *kept)
{
	const struct shadow_frame *frame = strand_innermost(kept);
	struct regs now = {0};

	shadow->guest->read_regs(shadow->guest,
				 regset_or(shadow->context->preserved, regset_of(REG_SP)), &now);
	regset_each (index, now.known) {
		if (now.value[index] != frame->recorded.regs.value[index])
			return false;
	}
	g_mutex_lock(&shadow->context->lock);
	const bool is_intact = saved_is_intact(shadow, kept, kept->depth - 1, ALL_FOUND);

	g_mutex_unlock(&shadow->context->lock);
	return is_intact;
}

bool visit_resume(struct traced_thread *thread, struct strand *kept)
{
	struct shadow *shadow = &thread->shadow;

	if (!is_as_left(shadow, kept)) {
		strand_deinit(kept);
		return false;
	}
	replace_strand(thread, *kept);
	*kept = (struct strand){0};
	shadow_pop(shadow, CONJECTURE_CONFIRMED);
	return true;
}

void visit_registrar(struct traced_thread *thread, uint64_t pc)
{
	cover(thread->shadow.context, pc);
	registrations_follow(&thread->shadow, pc, tracer_forget_code, thread->tracer);
}

static gboolean inherit_registered(UNUSED void *key, void *value, void *child)
{
	const struct jit_code *theirs = value;
	struct jit_code *ours = g_memdup2(theirs, sizeof(*theirs));

	ours->file = (struct buffer){0};
	buffer_put(&ours->file, theirs->file.bytes, theirs->file.size);
	codemap_register(&((struct tracer *)child)->context.codemap, ours, tracer_forget_code,
			 child);
	return FALSE;
}

static void inherit_sites(struct tracer *child, const struct tracer *parent)
{
	GHashTableIter all;
	const struct site *site;

	for (g_hash_table_iter_init(&all, parent->context.sites);
	     g_hash_table_iter_next(&all, (void **)&site, NULL);) {
		struct site *copy = g_memdup2(site, sizeof(*site));

		/* Those are numbered in the parent's records. */
		copy->first_return = copy->first_conjecture = 0;
		g_hash_table_add(child->context.sites, copy);
	}
}

void visit_inherit(struct traced_thread *child, const struct traced_thread *parent, bool has_frames)
{
	const struct strand *theirs = &parent->shadow.strand;
	struct shadow_frame *innermost = strand_innermost(theirs);
	struct strand ours;

	g_tree_foreach(parent->tracer->context.codemap.registered, inherit_registered,
		       child->tracer);
	inherit_sites(child->tracer, parent->tracer);
	if (!has_frames)
		return;
	if (innermost)
		ours = strand_copy(innermost, 0);
	else
		strand_init(&ours, theirs->stack);
	ours.stack = theirs->stack;
	ours.partial = theirs->partial || frame_crossing(innermost);
	ours.may_be_stale = false;
	for (size_t i = 0; i < ours.depth; i++) {
		struct shadow_frame *frame = strand_frame(&ours, i);

		frame->recorded.id = frame->recorded.conjecture_number = frame->entered_at = 0;
		frame->amended = (struct regset){0};
		frame->jump = frame->callee = frame->call = NULL;
		frame->unsure_since = frame->unsure_since == NEVER ? NEVER : 0;
		frame->landed_at = frame->landed_at == NEVER ? NEVER : 0;
		frame->interruption.settled = 0;
		frame->interruption.delayed = NULL;
		cover(child->shadow.context, frame_pc(frame));
	}
	replace_strand(child, ours);
}

#include "generators/recorder/engines/native_thread.h"
#include "generators/recorder/truth/memory.h"

enum {
	LONGEST_CALL = 8,
	/* Of the limit on steps, for code that is stepped only to see whether it makes a call. */
	ADRIFT_SHARE = 100,
};

static const struct record_options *options_of(const struct native_thread *thread)
{
	return thread->process->native->run->launch->options;
}

static bool some_register_holds(struct native_thread *thread, uint64_t value)
{
	for (int index = REG_SP + 1; index < thread->guest.machine->arch->reg_count; index++) {
		if (!thread->guest.places[index].set &&
		    native_guest_reg(&thread->guest, index) == value)
			return true;
	}
	return false;
}

/* How sure it is that a call just before RETURN_ADDRESS has led to PC. */
static enum visit_entry judge_call(struct native_thread *thread, uint64_t return_address,
				   uint64_t pc, bool is_function)
{
	const struct machine *machine = thread->guest.machine;
	enum visit_entry best = VISIT_ANYWHERE;
	uint8_t code[MAX_INSN_SIZE];

	for (unsigned size = 2; best != VISIT_CALL && size <= LONGEST_CALL; size++) {
		const uint64_t call = return_address - size;

		watch_read_code(thread->watch, call, code);
		const struct insn insn = machine->classify(code);

		if (insn.kind != INSN_CALL || insn.size != size)
			continue;
		const int64_t offset = thread->guest.native->branch_offset(code);
		const bool leads_here =
			offset ? ((call + (uint64_t)offset) & arch_word_mask(machine->arch)) == pc
			       : is_function && some_register_holds(thread, pc);

		best = leads_here ? VISIT_CALL : VISIT_LIKELY_CALL;
	}
	return best;
}

/* The thread's `pc` and `insn` are still those of its previous step, unless it has run free. */
static enum visit_entry judge_entry(struct native_thread *thread, uint64_t pc, bool is_function)
{
	struct shadow *shadow = &thread->visitor.thread->shadow;
	const unsigned pushed = thread->guest.machine->call_push;
	const uint64_t sp = shadow_reg(shadow, REG_SP);
	const bool was_call = !thread->is_free && thread->insn.kind == INSN_CALL;

	if (thread->is_adrift && !was_call && !is_function)
		return VISIT_ANYWHERE;
	const uint64_t return_address = shadow_return_address(shadow, sp);

	if (was_call && return_address == thread->pc + thread->insn.size && return_address != pc)
		return VISIT_CALL;
	/* A return, whose address is still in the link register or just below sp. */
	if (!is_function && (pushed ? memory_word(shadow, sp - pushed) : return_address) == pc &&
	    judge_call(thread, pc, 0, false) != VISIT_ANYWHERE)
		return VISIT_ANYWHERE;
	return judge_call(thread, return_address, pc, is_function);
}

static struct breakpoint *entry_at(const struct native_thread *thread, uint64_t pc)
{
	struct breakpoint *breakpoint = watch_breakpoint(thread->watch, pc);

	return breakpoint && breakpoint->pace.name ? breakpoint : NULL;
}

/* Once something has been left out, code without a known caller is what was meant to be. */
static bool wants_frameless(const struct native_thread *thread, uint64_t pc)
{
	const struct omissions *omissions = &thread->process->native->omissions;

	return !omissions->let_go->len && !omissions->rested->len &&
	       chosen_has(&thread->watch->chosen, pc);
}

static void start_counting(struct native_thread *thread, uint64_t pc)
{
	const struct chosen *chosen = &thread->watch->chosen;
	const struct chosen_range *range =
		chosen_find(chosen->functions, pc) ?: chosen_find(chosen->areas, pc);

	thread->visit.entry = pc;
	thread->visit.name = range ? range->name : thread->visit.name ?: "the chosen code";
	thread->visit.began_at = g_get_monotonic_time();
	thread->visit.showed_new = false;
	thread->visit.idle_steps = 0;
	thread->visit.least_depth = thread->visitor.thread->shadow.strand.depth;
	thread->visit.next_sample = thread->visitor.thread->shadow.next_sample;
}

static void rest(struct native_thread *thread, struct breakpoint *entry, const char *name)
{
	omissions_add(thread->process->native->omissions.rested, name);
	watch_rest(thread->watch, entry, g_get_monotonic_time());
	thread->visit.idle_steps = 0;
}

static void count_call(struct native_thread *thread)
{
	struct watch *watch = thread->watch;
	const struct chosen_range *area = chosen_find(watch->chosen.areas, thread->visit.entry);
	struct breakpoint *entry = entry_at(thread, thread->visit.entry);
	const uint64_t steps = thread->visit.idle_steps;
	const gint64 duration = g_get_monotonic_time() - thread->visit.began_at;

	if (entry &&
	    pace_count(&entry->pace, options_of(thread), thread->visit.showed_new, steps, duration))
		rest(thread, entry, entry->pace.name);
	if (area && pace_count(&watch->area_pace, options_of(thread), thread->visit.showed_new,
			       steps, duration))
		rest(thread, NULL, area->name);
	thread->visit.idle_steps = 0;
}

static uint64_t step_limit(const struct native_thread *thread)
{
	return options_of(thread)->max_call_steps ?: DEFAULT_CALL_STEPS;
}

/* The function that has been running all along runs free to its return, and the visit goes on
 * there. */
static void let_go(struct native_thread *thread, uint64_t pc)
{
	const struct chosen_range *area = chosen_find(thread->watch->chosen.areas, pc);

	omissions_add(thread->process->native->omissions.let_go, thread->visit.name);
	visitor_let_go(&thread->visitor, thread->visit.least_depth);
	count_call(thread);
	if (area && !thread->watch->area_pace.rests_until)
		rest(thread, NULL, area->name);
}

static void review_visit(struct native_thread *thread, uint64_t pc)
{
	const struct shadow *shadow = &thread->visitor.thread->shadow;

	if (shadow->next_sample != thread->visit.next_sample) {
		thread->visit.next_sample = shadow->next_sample;
		thread->visit.showed_new = true;
		thread->visit.idle_steps = 0;
		thread->visit.least_depth = shadow->strand.depth;
	}
	thread->visit.least_depth = MIN(thread->visit.least_depth, shadow->strand.depth);
	if (!thread->visitor.is_visiting ||
	    (!shadow->strand.depth && !wants_frameless(thread, pc))) {
		visitor_end(&thread->visitor);
		count_call(thread);
	} else if (++thread->visit.idle_steps > step_limit(thread)) {
		let_go(thread, pc);
	}
}

static void consider_visit(struct native_thread *thread, uint64_t pc, bool by_signal)
{
	struct watch *watch = thread->watch;
	const struct breakpoint *entry = entry_at(thread, pc);
	const bool is_function = entry && !entry->pace.rests_until;
	const struct chosen_range *area =
		watch->area_pace.rests_until ? NULL : chosen_find(watch->chosen.areas, pc);

	if (!is_function && !area)
		return;
	const enum visit_entry how =
		by_signal ? VISIT_ANYWHERE : judge_entry(thread, pc, is_function);

	if (how != VISIT_ANYWHERE || by_signal || wants_frameless(thread, pc)) {
		visitor_begin(&thread->visitor, pc, how);
		start_counting(thread, pc);
	} else if (area && ++thread->visit.idle_steps > step_limit(thread) / ADRIFT_SHARE) {
		rest(thread, NULL, area->name);
	}
}

static struct block *block_at(struct native_thread *thread, uint64_t pc)
{
	return tracer_block(thread->process->tracer, &pc, 1, watch_read_code, thread->watch);
}

/* Returns the block at PC if the thread is being visited, as it is on entry if BLOCK is given. */
static struct block *choose(struct native_thread *thread, uint64_t pc, struct block *block,
			    bool by_signal)
{
	struct visitor *visitor = &thread->visitor;

	if (block && !thread->visit.name)
		start_counting(thread, pc);
	visitor_arrive(visitor, pc, block);
	if (block)
		review_visit(thread, pc);
	else if (visitor->is_visiting)
		start_counting(thread, pc);
	else if (visitor->thread)
		consider_visit(thread, pc, by_signal);
	thread->is_adrift = !visitor->is_visiting && chosen_find(thread->watch->chosen.areas, pc);
	if (!visitor->is_visiting) {
		const struct breakpoint *breakpoint = watch_breakpoint(thread->watch, pc);

		if (visitor->thread && breakpoint && breakpoint->is_registrar)
			visit_registrar(visitor->thread, pc);
		return NULL;
	}
	if (!block) {
		block = block_at(thread, pc);
		traced_thread_arrive(visitor->thread, block);
	}
	if (options_of(thread)->canaries && entry_at(thread, pc))
		visitor_give_canaries(visitor, pc);
	return block;
}

void native_visit(struct native_thread *thread, uint64_t pc, bool by_signal)
{
	struct native_run *native = thread->process->native;
	uint8_t code[MAX_INSN_SIZE];

	if (by_signal && thread->process->tracer)
		tracer_add_handler(thread->process->tracer, pc);
	struct block *block = thread->visitor.is_visiting ? block_at(thread, pc) : NULL;

	if (native->chooser)
		block = choose(thread, pc, block, by_signal);
	thread->pc = pc;
	if (block) {
		thread->insn = block->last;
		native->is_over |= traced_thread_enter(thread->visitor.thread, block) == BLOCK_STOP;
	} else {
		watch_read_code(thread->watch, pc, code);
		thread->insn = thread->guest.machine->classify(code);
	}
}

/*
 * The frame loop. Nearly every step follows a cached simple plan, so that path is inlined here, and
 * compiled once for each word size and byte order.
 */
#include "harness/unwind/walk.h"

#include <linux/perf_event.h>

#include "harness/unwind/sized.h"
#include "harness/unwind/workspace.h"

#define SPECIALISED static inline __attribute__((always_inline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

enum {
	/* Frames that may come without sp rising in the stack: leaves, and changes of stack. */
	MAX_STALLS = 64,
	PREFETCH_SIZE = 512,
};

/* GCC's rules go on naming a slot after an epilogue has popped it. */
static __attribute__((cold, noinline)) void lose_slot(struct walk *walk, int index, uint64_t offset)
{
	regset_remove(&walk->frame.known, index);
	regset_remove(&walk->popped, index);
	if (walk->sampled && walk->frame.method == FC_METHOD_REGISTERS && (int64_t)offset < 0 &&
	    regset_has(regset_and(*walk->sampled, walk->frame.target->unchanged), index))
		regset_add(&walk->popped, index);
}

SPECIALISED bool step_simple(struct walk *walk, const struct plan *plan, size_t word_size,
			     bool big_endian)
{
	const struct plan_simple *simple = plan_body(plan);
	const uint64_t word_mask = size_mask(word_size);
	/* A word at a lower offset than this lies wholly in the stack. */
	const uint64_t limit = walk->stack_size < word_size ? 0 : walk->stack_size - word_size + 1;
	const uint8_t *stack = walk->stack;
	struct fc_frame *frame = &walk->frame;
	uint64_t *values = frame->values, cfa, pc;

	if (unlikely(!frame_get(frame, simple->cfa_index, &cfa)))
		return walk_fail(walk, FC_STOP_REGISTER_MISSING);
	cfa = (cfa + simple->cfa_offset) & word_mask;
	const uint64_t base = cfa - walk->stack_address;

	if (likely(simple->return_index < 0)) {
		if (unlikely(base + simple->return_offset >= limit))
			return walk_fail(walk, FC_STOP_STACK_CUT);
		pc = load_uint(stack + (base + simple->return_offset), word_size, big_endian);
	} else if (!frame_get(frame, simple->return_index, &pc)) {
		return walk_fail(walk, FC_STOP_REGISTER_MISSING);
	}
	if (plan->return_address_signed)
		pc &= ~walk->signature_mask;
	if (unlikely(pc == 0))
		return walk_fail(walk, FC_STOP_END_OF_STACK);
	if (unlikely(plan->forgets)) {
		const struct regset kept =
			regset_or(frame->target->constant, regset_of(simple->kept_index));

		frame->known = regset_and(frame->known, kept);
		walk->popped = regset_and(walk->popped, kept);
	}
	frame->known = regset_or(regset_and(frame->known, frame->target->unchanged), simple->saved);
	values[REG_PC] = arch_return_address(walk->arch, pc) & word_mask;
	values[REG_SP] = (cfa - walk->arch->cfa_bias) & word_mask;
	for (const struct plan_slot *slot = simple->slots, *end = slot + plan->count; slot < end;
	     slot++) {
		const uint64_t offset = base + slot->offset;

		if (likely(offset < limit))
			values[slot->index] = load_uint(stack + offset, word_size, big_endian);
		else if (slot->index == REG_SP) /* nothing follows this failure */
			return walk_fail(walk, FC_STOP_STACK_CUT);
		else
			lose_slot(walk, (int)slot->index, offset);
	}
	frame->interrupted = false;
	frame->method = plan->method;
	return true;
}

/* FILE is NULL if the frame's code has none. */
SPECIALISED bool step(struct walk *walk, struct plan_cache *plans, struct unwind_file *file,
		      uint64_t address, size_t word_size, bool big_endian)
{
	if (unlikely(!file))
		return walk_fail(walk, FC_STOP_NO_CFI);
	const struct plan *plan = plan_cache_get(plans, file, address);

	if (unlikely(!plan))
		return walk_fail(walk, FC_STOP_NONE);
	/* A stub makes no call, so it is never where a call returns to. */
	if (unlikely(plan->method == FC_METHOD_PLT) &&
	    !(walk->frame.interrupted && walk->fallbacks & FC_FALLBACK_PLT))
		return walk_fail(walk, FC_STOP_NO_CFI);
	if (likely(plan->kind == PLAN_SIMPLE))
		return step_simple(walk, plan, word_size, big_endian);
	return plan->kind == PLAN_STOP ? walk_fail(walk, plan->count)
				       : walk_step_general(walk, plan);
}

/* After a step has failed: the fallbacks, and then all of it again with the popped registers. */
static __attribute__((noinline)) bool recover(struct walk *walk, struct plan_cache *plans,
					      struct unwind_file *file, uint64_t address)
{
	struct fc_frame *frame = &walk->frame;

	if (walk->failure == FC_STOP_END_OF_STACK || walk->failure == FC_STOP_NONE)
		return false;
	if (walk_step_fallback(walk)) {
		walk->popped = (struct regset){0};
		return true;
	}
	if (!regset_any(regset_minus(walk->popped, frame->known)))
		return false;
	const enum fc_stop failure = walk->failure;

	frame->known = regset_or(frame->known, walk->popped);
	walk->popped = (struct regset){0};
	if (!step(walk, plans, file, address, walk->arch->word_size, walk->arch->big_endian) &&
	    !walk_step_fallback(walk)) /* an end that rests on a guess could not be labelled */
		return walk_fail(walk,
				 walk->failure == FC_STOP_END_OF_STACK ? failure : walk->failure);
	if (frame->method != FC_METHOD_FRAME_POINTER)
		frame->method = FC_METHOD_POPPED_SLOT;
	return true;
}

static const struct address_range *find_range(const struct walk *walk)
{
	const struct address_range *range =
		address_map_find(walk->map, frame_code_address(&walk->frame));

	if (range)
		return range;
	/* A signal handler returns to its trampoline's first byte, which may begin a mapping. */
	range = address_map_find(walk->map, walk->frame.values[REG_PC]);
	return range && !range->module->file ? range : NULL;
}

SPECIALISED enum fc_stop run(struct walk *walk, struct workspace *workspace,
			     fc_frame_callback *callback, void *arg, size_t word_size,
			     bool big_endian)
{
	struct fc_frame *frame = &walk->frame;
	uint64_t frames_left = workspace->settings.number[FC_ATTR_FRAME_LIMIT];
	/* The mapping of the latest frame, which is most often that of the next. */
	uint64_t start = 0, size = 0, bias = 0;
	struct unwind_file *file = NULL;

	for (unsigned stalls = 0;;) {
		const uint64_t address = frame_code_address(frame);

		if (unlikely(address - start >= size)) {
			const struct address_range *range = find_range(walk);

			frame->module = range ? range->module : NULL;
			start = range ? range->start : 0;
			size = range ? range->end - start : 0;
			bias = range ? range->module->bias : 0;
			file = range ? range->module->file : NULL;
			if (file && file->target != frame->target)
				file = NULL;
		}
		if (unlikely(!callback(frame, arg)))
			return FC_STOP_CALLBACK;
		if (unlikely(!regset_has(frame->known, REG_SP)) &&
		    frame->method != FC_METHOD_FRAME_POINTER)
			return FC_STOP_REGISTER_MISSING;
		const uint64_t old_pc = frame->values[REG_PC], old_sp = frame->values[REG_SP];

		if (unlikely(!step(walk, &workspace->plans, file, address - bias, word_size,
				   big_endian)) &&
		    !recover(walk, &workspace->plans, file, address - bias))
			return walk->failure;
		const uint64_t sp = frame->values[REG_SP];

		if (unlikely(sp <= old_sp || sp - walk->stack_address > walk->stack_size) &&
		    ((sp == old_sp && frame->values[REG_PC] == old_pc) || ++stalls > MAX_STALLS))
			return FC_STOP_LOOP;
		if (unlikely(--frames_left == 0)) /* from 0 it never gets there */
			return FC_STOP_FRAME_LIMIT;
	}
}

static const struct target *choose_target(const struct workspace *workspace, const char *name)
{
	const struct target *last = workspace->order.target;

	if (!name)
		return workspace->map_target;
	return last && strcmp(last->arch->name, name) == 0 ? last : target_of(arch_by_name(name));
}

static enum fc_status choose_order(struct workspace *workspace, const struct target *target,
				   const struct fc_sample *sample)
{
	const struct settings *settings = &workspace->settings;
	const struct arch *arch = target->arch;
	const bool is_perf = sample->perf_mask || sample->perf_abi;
	const int *mapping = sample->regs_mapping ?: is_perf ? NULL : settings->regs_mapping;
	const size_t count =
		sample->regs_mapping ? sample->n_regs_mapping : settings->n_regs_mapping;

	if (mapping) {
		reg_order_use(&workspace->order, target, mapping,
			      count < sample->n_regs ? count : sample->n_regs);
		return FC_OK;
	}
	const uint64_t mask = sample->perf_mask ?: settings->number[FC_ATTR_PERF_MASK];
	const uint64_t abi =
		arch->word_size == 8 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32;

	if (!mask && !is_perf)
		return FC_ERROR_ARGUMENT;
	if (!arch->perf_regs || (sample->perf_abi && sample->perf_abi != abi))
		return FC_ERROR_ARCH;
	reg_order_use_perf(&workspace->order, target, mask ?: target->perf_mask, sample->n_regs);
	return FC_OK;
}

static enum fc_stop walk_sample(struct workspace *workspace, const struct fc_sample *sample,
				fc_frame_callback *callback, void *arg)
{
	const struct reg_order *order = &workspace->order;
	const struct arch *arch = order->target->arch;
	const uint64_t *numbers = workspace->settings.number;
	uint64_t values[MAX_REGS];

	if (!regset_has(order->known, REG_PC))
		return FC_STOP_REGISTER_MISSING;
	values[REG_PC] = values[REG_SP] = 0;
	reg_order_load(order, sample->regs, values);
	const uint64_t address = (sample->stack_address ?: values[REG_SP]) & arch_word_mask(arch);
	const uint64_t last_offset = arch_word_mask(arch) - address;
	struct walk walk = {
		.arch = arch,
		.map = workspace->map,
		.stack = sample->stack,
		.stack_address = address,
		.stack_size =
			sample->stack_size <= last_offset ? sample->stack_size : last_offset + 1,
		.signature_mask = sample->signature_mask ?: numbers[FC_ATTR_SIGNATURE_MASK],
		.fallbacks = numbers[FC_ATTR_FALLBACKS],
		.frame = {order->target, NULL, values, order->known, FC_METHOD_REGISTERS, true},
	};

	if (unlikely(walk.fallbacks & FC_FALLBACK_POPPED_SLOT) && address <= values[REG_SP])
		walk.sampled = &order->known;
	if (arch->word_size == 8)
		return arch->big_endian ? run(&walk, workspace, callback, arg, 8, true)
					: run(&walk, workspace, callback, arg, 8, false);
	return run(&walk, workspace, callback, arg, 4, arch->big_endian);
}

static enum fc_status unwind(struct fc_tracker *tracker, const struct fc_sample *sample,
			     fc_frame_callback *callback, void *arg, enum fc_stop *stop)
{
	/*
	 * Each return address depends on the one before, so a cold stack
	 * would miss line by line.
	 */
	for (size_t at = 0; at < sample->stack_size && at < PREFETCH_SIZE; at += CACHE_LINE)
		__builtin_prefetch((const char *)sample->stack + at);
	struct workspace *workspace = workspace_acquire(
		tracker, sample->pid ?: thread_map_pid(&tracker->threads, sample->tid));

	if (!workspace)
		return FC_ERROR_MEMORY;
	const struct target *target = choose_target(workspace, sample->arch);
	enum fc_status status = target ? choose_order(workspace, target, sample)
				: sample->arch || workspace->map ? FC_ERROR_ARCH
								 : FC_ERROR_NOT_FOUND;

	if (status == FC_OK) {
		*stop = walk_sample(workspace, sample, callback, arg);
		status = *stop == FC_STOP_NONE ? FC_ERROR_MEMORY : FC_OK;
	}
	workspace_release(workspace);
	return status;
}

enum fc_status fc_unwind(struct fc_tracker *tracker, const struct fc_sample *sample,
			 fc_frame_callback *callback, void *arg, enum fc_stop *stop)
{
	const enum fc_status status = sized_check(
		sample, SIZE_THROUGH(struct fc_sample, signature_mask), sizeof(*sample));
	enum fc_stop ignored;

	stop = stop ?: &ignored;
	*stop = FC_STOP_NONE;
	if (status != FC_OK)
		return status;
	if (!callback || (sample->stack_size && !sample->stack) ||
	    (sample->n_regs && !sample->regs) || (sample->n_regs_mapping && !sample->regs_mapping))
		return FC_ERROR_ARGUMENT;
	return unwind(tracker, sample, callback, arg, stop);
}

#include "generators/recorder/engines/visitor.h"

enum {
	/* A coroutine's call may return at any time, but one that longjmp has left never does. */
	MOST_AWAITED = 4096,
};

void visitor_encode_reg(const struct arch *arch, int index, uint64_t value, const uint64_t *halves,
			uint8_t *bytes)
{
	const struct reg *reg = &arch->regs[index];
	const struct regset vectors = arch_preserved_vectors(arch);
	const uint64_t rest = load_uint(bytes, reg->size, arch->big_endian) & ~reg_mask(reg);

	store_uint(bytes, reg->size, arch->big_endian, rest | value);
	if (halves && regset_has(vectors, index))
		store_uint(bytes + 8, 8, arch->big_endian, halves[index - regset_next(vectors, 0)]);
}

static struct awaited_return *awaited_at(const struct visitor *visitor, guint index)
{
	return &g_array_index(visitor->awaited, struct awaited_return, index);
}

static void forget(struct visitor *visitor, guint index)
{
	if (visitor->await)
		visitor->await(visitor, awaited_at(visitor, index)->pc, false);
	strand_deinit(&awaited_at(visitor, index)->outer);
	g_array_remove_index(visitor->awaited, index);
}

static void add(struct visitor *visitor, const struct awaited_return *call)
{
	if (visitor->awaited->len == MOST_AWAITED)
		forget(visitor, 0);
	g_array_append_vals(visitor->awaited, call, 1);
	if (visitor->await)
		visitor->await(visitor, call->pc, true);
}

void visitor_init(struct visitor *visitor, const struct visitor *parent)
{
	visitor->awaited = g_array_new(FALSE, FALSE, sizeof(struct awaited_return));
	visitor->canary_calls = parent ? parent->canary_calls : 0;
	for (guint i = 0; parent && i < parent->awaited->len; i++) {
		struct awaited_return call = *awaited_at(parent, i);

		call.outer = (struct strand){0};
		if (regset_any(call.canaries.known))
			add(visitor, &call);
	}
}

void visitor_deinit(struct visitor *visitor)
{
	while (visitor->awaited && visitor->awaited->len)
		forget(visitor, visitor->awaited->len - 1);
	g_clear_pointer(&visitor->awaited, g_array_unref);
}

void visitor_end(struct visitor *visitor)
{
	if (visitor->is_visiting)
		visit_end(visitor->thread);
	visitor->is_visiting = false;
}

static uint64_t read_sp(const struct visitor *visitor)
{
	struct regs regs;

	regs.known = (struct regset){0};
	regs.value[REG_SP] = 0;
	visitor->guest->read_regs(visitor->guest, regset_of(REG_SP), &regs);
	return regs.value[REG_SP];
}

void visitor_begin(struct visitor *visitor, uint64_t pc, enum visit_entry entry)
{
	const uint64_t sp = read_sp(visitor);

	/* Those frames are gone, unless they are on another stack. */
	for (guint i = visitor->awaited->len; i-- > 0;) {
		struct awaited_return *call = awaited_at(visitor, i);

		if (call->sp > sp + visitor->machine->call_push)
			continue;
		strand_deinit(&call->outer);
		if (!regset_any(call->canaries.known))
			forget(visitor, i);
	}
	visit_begin(visitor->thread, pc, entry);
	visitor->is_visiting = true;
}

/* The registers that hold CALL's canaries. A field of four bits may do so by chance. */
static struct regset find_canaries(const struct visitor *visitor, const struct awaited_return *call)
{
	struct regs now = {0};
	struct regset found = {0};
	bool is_sure = false;

	visitor->guest->read_regs(visitor->guest, call->canaries.known, &now);
	regset_each (index, now.known) {
		if (now.value[index] != call->canaries.value[index])
			continue;
		regset_add(&found, index);
		is_sure |= !visitor->machine->arch->regs[index].field &&
			   now.value[index] != call->own.value[index];
	}
	return is_sure ? found : (struct regset){0};
}

static void give_back(struct visitor *visitor, const struct awaited_return *call,
		      struct regset which)
{
	struct regs own = call->own;

	own.known = which;
	if (regset_any(which))
		visitor->write_regs(visitor->guest, &own,
				    call->has_halves ? call->own_halves : NULL);
}

/* True if the latest awaited call that returns to PC has done so. SEEN: the tracer says it has. */
static bool finish_call(struct visitor *visitor, uint64_t pc, bool seen)
{
	for (guint i = visitor->awaited->len; i-- > 0;) {
		struct awaited_return *call = awaited_at(visitor, i);

		/* A callee may remove its arguments. */
		if (call->pc != pc || (!seen && read_sp(visitor) - call->sp > MOST_ARGUMENT_BYTES))
			continue;
		if (seen || regset_any(find_canaries(visitor, call)))
			give_back(visitor, call, call->own.known);
		if (call->outer.frames && visit_resume(visitor->thread, &call->outer))
			visitor->is_visiting = true;
		forget(visitor, i);
		return true;
	}
	return false;
}

/* An exception brings the values that its function was called with to the landing pad. */
static void recall_canaries(struct visitor *visitor)
{
	for (guint i = visitor->awaited->len; i-- > 0;) {
		const struct awaited_return *call = awaited_at(visitor, i);
		const struct regset found = read_sp(visitor) >= call->sp
						    ? find_canaries(visitor, call)
						    : (struct regset){0};

		if (!regset_any(found))
			continue;
		give_back(visitor, call, found);
		forget(visitor, i);
	}
}

void visitor_arrive(struct visitor *visitor, uint64_t pc, struct block *block)
{
	bool has_left = false, has_returned = false;

	if (block && visit_misses_caller(visitor->thread, pc)) {
		visitor_end(visitor);
	} else if (block) {
		const struct strand *strand = &visitor->thread->shadow.strand;
		const uint64_t caller_pc = strand->depth ? frame_pc(strand_frame(strand, 0)) : 0;

		traced_thread_arrive(visitor->thread, block);
		has_left = caller_pc && !strand->depth;
		has_returned = has_left && pc == caller_pc;
	}
	if (!finish_call(visitor, pc, has_returned) && has_left)
		recall_canaries(visitor);
}

void visitor_let_go(struct visitor *visitor, size_t depth)
{
	struct awaited_return call = {0};

	visitor->is_visiting = false;
	if (!visit_pause(visitor->thread, depth, &call.outer))
		return;
	call.pc = frame_pc(strand_innermost(&call.outer));
	call.sp = frame_sp(strand_innermost(&call.outer));
	add(visitor, &call);
}

/*
 * No address, and a finite number in any format. Each call has its own, so that a register is never
 * given another call's value. The fields of a condition register need only differ from each other.
 */
static uint64_t canary_of(const struct reg *reg, int index, uint32_t call)
{
	const uint64_t low = UINT64_C(0xc5000000) | (call & 0xffff) << 8 | (unsigned)index;

	if (reg->field)
		return (1 + ((unsigned)index + call) % 15) * UINT64_C(0x1111111111111111) &
		       reg->field;
	return (UINT64_C(0x4ca70000) << 32 | (uint64_t)index << 32 | low) & reg_mask(reg);
}

/* An unwinder that the function starts, as a throw does, may need it for a caller's CFA. */
static bool may_be_frame_pointer(const struct regs *own, int index, uint64_t sp)
{
	enum {
		LARGEST_STACK = 8 << 20
	};

	regset_each (other, own->known) {
		if (other < index && own->value[other] == own->value[index])
			return false;
	}
	return own->value[index] - sp < LARGEST_STACK;
}

static void choose_canaries(struct visitor *visitor, struct awaited_return *call)
{
	const struct arch *arch = visitor->machine->arch;
	const struct native *native = native_of(arch);

	visitor->guest->read_regs(visitor->guest, arch_regs_with_role(arch, ROLE_PRESERVED),
				  &call->own);
	visitor->canary_calls++;
	regset_each (index, call->own.known) {
		const struct reg *reg = &arch->regs[index];
		const bool keeps_value =
			(reg->dwarf >= native->no_canary.dwarf &&
			 reg->dwarf < native->no_canary.dwarf + native->no_canary.count) ||
			(!reg->field && may_be_frame_pointer(&call->own, index, call->sp));

		if (!keeps_value)
			regs_set(&call->canaries, index,
				 canary_of(reg, index, visitor->canary_calls));
	}
	call->own.known = call->canaries.known;
}

static void write_canaries(struct visitor *visitor, struct awaited_return *call)
{
	struct guest *guest = visitor->guest;
	const struct reg whole = {.size = sizeof(uint64_t)};
	uint64_t halves[MAX_PRESERVED_VECTORS];

	call->has_halves =
		guest->read_second_halves && guest->read_second_halves(guest, call->own_halves);
	for (int i = 0; i < MAX_PRESERVED_VECTORS; i++)
		halves[i] = canary_of(&whole, MAX_REGS + i, visitor->canary_calls);
	visitor->write_regs(guest, &call->canaries, call->has_halves ? halves : NULL);
	/* A register may not keep all the bits that it is given. */
	guest->read_regs(guest, call->canaries.known, &call->canaries);
}

/* After a tail call, a loop, or a function's first entry, they are in place already. */
static bool has_canaries(const struct visitor *visitor, const struct shadow_frame *frame)
{
	for (guint i = visitor->awaited->len; i-- > 0;) {
		const struct awaited_return *call = awaited_at(visitor, i);
		const int first = regset_next(call->canaries.known, 0);

		if (first >= 0 && call->pc == frame_pc(frame) && call->sp == frame_sp(frame))
			return frame->recorded.regs.value[first] == call->canaries.value[first];
	}
	return false;
}

/* The callers' rules do not describe the canaries, so their frames are set aside for this call. */
void visitor_give_canaries(struct visitor *visitor, uint64_t pc)
{
	struct shadow *shadow = &visitor->thread->shadow;
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);
	const uint64_t sp = read_sp(visitor);

	if (!frame || frame->recorded.interrupted || frame->recorded.conjecture == UNLIKELY ||
	    frame->callee_moves_sp || frame_sp(frame) != sp + visitor->machine->call_push ||
	    frame_pc(frame) != shadow_return_address(shadow, sp) || has_canaries(visitor, frame))
		return;
	const enum visit_entry entry =
		frame->recorded.conjecture == SURE ? VISIT_CALL : VISIT_LIKELY_CALL;
	struct awaited_return call = {.pc = frame_pc(frame), .sp = frame_sp(frame)};

	choose_canaries(visitor, &call);
	visit_pause(visitor->thread, shadow->strand.depth, &call.outer);
	write_canaries(visitor, &call);
	visit_begin(visitor->thread, pc, entry);
	add(visitor, &call);
}

/* Steps without CFI. */
#include "arch/signal.h"
#include "harness/unwind/walk.h"

static bool copy_stack(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct walk *walk = context;
	const uint64_t offset = address - walk->stack_address;

	if (offset >= walk->stack_size || size > walk->stack_size - offset)
		return false;
	memcpy(bytes, walk->stack + offset, size);
	return true;
}

/* Some kernels write the trampoline into the signal frame itself. */
static bool copy_code(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct walk *walk = context;
	const struct address_range *range = address_map_find(walk->map, address);

	if (!range)
		return copy_stack(context, address, bytes, size);
	struct cursor code = unwind_module_code(range->module, walk->frame.target, address);
	const uint8_t *found = cursor_bytes(&code, size);

	return found ? memcpy(bytes, found, size) != NULL
		     : copy_stack(context, address, bytes, size);
}

static bool step_by_signal_frame(struct walk *walk, const struct signal_frame *layout,
				 uint64_t entry_sp)
{
	struct fc_frame *frame = &walk->frame;
	struct regs saved = {0};

	signal_frame_read(walk->arch, layout, entry_sp, copy_stack, walk, &saved);
	if (regset_any(regset_minus(REGSET_PC_SP, saved.known)))
		return walk_fail(walk, FC_STOP_STACK_CUT);
	frame->known = regset_and(frame->known, arch_regs_with_role(walk->arch, ROLE_CONSTANT));
	regset_each (index, saved.known)
		frame_set(frame, index, saved.value[index]);
	frame->values[REG_PC] &= ~(uint64_t)walk->arch->mode_bits;
	frame->interrupted = true;
	frame->method = FC_METHOD_SIGNAL_TRAMPOLINE;
	return true;
}

/* Only the pc, sp and the chain's own register are known afterwards. */
static bool step_by_chain(struct walk *walk)
{
	const struct arch *arch = walk->arch;
	struct fc_frame *frame = &walk->frame;
	const struct frame_chain *chain = &frame->target->fallback->chain;
	const int index =
		chain->kind == CHAIN_BACK ? REG_SP : target_reg(frame->target, chain->pointer);
	uint64_t pointer, next, pc;

	if (chain->kind == CHAIN_NONE || !frame_get(frame, index, &pointer) ||
	    pointer % arch->word_size || pointer < frame->values[REG_SP] ||
	    !walk_read_stack(walk, pointer + chain->pointer_at, arch->word_size, &next))
		return false;
	const uint64_t base = chain->kind == CHAIN_BACK ? next : pointer;
	const uint64_t sp = (base + chain->caller_sp) & arch_word_mask(arch);

	if (sp <= frame->values[REG_SP] ||
	    !walk_read_stack(walk, base + chain->return_at, arch->word_size, &pc))
		return false;
	pc = arch_return_address(arch, pc & ~walk->signature_mask);
	if (!address_map_find(walk->map, pc - 1))
		return false;
	frame->known = (struct regset){0};
	frame_set(frame, REG_PC, pc);
	frame_set(frame, REG_SP, sp);
	frame_set(frame, index, next);
	/* The bound stays in `values`, where it keeps the walk moving up. */
	if (chain->caller_sp_is_bound)
		regset_remove(&frame->known, REG_SP);
	frame->interrupted = false;
	frame->method = FC_METHOD_FRAME_POINTER;
	return true;
}

bool walk_step_fallback(struct walk *walk)
{
	const enum fc_stop failure = walk->failure;
	uint64_t sp;

	if (failure == FC_STOP_NO_CFI && walk->fallbacks & FC_FALLBACK_SIGNAL_TRAMPOLINE &&
	    frame_get(&walk->frame, REG_SP, &sp)) {
		const struct signal_frame *layout = signal_frame_at(
			walk->arch, walk->frame.values[REG_PC], sp, copy_code, walk, &sp);

		if (layout)
			return step_by_signal_frame(walk, layout, sp);
	}
	/* A guess loses the registers that the next frame's CFI may need. */
	const bool may_guess =
		failure == FC_STOP_NO_CFI || (failure == FC_STOP_REGISTER_MISSING &&
					      walk->frame.method == FC_METHOD_FRAME_POINTER);

	if (may_guess && walk->fallbacks & FC_FALLBACK_FRAME_POINTER && step_by_chain(walk))
		return true;
	return walk_fail(walk, failure);
}

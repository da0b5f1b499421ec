#include "harness/checker/trampoline.h"

static bool read_stack(void *context, uint64_t address, void *bytes, size_t size)
{
	struct cursor memory = sample_memory(context, address, false);
	const uint8_t *found = cursor_bytes(&memory, size);

	if (found)
		memcpy(bytes, found, size);
	return found;
}

static bool cross_by(const struct stepper *stepper, struct step *step,
		     const struct signal_frame *layout, uint64_t entry_sp)
{
	const struct true_frame *frame = stepper->sample->frames[step->frame];
	const struct regs *truth = &frame->caller->regs;
	struct regs saved = {0};
	const uint64_t end = signal_frame_read(stepper->checker->arch, layout, entry_sp, read_stack,
					       (void *)stepper->sample, &saved);
	struct regset right = {0};

	saved.value[REG_PC] &= ~(uint64_t)stepper->checker->arch->mode_bits;
	regset_each (reg, saved.known) {
		if (regset_has(truth->known, reg) && saved.value[reg] == truth->value[reg])
			regset_add(&right, reg);
	}
	if (!regset_equal(regset_and(right, REGSET_PC_SP), REGSET_PC_SP))
		return false;
	step->derived = right;
	step->undefined = regset_minus(REGSET_ALL, regset_or(right, stepper->checker->constant));
	regset_each (reg, right)
		step->regs[reg] = (struct derivation){.value = saved.value[reg],
						      .regs_read = regset_of(REG_SP),
						      .lowest_read = frame->regs.value[REG_SP],
						      .read_end = end};
	return true;
}

const struct signal_frame *trampoline_cross(const struct stepper *stepper, struct step *step)
{
	const struct signal_abi *abi = signal_abi_of(stepper->checker->arch);
	const uint64_t sp = stepper->sample->frames[step->frame]->regs.value[REG_SP];
	const struct mapping *mapping = space_find(
		stepper->sample->space, stepper->sample->frames[step->frame]->regs.value[REG_PC]);

	/* Nobody can know a trampoline whose code the recording does not hold. */
	if (!mapping || !(mapping->module || mapping->code))
		return NULL;
	for (size_t i = 0; abi && i < abi->frame_count; i++) {
		const struct signal_frame *layout = &abi->frames[i];

		if (cross_by(stepper, step, layout, sp - abi->return_pops) ||
		    (layout->pops &&
		     cross_by(stepper, step, layout, sp - abi->return_pops - layout->pops)))
			return layout;
	}
	return NULL;
}

#include "harness/checker/step.h"

#include "harness/checker/damage.h"
#include "harness/checker/requirements.h"
#include "harness/checker/trampoline.h"

void checker_init(struct checker *checker, const struct arch *arch, uint64_t signature_mask)
{
	*checker = (struct checker){.arch = arch,
				    .signature_mask = signature_mask,
				    .tables = ALL_TABLES,
				    .preserved = arch_regs_with_role(arch, ROLE_PRESERVED),
				    .unchanged = arch_unchanged_regs(arch),
				    .constant = arch_regs_with_role(arch, ROLE_CONSTANT),
				    .link = arch_regs_with_role(arch, ROLE_LINK),
				    .frame_pointer = frame_pointer_of(arch)};
	regset_each (index, checker->preserved) {
		const struct reg *reg = &arch->regs[index];

		if (reg->field)
			regset_add(&checker->fields, index);
		else if (arch->first_vector && reg->dwarf >= arch->first_vector)
			regset_add(&checker->vectors, index);
		else if (arch->first_float && reg->dwarf >= arch->first_float)
			regset_add(&checker->floats, index);
	}
}

void stepper_init(struct stepper *stepper, const struct checker *checker,
		  const struct sample *sample)
{
	stepper->checker = checker;
	stepper->sample = sample;
	stepper->next = 0;
	stepper->state = sample->sampled.regs;
	stepper->carried = (struct regset){0};
}

static enum row_status find_row(const struct sample *sample, table_order tables, struct step *step)
{
	const uint64_t pc = frame_lookup_pc(sample->frames[step->frame]);
	const struct mapping *mapping = step->mapping = space_find(sample->space, pc);
	const struct module *module = mapping ? mapping->module : NULL;

	step->entry = NULL;
	step->table = NULL;
	step->unreadable = mapping ? mapping->unreadable : NULL;
	if (!module)
		return ROW_ABSENT;
	const uint64_t address = pc - mapping->bias;

	tables_each (kind, tables) {
		step->unreadable = module->image->tables[kind].unreadable ?: step->unreadable;
		step->entry = module_entry_in(module, kind, address);
		step->table = table_formats[kind]->name;
		if (module->image->tables[kind].unreadable)
			return ROW_ABSENT;
		if (step->entry)
			break;
	}
	const struct damage damage = damage_at(module, tables, step->entry, address);

	step->table = damage.table ?: step->entry ? step->table : NULL;
	step->damage = damage.what ?: "the instructions of its FDE are malformed";
	return damage.table ? ROW_DAMAGED : cfi_row_at(step->entry, address, &step->row);
}

static void derive_all(const struct stepper *stepper, struct step *step)
{
	const struct arch *arch = stepper->checker->arch;
	const struct rule_context context = {arch, stepper->sample, step->mapping, &stepper->state};
	const struct cfi_row *row = &step->row;
	const struct cfi_rule default_sp = {.kind = RULE_VAL_OFFSET,
					    .offset = -(int64_t)arch->cfa_bias};
	const struct cfi_rule default_return = {.column = row->return_column, .kind = RULE_SAME};
	const struct cfi_rule *return_rule = cfi_row_rule(row, default_return.column);

	derive_cfa(&context, &row->cfa, &step->cfa);
	derive_rule(&context, &default_sp, &step->cfa, arch->word_size, &step->regs[REG_SP]);
	step->derived = REGSET_PC_SP;
	for (unsigned i = 0; i < row->rule_count; i++) {
		const int index = arch_reg_by_dwarf(arch, row->rules[i].column);

		if (index < 0 || index == REG_PC)
			continue;
		derive_rule(&context, &row->rules[i], &step->cfa, arch->regs[index].size,
			    &step->regs[index]);
		step->regs[index].value &= reg_mask(&arch->regs[index]);
		regset_add(&step->derived, index);
	}
	/* Every unwinder computes the CFA, whether or not sp's rule uses it. */
	derivation_depend(&step->regs[REG_SP], &step->cfa);
	step->regs[REG_SP].operations |= step->cfa.operations;
	derive_rule(&context, return_rule ? return_rule : &default_return, &step->cfa,
		    arch->word_size, &step->regs[REG_PC]);
	step->regs[REG_PC].value &= arch_word_mask(arch);
	if (row->return_address_signed)
		step->regs[REG_PC].value &= ~stepper->checker->signature_mask;
	/* 0 marks the end of the stack, and a signal frame holds the pc itself. */
	if (step->regs[REG_PC].value && !step->row.signal_frame)
		step->regs[REG_PC].value = arch_return_address(arch, step->regs[REG_PC].value);
}

static void compare_with_end(struct step *step)
{
	const struct derivation *pc = &step->regs[REG_PC];

	if (pc->status != DERIVATION_UNDEFINED && (pc->status != DERIVED || pc->value != 0))
		regset_add(&step->wrong, REG_PC);
}

static void compare_with_caller(const struct stepper *stepper, struct step *step,
				const struct true_frame *caller)
{
	const struct regset judged = regset_or(
		REGSET_PC_SP, regset_and(stepper->checker->preserved, caller->regs.known));

	regset_each (index, judged) {
		const struct derivation *d =
			regset_has(step->derived, index) ? &step->regs[index] : NULL;

		if (d ? d->status == DERIVATION_UNDEFINED : step->row.omits_registers)
			regset_add(&step->undefined, index);
		else if ((d && d->status != DERIVED) ||
			 (d ? d->value : stepper->state.value[index]) != caller->regs.value[index])
			regset_add(&step->wrong, index);
	}
}

/*
 * A caller may keep a value in a scratch register across a callee that it knows, as PowerPC's
 * return address stays in r0 over _savegpr0. Such a row is not wrong, but no ABI lets an unwinder
 * rely on it.
 */
static void find_borrowed(const struct stepper *stepper, struct step *step)
{
	const struct regset right =
		regset_minus(step->derived, regset_or(step->wrong, step->undefined));

	regset_each (index, right) {
		if (regset_any(regset_and(step->regs[index].regs_read, stepper->carried)))
			regset_add(&step->borrowed, index);
	}
}

static void enter_caller(struct stepper *stepper, const struct step *step,
			 const struct true_frame *caller)
{
	struct regs *state = &stepper->state;

	stepper->carried = regset_minus(state->known, stepper->checker->unchanged);
	if (step->status == ROW_FOUND || step->by_signal_frame) {
		stepper->carried =
			regset_or(regset_minus(stepper->carried, step->derived), step->borrowed);
		regset_each (index, step->derived) {
			if (step->regs[index].status == DERIVED)
				regs_set(state, index, step->regs[index].value);
			else
				regset_remove(&state->known, index);
		}
	}
	regset_each (index, caller->regs.known)
		regs_set(state, index, caller->regs.value[index]);
	stepper->carried = regset_minus(stepper->carried, caller->regs.known);
}

static void take_step(const struct stepper *stepper, table_order tables, struct step *step)
{
	const struct true_frame *caller = stepper->sample->frames[step->frame]->caller;

	step->status = find_row(stepper->sample, tables, step);
	step->undefined = step->status == ROW_ABSENT ? REGSET_ALL : (struct regset){0};
	step->wrong = step->status == ROW_DAMAGED ? REGSET_ALL : (struct regset){0};
	step->borrowed = (struct regset){0};
	step->by_signal_frame = step->status == ROW_ABSENT && caller && caller->interrupted
					? trampoline_cross(stepper, step)
					: NULL;
	if (step->status != ROW_FOUND)
		return;
	derive_all(stepper, step);
	if (caller)
		compare_with_caller(stepper, step, caller);
	else
		compare_with_end(step);
	find_borrowed(stepper, step);
}

const struct step *stepper_next(struct stepper *stepper)
{
	const struct sample *sample = stepper->sample;
	struct step *step = &stepper->step;

	if (stepper->next + (sample->truth == TRUTH_PARTIAL) == sample->frame_count)
		return NULL;
	if (stepper->next)
		enter_caller(stepper, step, sample->frames[stepper->next]);
	step->frame = stepper->next++;
	take_step(stepper, stepper->checker->tables, step);
	return step;
}

bool stepper_aside(const struct stepper *stepper, enum table_kind kind, struct step *aside)
{
	const struct step *step = &stepper->step;
	const struct module *module = step->mapping ? step->mapping->module : NULL;

	if (!module || !(module->image->kinds >> kind & 1) ||
	    (step->entry ? step->entry->section->kind == kind
			 : step->table == table_formats[kind]->name) ||
	    (table_formats[kind]->only_at_calls &&
	     stepper->sample->frames[step->frame]->interrupted))
		return false;
	aside->frame = step->frame;
	take_step(stepper, TABLE_ALONE(kind), aside);
	return aside->table && aside->table != step->table;
}

const struct step *stepper_seek(struct stepper *stepper, size_t frame)
{
	const struct step *step = stepper_next(stepper);

	while (step && step->frame < frame)
		step = stepper_next(stepper);
	return step;
}

#include "harness/suites/malformed/mutated.h"

#include "harness/checker/step.h"
#include "harness/suites/malformed/forgery.h"

struct editor {
	struct mutated *mutated;
	struct sample_message *message;
	const struct sample *sample;
	const struct presentation *how;
};

uint64_t perf_mask_of(const struct arch *arch, struct regset regs)
{
	uint64_t mask = 0;

	for (int bit = 0; bit < arch->perf_reg_count; bit++) {
		const int index = arch_reg_by_dwarf(arch, arch->perf_regs[bit]);

		if (index >= 0 && regset_has(regs, index))
			mask |= UINT64_C(1) << bit;
	}
	return mask & arch_perf_mask(arch);
}

const struct module *sampled_module(const struct sample *sample)
{
	const struct mapping *mapping =
		space_find(sample->space, sample->sampled.regs.value[REG_PC]);

	return mapping ? mapping->module : NULL;
}

struct regset marked_regs(const struct arch *arch)
{
	struct regset regs = arch_regs_with_role(arch, ROLE_SCRATCH);

	regset_each (reg, regs) {
		if (arch->regs[reg].size < 4 || arch->regs[reg].field)
			regset_remove(&regs, reg);
	}
	for (const char *const *name = arch->reserved; name && *name; name++)
		regset_remove(&regs, arch_reg_by_name(arch, *name));
	return regs;
}

static int number_of(const struct editor *e, int reg)
{
	return reg == REG_PC ? e->how->pc_number : e->how->arch->regs[reg].dwarf;
}

/* The register that an entry names, or -1. */
static int reg_at(const struct editor *e, size_t entry)
{
	const int number = e->mutated->input.mapping[entry];

	return number == e->how->pc_number ? REG_PC : arch_reg_by_dwarf(e->how->arch, number);
}

/* The first entry for REG; n_regs if there is none. */
static size_t entry_of(const struct editor *e, int reg)
{
	size_t entry = 0;

	while (entry < e->message->n_regs && reg_at(e, entry) != reg)
		entry++;
	return entry;
}

static void insert_entry(const struct editor *e, uint64_t place, int number, uint64_t value)
{
	struct input *input = &e->mutated->input;
	const size_t count = e->message->n_regs, at = MIN(place, count);

	if (count == MAX_INPUT_REGS)
		return;
	memmove(&input->regs[at + 1], &input->regs[at], (count - at) * sizeof(*input->regs));
	memmove(&input->mapping[at + 1], &input->mapping[at],
		(count - at) * sizeof(*input->mapping));
	input->regs[at] = value;
	input->mapping[at] = number;
	e->message->n_regs++;
}

static void drop_reg(const struct editor *e, int reg)
{
	struct input *input = &e->mutated->input;
	size_t kept = 0;

	for (size_t i = 0; i < e->message->n_regs; i++) {
		if (reg_at(e, i) != reg) {
			input->regs[kept] = input->regs[i];
			input->mapping[kept++] = input->mapping[i];
		}
	}
	if (kept < e->message->n_regs)
		e->message->perf_mask &= ~perf_mask_of(e->how->arch, regset_of(reg));
	e->message->n_regs = kept;
}

/* The registers get the numbers of another target's table, row by row. */
static void make_foreign(const struct editor *e, const struct arch *other)
{
	for (size_t i = 0; i < e->message->n_regs; i++) {
		const int reg = reg_at(e, i);

		e->mutated->input.mapping[i] =
			reg >= 0 && reg < other->reg_count ? other->regs[reg].dwarf : DWARF_NONE;
	}
	e->mutated->arch = other;
	e->message->arch = other->name;
	e->message->pc_number = other->regs[REG_PC].dwarf;
	if (e->message->perf_abi) {
		e->message->perf_mask = arch_perf_mask(other);
		e->message->perf_abi = other->word_size == 8 ? 2 : 1;
	}
}

static uint8_t *own_stack(const struct editor *e)
{
	if (!e->mutated->stack)
		e->message->stack = e->mutated->stack =
			g_memdup2(e->message->stack, e->message->stack_size);
	return e->mutated->stack;
}

static void store_in_stack(const struct editor *e, uint64_t offset, size_t size, uint64_t value)
{
	if (offset < e->message->stack_size && size <= e->message->stack_size - offset)
		store_uint(own_stack(e) + offset, size, e->how->arch->big_endian, value);
}

/* Fills a frame's save slots with its own registers, so that it is its own caller. */
static void make_cycle(const struct editor *e, uint64_t frame)
{
	const struct arch *arch = e->how->arch;
	struct checker checker;
	struct stepper stepper;
	checker_init(&checker, arch, e->how->signature_mask);
	stepper_init(&stepper, &checker, e->sample);
	const struct step *step = stepper_seek(&stepper, frame);

	if (!step || step->status != ROW_FOUND)
		return;
	const struct regs *own = &e->sample->frames[frame]->regs;

	regset_each (reg, regset_and(step->derived, own->known)) {
		const struct derivation *d = &step->regs[reg];

		if (d->read_count > step->cfa.read_count)
			store_in_stack(e,
				       d->reads[d->read_count - 1].address -
					       e->mutated->input.view.stack_address,
				       arch->regs[reg].size, own->value[reg]);
	}
}

static void wipe(uint8_t *file, const struct cfi_section *section)
{
	size_t offset;

	if (section_file_offset(section, &offset))
		memset(file + offset, 0, section->size);
}

/* Files with one build ID are the same file to an unwinder, and rightly so. */
static void change_build_id(uint8_t *file, const struct image *image)
{
	uint8_t tail[8] = {0, 0, 0, 0, 'G', 'N', 'U', 0}; /* of the note's header */

	store_uint(tail, 4, image->arch->big_endian, NT_GNU_BUILD_ID);
	uint8_t *note = memmem(file, image->size, tail, sizeof(tail));
	g_autoptr(GBytes) contents = g_bytes_new_static(file, image->size);

	if (note && note + sizeof(tail) + 4 <= file + image->size)
		store_uint(note + sizeof(tail), 4, false, g_bytes_hash(contents));
}

static void damage_cfi(const struct editor *e, const struct mutation *mutation)
{
	const struct module *module = sampled_module(e->sample);

	if (!module || !(mutation_kinds(mutation) >> OP_CFI))
		return;
	const struct image *image = module->image;
	g_autofree uint8_t *file = g_memdup2(image->bytes, image->size);

	for (const struct op *op = mutation->ops; op < mutation->ops + mutation->count; op++) {
		if (op->kind == OP_CFI && op->a < image->size)
			file[op->a] ^= (uint8_t)op->b;
		for (int kind = 0; op->kind == OP_WIPE_CFI && kind < TABLE_KINDS; kind++)
			wipe(file, &image->tables[kind]);
	}
	change_build_id(file, image);
	struct space *damaged = space_with_copy(e->sample->space, module, file);

	if (damaged) {
		space_unref(e->mutated->space);
		e->mutated->space = damaged;
	}
}

static void edit_registers(const struct editor *e, const struct op *op)
{
	uint64_t *values = e->mutated->input.regs;
	const size_t count = e->message->n_regs;
	const bool names_reg =
		op->kind == OP_REPEAT || op->kind == OP_CONFLICT || op->kind == OP_SET;
	const size_t entry = names_reg ? entry_of(e, (int)op->a) : 0;

	if (names_reg && entry == count)
		return;
	switch (op->kind) {
	case OP_SHUFFLE:
		input_shuffle(&e->mutated->input, op->a);
		break;
	case OP_MINIMAL:
		regset_each (reg, regset_minus(arch_all_regs(e->how->arch),
					       essential_regs(e->how->arch)))
			drop_reg(e, reg);
		break;
	case OP_PAD:
		for (uint64_t i = 0; i < MIN(op->a, MAX_INPUT_REGS); i++)
			insert_entry(e, 0, DWARF_NONE, FILLER);
		break;
	case OP_INSERT:
		if ((int32_t)op->b != e->how->pc_number &&
		    arch_reg_by_dwarf(e->how->arch, (int32_t)op->b) < 0)
			insert_entry(e, op->a, (int32_t)op->b, FILLER);
		break;
	case OP_REPEAT:
	case OP_CONFLICT:
		insert_entry(e, count, number_of(e, (int)op->a),
			     op->kind == OP_REPEAT ? values[entry] : op->b);
		break;
	case OP_HIGH:
		for (size_t i = 0; i < count; i++) {
			if (reg_at(e, i) >= 0 && e->how->arch->regs[reg_at(e, i)].size <= 4)
				values[i] |= op->a << 32;
		}
		break;
	case OP_MARK_SCRATCH:
		e->message->flags |= SAMPLE_WANTS_SCRATCH;
		for (size_t i = 0; i < count; i++) {
			if (reg_at(e, i) >= 0 &&
			    regset_has(marked_regs(e->how->arch), reg_at(e, i)))
				values[i] = scratch_mark(reg_at(e, i));
		}
		break;
	case OP_DROP:
		drop_reg(e, (int)op->a);
		break;
	case OP_SET:
		values[entry] = op->b;
		break;
	default:
		break;
	}
}

static void edit_message(const struct editor *e, const struct op *op)
{
	struct sample_message *message = e->message;
	const size_t word = e->how->arch->word_size;

	switch (op->kind) {
	case OP_PID:
		message->pid = message->tid = (uint32_t)op->a;
		break;
	case OP_TID:
		message->tid = (uint32_t)op->a;
		break;
	case OP_ELF:
		message->module_address = e->sample->space->mappings[op->a].start;
		break;
	case OP_LIST_THREADS:
		message->flags |= SAMPLE_LISTS_THREADS;
		break;
	case OP_LIMIT:
		message->frame_limit = (uint32_t)op->a;
		break;
	case OP_FIRST_CALL:
		message->flags &= ~(uint32_t)SAMPLE_MAY_WARM_UP;
		break;
	case OP_MISALIGN:
		message->stack_misalignment = op->a % 8;
		break;
	case OP_STACK:
		message->stack_size = MIN(message->stack_size, op->a);
		break;
	case OP_CLAIM_MASK:
		message->perf_mask = op->a;
		break;
	case OP_ABI:
		message->perf_abi = (uint32_t)op->a;
		break;
	case OP_FLIP:
		if (op->a < message->stack_size)
			own_stack(e)[op->a] ^= (uint8_t)op->b;
		break;
	case OP_FILL:
		for (size_t offset = 0; offset < message->stack_size; offset += word)
			store_in_stack(e, offset, word, op->a);
		break;
	case OP_CYCLE:
		make_cycle(e, op->a);
		break;
	default:
		edit_registers(e, op);
	}
}

/* Until now the two arrays have been of one length. */
static void settle_counts(const struct editor *e, const struct mutation *mutation)
{
	const struct op *surplus = mutation_find(mutation, OP_SURPLUS),
			*regs = mutation_find(mutation, OP_REGS),
			*mapping = mutation_find(mutation, OP_MAPPING);
	struct sample_message *message = e->message;
	struct view *view = &e->mutated->input.view;

	message->n_regs_mapping = MIN(message->n_regs, mapping ? mapping->a : SIZE_MAX);
	for (uint64_t i = 0; surplus && i < MIN(surplus->a, MAX_INPUT_REGS); i++)
		insert_entry(e, SIZE_MAX, DWARF_NONE, FILLER);
	message->n_regs = MIN(message->n_regs, regs ? regs->a : SIZE_MAX);
	view->regs = (struct regset){0};
	for (size_t i = 0; i < MIN(message->n_regs, message->n_regs_mapping); i++) {
		if (reg_at(e, i) >= 0)
			regset_add(&view->regs, reg_at(e, i));
	}
	/* Only sp says where the stack's bytes belong. */
	view->stack_size = regset_has(view->regs, REG_SP) ? message->stack_size : 0;
}

static void apply(struct mutated *mutated, const struct sample *sample, struct presentation how,
		  const struct mutation *mutation)
{
	const struct editor e = {mutated, &mutated->input.message, sample, &how};
	const struct op *mask = mutation_find(mutation, OP_MASK),
			*foreign = mutation_find(mutation, OP_FOREIGN);

	if (mask && layout_exists_on(LAYOUT_PERF, how.arch))
		how.layout = LAYOUT_PERF;
	mutated->arch = how.arch;
	mutated->space = space_ref(sample->space);
	input_build(&mutated->input, sample, &how);
	e.message->flags = SAMPLE_MAY_WARM_UP;
	if (how.layout == LAYOUT_PERF)
		input_pack_perf(&mutated->input, &sample->sampled.regs, &how,
				mask ? mask->a : plain_perf_mask(how.arch));
	for (unsigned i = 0; i < mutation->count; i++)
		edit_message(&e, &mutation->ops[i]);
	if (foreign)
		make_foreign(&e, arches[foreign->a]);
	settle_counts(&e, mutation);
	damage_cfi(&e, mutation);
}

struct mutated *mutated_create(const struct sample *sample, const struct presentation *how,
			       const struct mutation *mutation)
{
	const struct op *frame = mutation_find(mutation, OP_FRAME),
			*sibling = mutation_find(mutation, OP_SIBLING),
			*form = mutation_find(mutation, OP_FORM);
	struct mutated *mutated = g_new0(struct mutated, 1);

	mutated->forged =
		sibling ? forge_sample(arches[sibling->a], &forms[form ? form->a : 0]) : NULL;
	if (mutated->forged) {
		const struct arch *arch = arches[sibling->a];
		const struct op *in_file = mutation_find(mutation, OP_IN_FILE);

		if (in_file)
			regs_set(&mutated->forged->sampled.regs, REG_SP,
				 forged_file_word(arch, in_file->a));
		apply(mutated, mutated->forged,
		      (struct presentation){arch, 0, how->layout, SIZE_MAX,
					    arch->regs[REG_PC].dwarf},
		      mutation);
		if (form && forms[form->a].traits & FORM_IN_MEMORY)
			mutated->input.message.flags |= SAMPLE_HAS_NO_FILES;
	} else if (frame) {
		/* The state in which the callees have returned. */
		const struct regs *outer = &sample->frames[frame->a % sample->frame_count]->regs;
		struct sample later = *sample;

		regset_each (reg, outer->known)
			regs_set(&later.sampled.regs, reg, outer->value[reg]);
		apply(mutated, &later, *how, mutation);
	} else {
		apply(mutated, sample, *how, mutation);
	}
	return mutated;
}

void mutated_destroy(struct mutated *mutated)
{
	if (!mutated)
		return;
	space_unref(mutated->space);
	sample_destroy(mutated->forged);
	g_free(mutated->stack);
	g_free(mutated);
}

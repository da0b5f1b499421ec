#include "harness/subject/layout.h"

#include "harness/base/text.h"

const char *const layout_names[LAYOUT_COUNT] = {"full", "perf", "minimal", "shuffled", "sparse"};

bool layout_set_add(unsigned *layouts, const char *name, struct fc_error *err)
{
	int layout = text_find_name(layout_names, LAYOUT_COUNT, name);

	if (layout < 0 && g_ascii_strcasecmp(name, "all") != 0)
		return error_set(
			err,
			"unknown layout '%s'; use full, perf, minimal, shuffled, sparse or all",
			name);
	*layouts |= layout < 0 ? ALL_LAYOUTS : 1U << layout;
	return true;
}

struct presentation replay_presentation(const struct replay_options *options,
					const struct recording *recording, enum layout layout)
{
	struct presentation how = {.arch = recording->arch,
				   .signature_mask = recording->signature_mask,
				   .layout = layout,
				   .stack_bytes = options->stack_bytes,
				   .pc_number = recording->arch->regs[REG_PC].dwarf};

	for (guint i = 0; options->pc_numbers && i < options->pc_numbers->len; i++) {
		const struct pc_number *chosen =
			&g_array_index(options->pc_numbers, struct pc_number, i);

		if (chosen->arch == how.arch)
			how.pc_number = chosen->number;
	}
	return how;
}

bool layout_exists_on(enum layout layout, const struct arch *arch)
{
	return layout != LAYOUT_PERF || arch->perf_regs;
}

struct builder {
	struct input *input;
	const struct presentation *how;
	const struct regs *regs;
};

static void add_entry(struct input *input, int number, uint64_t value)
{
	input->regs[input->message.n_regs] = value;
	input->mapping[input->message.n_regs++] = number;
}

/* False if it was not recorded, or if --pc-number has taken its number. */
static inline bool add_reg(const struct builder *b, int index)
{
	const int number = index == REG_PC ? b->how->pc_number : b->how->arch->regs[index].dwarf;

	if (!regset_has(b->regs->known, index) || (index != REG_PC && number == b->how->pc_number))
		return false;
	add_entry(b->input, number, b->regs->value[index]);
	regset_add(&b->input->view.regs, index);
	return true;
}

/* Entries that an unwinder must pass over; no target gives these numbers to a register. */
static void add_hole(const struct builder *b)
{
	static const int numbers[] = {DWARF_NONE, 5000, DWARF_NONE, 16383, 70000, INT32_MAX};
	const int number = numbers[b->input->message.n_regs / 2 % ARRAY_LEN(numbers)];

	add_entry(b->input, number == b->how->pc_number ? DWARF_NONE : number, FILLER);
}

/* The table is in DWARF order but for its first two rows, which are merged in here. */
static void add_in_order(const struct builder *b, struct regset wanted, bool with_holes)
{
	const struct reg *table = b->how->arch->regs;
	const int numbers[] = {[REG_PC] = b->how->pc_number, [REG_SP] = table[REG_SP].dwarf};
	const bool pc_leads = numbers[REG_PC] < numbers[REG_SP];
	const int special[] = {pc_leads ? REG_PC : REG_SP, pc_leads ? REG_SP : REG_PC};
	int other = regset_next(wanted, REG_SP + 1);

	for (size_t merged = 0; other >= 0 || merged < ARRAY_LEN(special);) {
		if (with_holes)
			add_hole(b);
		if (merged < ARRAY_LEN(special) &&
		    (other < 0 || numbers[special[merged]] <= table[other].dwarf)) {
			add_reg(b, special[merged++]);
		} else {
			add_reg(b, other);
			other = regset_next(wanted, other + 1);
		}
	}
}

/* The condition register, as the kernel samples it. */
static uint64_t all_fields(const struct arch *arch, const struct regs *regs)
{
	uint64_t value = 0;

	regset_each (index, regs->known)
		value |= regs->value[index] & arch->regs[index].field;
	return value;
}

void input_pack_perf(struct input *input, const struct regs *regs, const struct presentation *how,
		     uint64_t mask)
{
	const struct builder b = {.input = input, .how = how, .regs = regs};
	const struct arch *arch = how->arch;
	struct sample_message *message = &input->message;

	message->n_regs = 0;
	message->perf_mask = mask;
	message->perf_abi = arch->word_size == 8 ? 2 : 1; /* PERF_SAMPLE_REGS_ABI_64 and _32 */
	for (; mask; mask &= mask - 1) {
		const int bit = __builtin_ctzll(mask);
		const int index = bit < arch->perf_reg_count
					  ? arch_reg_by_dwarf(arch, arch->perf_regs[bit])
					  : -1;

		if (index < 0)
			add_entry(input, DWARF_NONE,
				  bit && bit == arch->perf_fields_bit ? all_fields(arch, regs)
								      : FILLER);
		else if (!add_reg(&b, index)) /* a made-up value would be false information */
			message->perf_mask &= ~(UINT64_C(1) << bit);
	}
}

void input_shuffle(struct input *input, uint64_t seed)
{
	for (size_t left = input->message.n_regs; left > 1; left--) {
		/* Knuth's MMIX generator: the order must be the same on every host. */
		seed = seed * 6364136223846793005U + 1442695040888963407U;
		const size_t a = left - 1, b = (size_t)(seed >> 33) % left;
		const uint64_t value = input->regs[a];
		const int number = input->mapping[a];

		input->regs[a] = input->regs[b];
		input->mapping[a] = input->mapping[b];
		input->regs[b] = value;
		input->mapping[b] = number;
	}
}

static void add_registers(struct input *input, const struct sample *sample,
			  const struct presentation *how)
{
	const struct builder b = {.input = input, .how = how, .regs = &sample->sampled.regs};

	if (how->layout == LAYOUT_PERF)
		input_pack_perf(input, b.regs, how, arch_perf_mask(how->arch));
	else if (how->layout == LAYOUT_MINIMAL)
		add_in_order(&b, essential_regs(how->arch), false);
	else
		add_in_order(&b, b.regs->known, how->layout == LAYOUT_SPARSE);
	if (how->layout == LAYOUT_SHUFFLED)
		input_shuffle(input, sample->number);
	input->message.n_regs_mapping = input->message.n_regs;
}

void input_build(struct input *input, const struct sample *sample, const struct presentation *how)
{
	enum {
		FRAMELESS_CALLS = 256 /* callers that keep their return address in a register */
	};
	const uint64_t sp = sample->sampled.regs.value[REG_SP];
	const struct cursor stack = sample_memory(sample, sp, false);
	const size_t stack_size = MIN(stack.left, how->stack_bytes);

	input->view = (struct view){.stack_address = sp, .stack_size = stack_size};
	input->message = (struct sample_message){
		.pid = REPLAY_PID,
		.tid = REPLAY_PID + sample->tid - 1,
		/* From the input alone: a limit near the true depth would give the truth away. */
		.frame_limit = (uint32_t)(stack_size / how->arch->word_size) + FRAMELESS_CALLS,
		.pc_number = how->pc_number,
		.signature_mask = how->signature_mask,
		.module_address = sample->sampled.regs.value[REG_PC],
		.arch = how->arch->name,
		.stack_size = stack_size,
		.regs = input->regs,
		.regs_mapping = input->mapping,
		.stack = stack.at,
	};
	add_registers(input, sample, how);
}

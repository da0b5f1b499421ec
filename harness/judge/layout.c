#include "harness/judge/layout.h"

#include "harness/base/text.h"

const char *const layout_names[LAYOUT_COUNT] = {"full", "perf", "minimal", "shuffled", "sparse"};

/* The value of every entry that names no register: never zero, and never an address. */
static const uint64_t FILLER = 0xf111e4f111e4f111;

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

char *layout_set_text(unsigned layouts, const char *separator)
{
	GString *text = g_string_new(NULL);

	for (int layout = 0; layout < LAYOUT_COUNT; layout++) {
		if (layouts >> layout & 1)
			g_string_append_printf(text, "%s%s", text->len ? separator : "",
					       layout_names[layout]);
	}
	return g_string_free(text, FALSE);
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
static bool add_reg(const struct builder *b, int index)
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
	struct regset special = REGSET_PC_SP;

	wanted = regset_minus(wanted, special);
	while (regset_any(regset_or(wanted, special))) {
		int next = regset_next(wanted, 0);
		int lowest = next < 0 ? INT32_MAX : table[next].dwarf;

		regset_each (index, special) {
			if (numbers[index] <= lowest) {
				lowest = numbers[index];
				next = index;
			}
		}
		regset_remove(next <= REG_SP ? &special : &wanted, next);
		if (with_holes)
			add_hole(b);
		add_reg(b, next);
	}
}

static void add_perf(const struct builder *b)
{
	const struct arch *arch = b->how->arch;
	struct sample_message *message = &b->input->message;

	message->perf_mask = arch_perf_mask(arch);
	message->perf_abi = arch->word_size == 8 ? 2 : 1; /* PERF_SAMPLE_REGS_ABI_64 and _32 */
	for (int bit = 0; bit < arch->perf_reg_count; bit++) {
		int index = arch_reg_by_dwarf(arch, arch->perf_regs[bit]);

		if (message->perf_mask >> bit & 1 && (index < 0 || !add_reg(b, index)))
			add_entry(b->input, DWARF_NONE, FILLER);
	}
}

static void shuffle(struct input *input, uint64_t seed)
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
	const struct builder b = {input, how, &sample->sampled.regs};

	if (how->layout == LAYOUT_PERF)
		add_perf(&b);
	else if (how->layout == LAYOUT_MINIMAL)
		add_in_order(&b,
			     regset_or(arch_frame_regs(how->arch),
				       arch_regs_with_role(how->arch, ROLE_LINK)),
			     false);
	else
		add_in_order(&b, b.regs->known, how->layout == LAYOUT_SPARSE);
	if (how->layout == LAYOUT_SHUFFLED)
		shuffle(input, sample->number);
	input->message.n_regs_mapping = input->message.n_regs;
}

void input_build(struct input *input, const struct sample *sample, const struct presentation *how)
{
	enum {
		FRAMELESS_CALLS = 256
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

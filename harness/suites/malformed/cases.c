#include "harness/suites/malformed/cases.h"

#include "harness/suites/malformed/fallback.h"
#include "harness/suites/malformed/forgery.h"
#include "harness/suites/malformed/form_limits.h"
#include "harness/suites/malformed/leaks.h"
#include "harness/suites/malformed/queries.h"
#include "harness/suites/malformed/scale.h"
#include "harness/suites/malformed/scratch.h"
#include "harness/suites/malformed/streams.h"

enum {
	/* Beyond these, a stack is cut only around the slots that are read. */
	DENSE_WORDS = 1024,
	MAX_SLOTS = 256,
	MAX_CFI_FRAMES = 2,
};

GArray *script_create(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct mutation));
}

void script_add(GArray *script, const struct experiment *experiment, struct mutation mutation)
{
	if (experiment_takes(experiment, &mutation))
		g_array_append_val(script, mutation);
}

size_t experiment_stack_size(const struct experiment *experiment)
{
	return MIN(sample_memory(experiment->sample, experiment->sample->sampled.regs.value[REG_SP],
				 false)
			   .left,
		   experiment->how.stack_bytes);
}

GArray *slots_read(const struct experiment *experiment)
{
	const size_t size = experiment_stack_size(experiment);
	GArray *slots = g_array_new(FALSE, FALSE, sizeof(guint64));
	struct stepper stepper;

	stepper_init(&stepper, &experiment->checker, experiment->sample);
	for (const struct step *step; slots->len < MAX_SLOTS && (step = stepper_next(&stepper));) {
		if (step->status != ROW_FOUND)
			continue;
		regset_each (reg, step->derived) {
			const struct derivation *d = &step->regs[reg];
			const guint64 offset =
				d->read_count
					? d->reads[d->read_count - 1].address -
						  experiment->sample->sampled.regs.value[REG_SP]
					: size;

			if (offset < size)
				g_array_append_val(slots, offset);
		}
	}
	return slots;
}

static void add_span(GArray *offsets, const struct cfi_section *section, size_t start, size_t size)
{
	size_t base;

	for (size_t i = start;
	     section_file_offset(section, &base) && i < MIN(start + size, section->size); i++)
		g_array_append_vals(offsets, &(guint64){base + i}, 1);
}

GArray *cfi_bytes_read(const struct experiment *experiment)
{
	enum {
		HEAD_BYTES = 16,
		ENTRY_BYTES = 32
	};
	const struct module *module = sampled_module(experiment->sample);
	GArray *offsets = g_array_new(FALSE, FALSE, sizeof(guint64));
	struct stepper stepper;

	if (!module)
		return offsets;
	add_span(offsets, &module->image->eh_frame_hdr, 0, HEAD_BYTES);
	stepper_init(&stepper, &experiment->checker, experiment->sample);
	for (const struct step *step;
	     (step = stepper_next(&stepper)) && step->frame < MAX_CFI_FRAMES;) {
		if (step->status == ROW_ABSENT || step->mapping->module != module)
			continue;
		if (step->frame == 0)
			add_span(offsets, step->entry->section, 0, ENTRY_BYTES); /* the first CIE */
		add_span(offsets, step->entry->section, step->entry->offset, ENTRY_BYTES);
	}
	return offsets;
}

struct author {
	const struct experiment *experiment;
	const struct arch *arch;
	GArray *script;
	struct regset given; /* the registers of the undamaged input */
	size_t n_regs, stack_size;
};

static void add(const struct author *a, enum op_kind kind, uint64_t first, uint64_t second)
{
	script_add(a->script, a->experiment, MUTATION({kind, first, second}));
}

static void add_cut(const struct author *a, uint64_t size)
{
	if (size < a->stack_size)
		add(a, OP_STACK, size, 0);
}

/* Every word; or, if INSIDE, one place in every word and both ends of each slot that is read. */
static void write_cuts(const struct author *a, bool inside)
{
	const uint64_t word = a->arch->word_size;
	g_autoptr(GArray) slots = slots_read(a->experiment);

	for (guint i = 0; i < slots->len; i++) {
		const uint64_t slot = g_array_index(slots, guint64, i) / word * word;

		if (inside || slot >= DENSE_WORDS * word) {
			add_cut(a, slot + inside);
			add_cut(a, slot + word - inside);
		}
	}
	for (uint64_t i = !inside; i < DENSE_WORDS; i++)
		add_cut(a, i * word + (inside ? 1 + i % (word - 1) : 0));
}

static void write_removal(const struct author *a, enum case_id id)
{
	/* Sizes that are given to `perf record --call-graph dwarf,SIZE`; 8192 is its default. */
	static const uint64_t perf_sizes[] = {64,   128,  256,	 512,	1024, 2048,
					      4096, 8192, 16384, 32768, 65528};

	switch (id) {
	case CASE_STACK_WORDS:
	case CASE_STACK_INSIDE_WORD:
		write_cuts(a, id == CASE_STACK_INSIDE_WORD);
		break;
	case CASE_STACK_EMPTY:
		add(a, OP_STACK, 0, 0);
		break;
	case CASE_STACK_PERF_SIZES:
		for (size_t i = 0; i < ARRAY_LEN(perf_sizes); i++)
			add_cut(a, perf_sizes[i]);
		break;
	case CASE_REGS_SHORT:
	case CASE_MAPPING_SHORT:
		for (size_t count = a->n_regs; count-- > 1;)
			add(a, id == CASE_REGS_SHORT ? OP_REGS : OP_MAPPING, count, 0);
		break;
	case CASE_REGS_EMPTY:
		add(a, OP_REGS, 0, 0);
		break;
	case CASE_MAPPING_EMPTY:
		add(a, OP_MAPPING, 0, 0);
		script_add(a->script, a->experiment, MUTATION({OP_MAPPING, 0}, {OP_REGS, 0}));
		break;
	case CASE_NO_REGISTER:
		regset_each (reg, regset_minus(a->given, REGSET_PC_SP))
			add(a, OP_DROP, (uint64_t)reg, 0);
		break;
	default:
		add(a, OP_DROP, id == CASE_NO_PC ? REG_PC : REG_SP, 0);
	}
}

/* Each number goes first and last; and again with sp's number added, in case it gets truncated. */
static void write_numbers(const struct author *a, const int32_t numbers[3], int32_t round_number)
{
	for (int i = 0; i < 4; i++) {
		const uint32_t number =
			(uint32_t)(i < 3 ? numbers[i] : round_number + a->arch->regs[REG_SP].dwarf);

		add(a, OP_INSERT, 0, number);
		add(a, OP_INSERT, a->n_regs, number);
	}
}

static void write_oddity(const struct author *a, enum case_id id)
{
	bool has_narrow_regs = false;

	switch (id) {
	case CASE_ANY_ORDER:
		for (uint64_t seed = 1; seed <= 8; seed++)
			add(a, OP_SHUFFLE, seed, 0);
		break;
	case CASE_NEGATIVE_NUMBERS:
		write_numbers(a, (const int32_t[]){-1, -2, -4096}, INT32_MIN);
		break;
	case CASE_HUGE_NUMBERS:
		write_numbers(a, (const int32_t[]){1 << 20, 1 << 30, INT32_MAX}, 1 << 17);
		break;
	case CASE_UNKNOWN_NUMBERS:
		/* Clear of every ABI's numbers, not only of those that arch/ lists. */
		write_numbers(a, (const int32_t[]){2000, 3000, 20000}, 2048);
		break;
	case CASE_SAME_DUPLICATE:
		regset_each (reg, regset_and(a->given, essential_regs(a->arch)))
			add(a, OP_REPEAT, (uint64_t)reg, 0);
		break;
	case CASE_EXTRA_REGISTERS:
		add(a, OP_MINIMAL, 0, 0);
		add(a, OP_PAD, 64, 0);
		add(a, OP_PAD, 256, 0);
		break;
	case CASE_UNALIGNED_STACK:
		for (uint64_t offset = 1; offset < 8; offset++)
			add(a, OP_MISALIGN, offset, 0);
		break;
	default:
		regset_each (reg, a->given)
			has_narrow_regs |= a->arch->regs[reg].size <= 4;
		if (has_narrow_regs) {
			add(a, OP_HIGH, UINT32_MAX, 0);
			add(a, OP_HIGH, 1, 0);
		}
	}
}

static void write_wild_values(const struct author *a, enum op_kind kind, struct regset regs,
			      size_t count)
{
	const struct regs *own = &a->experiment->sample->sampled.regs;
	const uint64_t top = arch_word_mask(a->arch), word = a->arch->word_size;
	const uint64_t values[] = {
		0,   top - word + 1,	      own->value[REG_SP], own->value[REG_PC],	 1, word,
		top, top - a->stack_size / 2, top / 2 + 1,	  own->value[REG_SP] + 1};

	regset_each (reg, regset_and(regs, a->given)) {
		for (size_t i = 0; i < MIN(count, ARRAY_LEN(values)); i++) {
			if (values[i] != own->value[reg])
				add(a, kind, (uint64_t)reg, values[i]);
		}
	}
}

/* One bit, or all of them, in one byte of up to COUNT places. */
static void write_flips(const struct author *a, enum op_kind kind, GArray *places, size_t width,
			guint count)
{
	for (guint i = 0; i < places->len; i += places->len / count + 1)
		add(a, kind, g_array_index(places, guint64, i) + i % width,
		    i % 3 ? 0x80U >> i % 8 : 0xff);
	g_array_unref(places);
}

/*
 * No CFI, and every word of the stack points to one place, as the frame pointer does: a chain of
 * one record. Then with a second record, whose link lies where any ABI has it, that points back.
 */
static void write_chain_cycles(const struct author *a)
{
	enum {
		APART = 0x40
	};
	const uint64_t sp = a->experiment->sample->sampled.regs.value[REG_SP],
		       word = a->arch->word_size;
	const uint64_t record = (sp + 2 * word + 2 * APART - 1) & -(uint64_t)(2 * APART);
	const int frame_pointer = a->experiment->checker.frame_pointer;
	struct mutation one = MUTATION({OP_WIPE_CFI}, {OP_FILL, record});

	if (frame_pointer >= 0)
		one.ops[one.count++] = (struct op){OP_SET, (uint64_t)frame_pointer, record};
	script_add(a->script, a->experiment, one);
	for (uint64_t below = 0; below <= 2; below++) {
		struct mutation two = one;

		two.ops[two.count++] = (struct op){
			OP_FLIP, record - sp - below * word + (a->arch->big_endian ? word - 1 : 0),
			APART};
		script_add(a->script, a->experiment, two);
	}
}

/* No CFI, and not the register either that a guess would start from. */
static void write_blind_guesses(const struct author *a)
{
	regset_each (reg,
		     regset_minus(regset_and(a->given, essential_regs(a->arch)), regset_of(REG_PC)))
		script_add(a->script, a->experiment,
			   MUTATION({OP_WIPE_CFI}, {OP_DROP, (uint64_t)reg}));
}

/* Those that libdw may fail on; and a signal frame that is cut in each of its parts. */
static void write_failing_forms(const struct author *a)
{
	enum {
		SIGNAL_FRAME_BYTES = 512,
		STRIDE = 12
	};
	g_autoptr(GArray) valid = script_create();

	write_forms(a->experiment, CASE_FORM_LIMITS, a->script);
	write_forms(a->experiment, CASE_DAMAGED_CFI, a->script);
	write_forms(a->experiment, CASE_FORM_TABLES, valid);
	for (guint i = 0; i < valid->len; i++) {
		struct mutation cut = g_array_index(valid, struct mutation, i);

		if (!(forms[mutation_find(&cut, OP_FORM)->a].traits & FORM_TRAMPOLINE))
			continue;
		for (cut.ops[cut.count++] = (struct op){OP_STACK};
		     (cut.ops[cut.count - 1].a += STRIDE) < SIGNAL_FRAME_BYTES;)
			script_add(a->script, a->experiment, cut);
	}
}

static void write_corruption(const struct author *a, enum case_id id)
{
	const struct sample *sample = a->experiment->sample;

	switch (id) {
	case CASE_FLIPPED_STACK:
		write_flips(a, OP_FLIP, slots_read(a->experiment), a->arch->word_size, 64);
		break;
	case CASE_FRAME_CYCLE:
		for (size_t frame = 0; frame < MIN(sample->frame_count, 6); frame++) {
			add(a, OP_CYCLE, frame, 0);
			add(a, OP_FILL, sample->frames[frame]->regs.value[REG_PC], 0);
		}
		break;
	case CASE_WILD_PC:
	case CASE_WILD_SP:
		write_wild_values(a, OP_SET, regset_of(id == CASE_WILD_PC ? REG_PC : REG_SP),
				  SIZE_MAX);
		break;
	case CASE_WILD_REGISTER:
		write_wild_values(a, OP_SET, regset_minus(essential_regs(a->arch), REGSET_PC_SP),
				  2);
		break;
	case CASE_CONFLICTING_DUPLICATE:
		write_wild_values(a, OP_CONFLICT,
				  regset_or(REGSET_PC_SP, arch_regs_with_role(a->arch, ROLE_LINK)),
				  4);
		break;
	case CASE_FALLBACK_CYCLE:
		write_chain_cycles(a);
		write_blind_guesses(a);
		break;
	case CASE_FOREIGN_SAMPLE:
		for (size_t i = 0; i < arch_count; i++) {
			if (arches[i] != a->arch)
				add(a, OP_FOREIGN, i, 0);
		}
		break;
	default:
		write_failing_forms(a);
		if (sampled_module(sample))
			add(a, OP_WIPE_CFI, 0, 0);
		write_flips(a, OP_CFI, cfi_bytes_read(a->experiment), 1, 24);
	}
}

static void add_masked(const struct author *a, enum op_kind kind, uint64_t operand)
{
	script_add(a->script, a->experiment,
		   MUTATION({OP_MASK, plain_perf_mask(a->arch)}, {kind, operand}));
}

static void write_perf(const struct author *a, enum case_id id)
{
	const uint64_t plain = plain_perf_mask(a->arch), all = arch_perf_mask(a->arch);
	const uint64_t preferred =
		declared_perf_mask(&a->experiment->unwinder->description, a->arch);
	const uint64_t count = (uint64_t)__builtin_popcountll(plain);

	switch (id) {
	case CASE_PERF_PREFERRED_MASK:
		add(a, OP_MASK,
		    preferred ? preferred : perf_mask_of(a->arch, essential_regs(a->arch)), 0);
		break;
	case CASE_PERF_EXTRA_BITS:
		for (uint64_t extra = all & ~plain; extra; extra &= extra - 1)
			add(a, OP_MASK, plain | (extra & -extra), 0);
		add(a, OP_MASK, all, 0);
		break;
	case CASE_PERF_MISSING_BITS:
		regset_each (reg, a->given) {
			if (perf_mask_of(a->arch, regset_of(reg)))
				add_masked(a, OP_DROP, (uint64_t)reg);
		}
		break;
	case CASE_PERF_UNDEFINED_BITS:
		for (int bit = 63; bit >= a->arch->perf_reg_count; bit -= 8)
			add(a, OP_MASK, plain | UINT64_C(1) << bit, 0);
		if (a->arch->perf_reg_count < 64)
			add(a, OP_MASK, plain | UINT64_MAX << a->arch->perf_reg_count, 0);
		break;
	case CASE_PERF_WRONG_ABI:
		add_masked(a, OP_ABI, a->arch->word_size == 8 ? 1 : 2);
		add_masked(a, OP_ABI, 0);
		add_masked(a, OP_ABI, 3);
		add_masked(a, OP_ABI, UINT32_MAX);
		break;
	case CASE_PERF_WRONG_COUNT:
		for (uint64_t given = count; given-- > 0;)
			add_masked(a, OP_REGS, given);
		add_masked(a, OP_SURPLUS, 1);
		add_masked(a, OP_SURPLUS, 64);
		add_masked(a, OP_CLAIM_MASK, 0);
		add_masked(a, OP_CLAIM_MASK, UINT64_MAX);
		break;
	default:
		add_masked(a, OP_FIRST_CALL, 0);
	}
}

static void write_case(const struct experiment *experiment, enum case_id id, GArray *script)
{
	AUTO(mutated)
	whole = mutated_create(experiment->sample, &experiment->how, &(struct mutation){0});
	const struct author a = {experiment,
				 experiment->how.arch,
				 script,
				 whole->input.view.regs,
				 whole->input.message.n_regs,
				 whole->input.message.stack_size};

	if (id == CASE_UNDAMAGED)
		script_add(script, experiment, (struct mutation){0});
	else if (id < CASE_ANY_ORDER)
		write_removal(&a, id);
	else if (id < CASE_FLIPPED_STACK)
		write_oddity(&a, id);
	else if (id < CASE_PERF_PREFERRED_MASK)
		write_corruption(&a, id);
	else
		write_perf(&a, id);
}

/* The inputs of the cases from FIRST to LAST. */
static void write_cases(const struct experiment *experiment, enum case_id first, enum case_id last,
			GArray *script)
{
	for (enum case_id id = first; id <= last; id++)
		write_case(experiment, id, script);
}

/* To 0.196 such a mask is always a new one. stream-memory shows that leak; here it would hide
 * others. */
static void drop_empty_masks(GArray *script)
{
	for (guint i = script->len; i-- > 0;) {
		const struct op *claim =
			mutation_find(&g_array_index(script, struct mutation, i), OP_CLAIM_MASK);

		if (claim && !claim->a)
			g_array_remove_index(script, i);
	}
}

static void write_leak_case(const struct experiment *experiment, enum case_id id, GArray *script)
{
	if (id == CASE_LEAK_LESS_INPUT) {
		write_cases(experiment, CASE_STACK_EMPTY, CASE_NO_SP, script);
		for (uint64_t limit = 1; limit <= MIN(experiment->sample->frame_count, 4); limit++)
			script_add(script, experiment, MUTATION({OP_LIMIT, limit}));
	} else if (id == CASE_LEAK_CORRUPTION) {
		write_cases(experiment, CASE_FLIPPED_STACK, CASE_WILD_REGISTER, script);
		write_cases(experiment, CASE_PERF_UNDEFINED_BITS, CASE_PERF_WRONG_COUNT, script);
		write_case(experiment, CASE_FALLBACK_CYCLE, script);
		drop_empty_masks(script);
	} else if (id == CASE_LEAK_FORMS) {
		write_forms(experiment, CASE_FORM_TABLES, script);
		write_forms(experiment, CASE_FORM_FILES, script);
	} else {
		write_case(experiment, id == CASE_LEAK_WHOLE ? CASE_UNDAMAGED : CASE_DAMAGED_CFI,
			   script);
	}
}

static struct judgement judge_error_code(UNUSED const struct experiment *experiment,
					 const struct trial *trial)
{
	const struct answer *answer = trial->answer;
	const bool has_failed = answer->stop == STOP_ERROR || answer->stop == STOP_REFUSED;

	return judgement_of(has_failed && !*answer->detail ? VERDICT_SILENT_FAILURE : VERDICT_PASS,
			    answer->frame_count);
}

/* Without an Elf, libdw takes the machine from a module. Some name none, or one that it lacks. */
static void write_unattachable(const struct experiment *experiment, GArray *script)
{
	for (size_t i = 0; i < form_count; i++) {
		if ((forms[i].traits & FORM_IN_MEMORY || forms[i].guise) &&
		    form_applies(&forms[i], experiment->unwinder, experiment->how.arch))
			script_add(script, experiment,
				   MUTATION({OP_LIST_THREADS}, {OP_FORM, i},
					    {OP_SIBLING, arch_index(experiment->how.arch)}));
	}
}

/*
 * The rule is libdw's, whose adapter gives dwfl_errmsg as the detail. No input here fails in a
 * callback, which has no way to set the code.
 */
static bool run_error_code(struct experiment *experiment, enum case_id id, GArray *script,
			   struct outcome *outcome, struct fc_error *err)
{
	if (!experiment->unwinder->is_libdw)
		return true;
	if (id == CASE_ERROR_CODE) {
		write_case(experiment, CASE_UNDAMAGED, script);
		write_case(experiment, CASE_STACK_EMPTY, script);
		write_case(experiment, CASE_WILD_PC, script);
		script_add(script, experiment, MUTATION({OP_STACK, 0}, {OP_SET, REG_PC, 1}));
		/* A thread that is not in the list. */
		script_add(script, experiment, MUTATION({OP_LIST_THREADS}, {OP_TID, 1}));
		write_unattachable(experiment, script);
	} else {
		write_cases(experiment, CASE_FALLBACK_CYCLE, CASE_DAMAGED_CFI, script);
		script_add(script, experiment, MUTATION({OP_STACK, 0}, {OP_WIPE_CFI}));
	}
	if (!experiment_ask(experiment, script, judge_error_code, outcome, err))
		return false;
	if (outcome->judgement.verdict == VERDICT_SILENT_FAILURE)
		outcome_note(outcome, script, experiment->how.arch,
			     "the call returned -1 after %zu frames, and dwfl_errno was 0",
			     outcome->answer->frame_count);
	return true;
}

bool case_run(struct experiment *experiment, const struct setting *test, GArray *script,
	      struct outcome *outcome, struct fc_error *err)
{
	const enum case_id id = case_id(test);

	if (!experiment->support)
		return true;
	if (case_is_of_queries(test)) {
		queries_judge(experiment, test, outcome);
		return true;
	}
	const struct baseline *baseline = experiment_baseline(experiment, false, err);

	if (!baseline)
		return false;
	/* A refusal has an error code too. */
	if ((id == CASE_ERROR_CODE && baseline->answer->kind == ANSWER_FRAMES) ||
	    (id == CASE_ERROR_CODE_CFI && baseline_is_usable(baseline)))
		return run_error_code(experiment, id, script, outcome, err);
	if (id != CASE_UNDAMAGED && !baseline_is_usable(baseline))
		return true;
	if (id == CASE_FILE_FALLBACK)
		return fallback_run(experiment, script, outcome, err);
	if (id == CASE_FORM_LIMITS)
		return form_limits_run(experiment, script, outcome, err);
	if (case_is_stream(test))
		return stream_run(experiment, id, script, outcome, err);
	if (case_is_of_scratch(test))
		return scratch_run(experiment, id, script, outcome, err);
	if (case_is_of_scale(test))
		return scale_run(experiment, id, outcome, err);
	if (case_is_of_leaks(test)) {
		write_leak_case(experiment, id, script);
		return leaks_run(experiment, script, outcome, err);
	}
	write_case(experiment, id, script);
	return experiment_try(experiment, (const struct mutation *)script->data, script->len,
			      outcome, err);
}

char *outcome_detail(const struct outcome *outcome, const GArray *script, const struct arch *arch)
{
	if (outcome->judgement.verdict >= VERDICT_PASS || !outcome->answer || outcome->note)
		return g_strdup(outcome->note);
	g_autofree char *mutation =
		mutation_text(&g_array_index(script, struct mutation, outcome->index), arch);
	const bool failed = outcome->answer->kind != ANSWER_FRAMES;

	return g_strdup_printf("mutation %s%s%s", mutation, failed ? ": " : "",
			       failed ? outcome->answer->detail : "");
}

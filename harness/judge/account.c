#include "harness/judge/account.h"

void account_unwinders(struct results *results, const struct run_options *options)
{
	for (guint i = 0; i < options->unwinders->len; i++) {
		const struct unwinder *unwinder = options->unwinders->pdata[i];
		const struct expectations *expected =
			options->expectations ? options->expectations->pdata[i] : NULL;
		struct result_unwinder entry = {
			g_intern_string(unwinder->name),
			g_intern_string(unwinder->argument),
			.ungated = options->allow_unlisted && unwinder->is_foreign && expected &&
				   !expected->exists,
			.thinned = run_thins(options, i),
		};

		g_array_append_val(results->unwinders, entry);
	}
}

static const struct sample *sample_at(const struct block_outcome *outcome, size_t index)
{
	return outcome->block->samples->pdata[index];
}

static void count_registers(struct tally *tally, const struct sample *sample,
			    const struct evidence *evidence, struct regset preserved)
{
	for (size_t i = 0;
	     evidence->frames && i < MIN(sample->frame_count, evidence->first_obstructed); i++) {
		const struct obstacles *obstacles = &evidence->frames[i];
		const struct regset obstructed = regset_and(obstructed_regs(obstacles), preserved);
		const struct regset free = regset_minus(preserved, obstructed);

		tally->register_evidence[EVIDENCE_COMPLETE] += regset_count(free);
		regset_each (reg, obstructed)
			tally->register_evidence[obstacle_to(obstacles, regset_of(reg))]++;
	}
}

static bool passes_qemu_sigreturn(const struct sample *sample)
{
	for (size_t i = 0; i < sample->space->count; i++) {
		const struct mapping *mapping = &sample->space->mappings[i];

		if (*mapping->name != '[' || strcmp(mapping->name, QEMU_SIGRETURN_MAPPING) != 0)
			continue;
		for (size_t frame = 0; frame < sample->frame_count; frame++) {
			const uint64_t pc = sample->frames[frame]->regs.value[REG_PC];

			if (pc >= mapping->start && pc < mapping->end)
				return true;
		}
	}
	return false;
}

static struct tally tally_of(const struct block_outcome *outcome)
{
	const struct regset preserved = arch_regs_with_role(outcome->cell.arch, ROLE_PRESERVED);
	struct tally tally = {.cell = outcome->cell, .samples = outcome->block->samples->len};

	for (size_t i = 0; i < tally.samples; i++) {
		tally.evidence[outcome->evidence[i].kind]++;
		tally.verdicts[outcome->judgements[i].verdict]++;
		tally.qemu_sigreturn += passes_qemu_sigreturn(sample_at(outcome, i));
		tally.whole_stacks += outcome->judgements[i].whole_stack;
		count_registers(&tally, sample_at(outcome, i), &outcome->evidence[i], preserved);
	}
	return tally;
}

struct counter {
	uint32_t count, new_count, qemu_sigreturn, example;
};

struct ledger {
	const struct block_outcome *outcome;
	bool strict, gated;
	bool exact; /* a fault is expected only in the samples that are pinned for it */
	const struct pinned_recording *pins;
	struct regset covered[FAULT_KINDS];
	struct counter counters[2][FAULT_KINDS][MAX_REGS]; /* faults, then stale pins */
};

static void count(struct counter *counters, struct regset regs, struct regset unexpected,
		  size_t sample, bool qemu_sigreturn)
{
	regset_each (reg, regs) {
		struct counter *counter = &counters[reg];
		const bool is_new = regset_has(unexpected, reg);

		if (!counter->count++ || (is_new && !counter->new_count))
			counter->example = (uint32_t)sample;
		counter->new_count += is_new;
		counter->qemu_sigreturn += qemu_sigreturn;
	}
}

static void count_sample(struct ledger *ledger, size_t index)
{
	const struct judgement *judgement = &ledger->outcome->judgements[index];
	struct regset pinned[FAULT_KINDS];

	if (judgement->verdict == VERDICT_NOT_RUN)
		return;
	const struct sample *sample = sample_at(ledger->outcome, index);
	const bool qemu_sigreturn = passes_qemu_sigreturn(sample);

	pins_for_sample(ledger->pins, cell_setting(&ledger->outcome->cell), sample->number, pinned);
	for (int kind = 0; kind < FAULT_KINDS; kind++) {
		const struct regset faults = judgement->faults[kind];

		if (!regset_any(regset_or(faults, pinned[kind])))
			continue;
		const struct regset failing =
			ledger->gated && verdict_fails((enum verdict)kind, ledger->strict)
				? REGSET_ALL
				: (struct regset){0};
		const struct regset expected = regset_and(
			ledger->covered[kind], ledger->exact ? pinned[kind] : REGSET_ALL);

		count(ledger->counters[0][kind], faults, regset_minus(failing, expected), index,
		      qemu_sigreturn);
		count(ledger->counters[1][kind],
		      regset_and(regset_minus(pinned[kind], faults), failing), failing, index,
		      qemu_sigreturn);
	}
}

/* A whole run gives up on an unwinder that keeps failing, so pins say nothing of later samples. */
static bool pins_end_early(const struct pinned_recording *pins, const struct cell *cell)
{
	for (guint i = 0; pins && i < pins->pins->len; i++) {
		const struct pin *pin = &g_array_index(pins->pins, struct pin, i);

		if (pin->settings & cell_setting(cell) && pin->verdict <= VERDICT_PROTOCOL_ERROR)
			return true;
	}
	return false;
}

static void load_expectations(struct ledger *ledger, const struct expectations *expectations,
			      const struct run_options *options)
{
	const struct block_outcome *outcome = ledger->outcome;

	for (guint i = 0; i < expectations->entries->len; i++) {
		const struct expectation *entry = expectations->entries->pdata[i];

		ledger->covered[entry->verdict] = regset_or(
			ledger->covered[entry->verdict],
			expectation_regs(entry, outcome->cell.arch, cell_setting(&outcome->cell)));
	}
	if (outcome->block->recording->loose)
		return;
	ledger->pins = g_tree_lookup(expectations->pins, outcome->block->key);
	if (ledger->pins && ledger->pins->arch != outcome->cell.arch)
		ledger->pins = NULL;
	ledger->exact = ledger->pins || (outcome->block->recording->label && !outcome->cell.test);
	/* The malformed suite chooses other samples from a part than from the whole. */
	if ((options->one_sample || run_thins(options, outcome->unwinder) ||
	     selection_limits(&options->selection, options->recordings)) &&
	    (outcome->cell.test || pins_end_early(ledger->pins, &outcome->cell)))
		ledger->exact = false;
}

static void add_findings(struct results *results, const struct ledger *ledger, bool stale,
			 enum verdict verdict)
{
	const struct block_outcome *outcome = ledger->outcome;

	for (int reg = 0; reg < outcome->cell.arch->reg_count; reg++) {
		const struct counter *counter = &ledger->counters[stale][verdict][reg];

		if (!counter->count)
			continue;
		/* The detail is about the sample's worst fault. */
		const struct judgement *worst = &outcome->judgements[counter->example];
		const bool has_detail = !stale && verdict == worst->verdict &&
					(!verdict_names_register(verdict) || reg == worst->reg);

		results_add_finding(
			results,
			&(struct finding){outcome->cell,
					  verdict,
					  reg,
					  stale,
					  counter->count,
					  counter->new_count,
					  {outcome->block->recording->path,
					   sample_at(outcome, counter->example)->number},
					  .detail = has_detail ? outcome->details[counter->example]
							       : NULL,
					  .qemu_sigreturn = counter->qemu_sigreturn});
	}
}

void account_block(struct results *results, GMutex *lock, const struct run_options *options,
		   const struct block_outcome *outcome)
{
	const struct tally tally = tally_of(outcome);
	g_autofree struct ledger *ledger = g_new0(struct ledger, 1);

	ledger->outcome = outcome;
	ledger->strict = options->strict;
	ledger->gated =
		!g_array_index(results->unwinders, struct result_unwinder, outcome->unwinder)
			 .ungated;
	if (options->expectations)
		load_expectations(ledger, options->expectations->pdata[outcome->unwinder], options);
	for (size_t i = 0; i < tally.samples; i++)
		count_sample(ledger, i);

	g_mutex_lock(lock);
	results_add_tally(results, &tally);
	for (int kind = 0; kind < FAULT_KINDS; kind++) {
		add_findings(results, ledger, false, (enum verdict)kind);
		add_findings(results, ledger, true, (enum verdict)kind);
	}
	if (options->observe)
		options->observe(options->context, outcome);
	g_mutex_unlock(lock);
}

/* A pinned entry is checked sample by sample. One without pins must at least occur. */
static void add_unmet_entries(struct results *results, const struct expectations *expectations,
			      const char *unwinder)
{
	for (guint i = 0; i < expectations->entries->len; i++) {
		const struct expectation *entry = expectations->entries->pdata[i];
		const struct cell *cell =
			entry->optional ? NULL : expectation_unmet_in(entry, results, unwinder);

		if (cell && !expectation_is_pinned(expectations, entry))
			results_add_finding(
				results,
				&(struct finding){*cell, entry->verdict,
						  regset_next(expectation_regs(entry, cell->arch,
									       cell_setting(cell)),
							      0),
						  .stale = true, .count = 1, .new_count = 1});
	}
}

void account_expectations(struct results *results, const struct run_options *options)
{
	for (guint i = 0; options->expectations && i < options->expectations->len; i++) {
		const struct expectations *expectations = options->expectations->pdata[i];
		const char *unwinder =
			g_array_index(results->unwinders, struct result_unwinder, i).name;

		if (!run_is_partial(options) && !run_thins(options, i))
			add_unmet_entries(results, expectations, unwinder);
		for (guint j = 0; j < results->findings->len; j++) {
			struct finding *finding = results->findings->pdata[j];
			const struct expectation *entry =
				finding->cell.unwinder == unwinder
					? expectations_match(expectations, finding)
					: NULL;

			if (entry) {
				finding->expectation = entry->title;
				finding->reason = entry->reason;
			}
		}
	}
}

#include "harness/run/scoring.h"

#include "harness/run/rewrite.h"

struct cell cell_of(const struct unwinder *unwinder, const struct arch *arch, enum layout layout,
		    const struct setting *setting)
{
	return (struct cell){.unwinder = g_intern_string(unwinder->name),
			     .host = g_intern_string(unwinder_host(unwinder)),
			     .arch = arch,
			     .layout = layout,
			     .setting = setting};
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

		if (!mapping_is_qemu_sigreturn(mapping))
			continue;
		for (size_t frame = 0; frame < sample->frame_count; frame++) {
			const uint64_t pc = sample->frames[frame]->regs.value[REG_PC];

			if (pc >= mapping->start && pc < mapping->end)
				return true;
		}
	}
	return false;
}

struct counter {
	uint32_t count, new_count, qemu_sigreturn;
	const struct trial *example;
	bool covered; /* by an entry */
};

struct ledger {
	const struct scoring *scoring;
	const struct expectations *expectations; /* may be NULL */
	struct tally tally;
	bool strict, gated;
	bool exact;	 /* a fault is expected only in the samples that are pinned for it */
	GPtrArray *pins; /* of this recording and setting */
	struct counter counters[2][FAULT_KINDS][MAX_REGS]; /* faults, then stale pins */
};

/* STALE counts a pin that the trial does not meet, and PINNED says that it has one for this fault.
 */
static void count(struct ledger *ledger, const struct trial *trial, struct finding kind,
		  bool pinned)
{
	struct counter *counter = &ledger->counters[kind.stale][kind.verdict][kind.reg];

	if (!counter->count)
		counter->covered =
			ledger->expectations && expectations_match(ledger->expectations, &kind);
	const bool is_new = ledger->gated && verdict_fails(kind.verdict, ledger->strict) &&
			    (kind.stale || !counter->covered || (ledger->exact && !pinned));

	if (kind.stale && !is_new)
		return;
	if (!counter->count++ || (is_new && !counter->new_count))
		counter->example = trial;
	counter->new_count += is_new;
	counter->qemu_sigreturn += kind.qemu_sigreturn;
}

static void count_trial(struct ledger *ledger, const struct trial *trial)
{
	const struct judgement *judgement = &trial->judgement;
	struct finding kind = {.cell = ledger->tally.cell,
			       .qemu_sigreturn = passes_qemu_sigreturn(trial->sample)};
	struct regset pinned[FAULT_KINDS] = {0};

	ledger->tally.evidence[trial->evidence.kind]++;
	ledger->tally.verdicts[judgement->verdict]++;
	ledger->tally.qemu_sigreturn += kind.qemu_sigreturn;
	ledger->tally.whole_stacks += judgement->whole_stack;
	count_registers(&ledger->tally, trial->sample, &trial->evidence, trial->checker.preserved);
	if (judgement->verdict == VERDICT_NOT_RUN)
		return;
	for (guint i = 0; i < ledger->pins->len; i++) {
		const struct pin *pin = ledger->pins->pdata[i];

		if (ranges_contain(pin->samples, trial->sample->number))
			regset_add(&pinned[pin->verdict], pin->reg);
	}
	for (kind.verdict = 0; kind.verdict < FAULT_KINDS; kind.verdict++) {
		const struct regset faults = judgement->faults[kind.verdict],
				    either = regset_or(faults, pinned[kind.verdict]);

		regset_each (reg, either) {
			kind.reg = reg;
			kind.stale = !regset_has(faults, reg);
			count(ledger, trial, kind, regset_has(pinned[kind.verdict], reg));
		}
	}
}

static void load_pins(struct ledger *ledger, const struct run_options *options)
{
	const struct scoring *scoring = ledger->scoring;
	const struct recording *recording = scoring->block->recording;
	const struct pinned_recording *pinned =
		g_tree_lookup(ledger->expectations->pins, scoring->block->key);
	/* A case chooses other samples from a part than from the whole. */
	bool needs_whole_run = setting_is_case(scoring->setting);

	pinned = pinned && pinned->arch == recording->arch ? pinned : NULL;
	for (guint i = 0; pinned && i < pinned->pins->len; i++) {
		struct pin *pin = &g_array_index(pinned->pins, struct pin, i);

		if (pin->setting != scoring->setting)
			continue;
		g_ptr_array_add(ledger->pins, pin);
		/* A whole run gives up on an unwinder that keeps failing, so pins may end early. */
		needs_whole_run |= verdict_is_fatal(pin->verdict);
	}
	ledger->exact = (pinned || (recording->label && !setting_is_case(scoring->setting))) &&
			(!needs_whole_run || run_is_whole(options, scoring->unwinder));
}

static void add_finding(struct results *results, const struct ledger *ledger,
			struct finding finding)
{
	const struct counter *counter =
		&ledger->counters[finding.stale][finding.verdict][finding.reg];
	const struct trial *trial = counter->example;

	finding.cell = ledger->tally.cell;
	finding.count = counter->count;
	finding.new_count = counter->new_count;
	finding.qemu_sigreturn = counter->qemu_sigreturn;
	finding.example = (struct example){.recording = ledger->scoring->block->recording->path,
					   .sample = trial->sample->number};
	/* The detail is about the sample's worst fault. */
	if (!finding.stale && finding.verdict == trial->judgement.verdict &&
	    (!verdict_names_register(finding.verdict) || finding.reg == trial->judgement.reg))
		finding.detail = trial->detail;
	results_add_finding(results, &finding);
}

static void add_sums(struct results *results, const struct ledger *ledger)
{
	const struct scoring *scoring = ledger->scoring;

	results_add_tally(results, &ledger->tally);
	for (int kind = 0; kind < 2 * FAULT_KINDS; kind++) {
		for (int reg = 0; reg < MAX_REGS; reg++) {
			if (ledger->counters[kind % 2][kind / 2][reg].count)
				add_finding(results, ledger,
					    (struct finding){.stale = kind % 2,
							     .verdict = kind / 2,
							     .reg = reg});
		}
	}
	/* A case picks its own few samples, and is compared by its counts. */
	if (!results->sample_verdicts || setting_is_case(scoring->setting))
		return;
	struct sample_verdicts *row = results_sample_verdicts(
		results, ledger->tally.cell, scoring->block->recording->path, scoring->block->key);

	for (const struct trial *trial = scoring->trials; trial < scoring->trials + scoring->count;
	     trial++)
		ranges_add(row->samples[trial->judgement.verdict], trial->sample->number);
}

void score_trials(const struct job *job, const struct scoring *scoring)
{
	const struct run_options *options = job->options;
	const struct recording *recording = scoring->block->recording;
	g_autofree struct ledger *ledger = g_new0(struct ledger, 1);
	g_autoptr(GPtrArray) pins = ledger->pins = g_ptr_array_new();

	ledger->scoring = scoring;
	ledger->expectations =
		options->expectations ? options->expectations->pdata[scoring->unwinder] : NULL;
	ledger->tally =
		(struct tally){.cell = cell_of(options->unwinders->pdata[scoring->unwinder],
					       recording->arch, scoring->layout, scoring->setting),
			       .samples = scoring->count,
			       .inputs = scoring->inputs};
	ledger->strict = options->strict;
	ledger->gated = !results_unwinder(job->results, scoring->unwinder)->ungated;
	if (ledger->expectations && !recording->loose)
		load_pins(ledger, options);
	for (size_t i = 0; i < scoring->count; i++)
		count_trial(ledger, &scoring->trials[i]);

	g_mutex_lock(job->lock);
	add_sums(job->results, ledger);
	if (options->seen && !recording->loose)
		rewrite_observe(options, scoring);
	g_mutex_unlock(job->lock);
}

void score_expectations(struct results *results, const struct run_options *options)
{
	for (guint i = 0; options->expectations && i < options->expectations->len; i++) {
		const struct expectations *expectations = options->expectations->pdata[i];
		const char *unwinder = results_unwinder(results, i)->name;

		/* A pinned entry is checked sample by sample. One without pins must at least occur.
		 */
		for (guint j = 0; run_is_whole(options, i) && j < expectations->entries->len; j++) {
			const struct known_entry *entry = expectations->entries->pdata[j];
			const struct awaited awaited =
				expectation_awaited(entry, results, unwinder);

			if (!entry->optional && !expectation_is_pinned(expectations, entry))
				results_add_awaited(results, results->awaited->len, &awaited);
		}
		for (guint j = 0; j < results->findings->len; j++) {
			struct finding *finding = results->findings->pdata[j];
			const struct known_entry *entry =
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

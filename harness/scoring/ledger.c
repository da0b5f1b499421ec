#include "harness/scoring/ledger.h"

#include "harness/scoring/charge.h"
#include "harness/scoring/declarations.h"
#include "harness/scoring/excuses.h"
#include "harness/scoring/pinning.h"
#include "harness/scoring/steps.h"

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
			    const struct evidence *evidence)
{
	for (size_t i = 0;
	     evidence->ways && i < MIN(sample->frame_count, evidence->first_obstructed); i++) {
		const struct way *way = evidence->ways[i];

		for (size_t kind = 0; kind < ARRAY_LEN(way->register_evidence); kind++)
			tally->register_evidence[kind] += way->register_evidence[kind];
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

/* The samples that have one kind of fault in one register. */
struct counter {
	struct finding finding;
	const struct trial *counted, *counted_new; /* the latest */
};

struct ledger {
	const struct job *job;
	struct pinned pinned;
	struct excuser excuser;
	struct step_counter *steps;
	GArray *found, *faults; /* of the trial at hand, before and after they were excused */
	const struct scoring *scoring;
	const struct expectations *expectations;     /* may be NULL */
	const struct requirement_outcomes *outcomes; /* NULL without probes */
	struct requirement_outcomes *news;	     /* see outcomes_without_known() */
	bool strict;
	struct tally tally;
	struct counter *counters[2][FAULT_KINDS][MAX_REGS]; /* faults, then stale pins */
	GPtrArray *findings;				    /* which owns the counters */
	GArray *starts;					    /* struct fault_count */
	struct finding regressed;			    /* its count is 0 if there is none */
	bool through_sigreturn;				    /* the trial at hand */
};

static struct finding finding_of(const struct ledger *ledger, const struct trial *trial,
				 const struct fault *fault, int reg)
{
	const bool is_worst =
		fault->verdict == trial->judgement.verdict &&
		(!verdict_names_register(fault->verdict) || reg == trial->judgement.reg);

	return (struct finding){.cell = ledger->tally.cell,
				.verdict = fault->verdict,
				.reg = reg,
				.example = {.recording = ledger->scoring->block->recording->path,
					    .sample = trial->sample->number,
					    .options = ledger->scoring->options},
				.detail = is_worst ? trial->detail : NULL,
				.expectation = fault->entry ? fault->entry->title : NULL,
				.reason = fault->entry ? fault->entry->reason : NULL};
}

static void count_sample(struct ledger *ledger, const struct trial *trial,
			 const struct fault *fault, int reg, bool stale)
{
	struct counter **slot = &ledger->counters[stale][fault->verdict][reg];

	if (!*slot)
		g_ptr_array_add(ledger->findings, *slot = g_new0(struct counter, 1));
	struct counter *counter = *slot;
	const struct finding sum = counter->finding;

	if (!sum.count || (fault->is_new && !sum.new_count)) {
		counter->finding = finding_of(ledger, trial, fault, reg);
		counter->finding.stale = stale;
		counter->finding.detail = stale ? NULL : counter->finding.detail;
	}
	counter->finding.count = sum.count + (counter->counted != trial);
	counter->finding.qemu_sigreturn =
		sum.qemu_sigreturn + (counter->counted != trial && ledger->through_sigreturn);
	counter->finding.new_count =
		sum.new_count + (fault->is_new && counter->counted_new != trial);
	counter->counted = trial;
	counter->counted_new = fault->is_new ? trial : counter->counted_new;
}

/* Whether one of the trial's earlier faults, which FIRSTS points to, is the same but for its step.
 */
static bool repeats(GPtrArray *firsts, const struct fault *fault)
{
	for (guint i = 0; i < firsts->len; i++) {
		const struct fault *first = firsts->pdata[i];

		if (first->excused == fault->excused && first->entry == fault->entry &&
		    regset_any(regset_and(first->regs, fault->regs)) &&
		    ((fault->excused && fault->entry->causes->len) ||
		     first->charge == fault->charge))
			return true;
	}
	g_ptr_array_add(firsts, (void *)fault);
	return false;
}

static size_t frames_missed(const struct trial *trial)
{
	const size_t owed = MIN(trial->sample->frame_count, trial->evidence.first_obstructed);

	return owed - MIN(owed, trial->marks.right_frames);
}

/* The fault that ends the walk too early, followed back to where it starts; or NULL. */
static const struct fault *first_loss(const struct trial *trial, const GArray *faults,
				      uint64_t *frames)
{
	const struct fault *loss = NULL;

	*frames = frames_missed(trial);
	for (guint i = faults->len; i-- > 0 && *frames;) {
		const struct fault *fault = &g_array_index(faults, struct fault, i);

		if (loss ? !loss->starts_here && fault->index == loss->cause
			 : symptom_of(fault->verdict) <= SYMPTOM_FRAME &&
				    fault->verdict != VERDICT_RUNAWAY)
			loss = fault;
	}
	return loss;
}

/* An entry's own requirements or place stand for the charge: somebody has traced them. */
static void name_cause(struct fault_count *start, const struct fault *fault,
		       const struct requirement *charge, const struct trial *trial)
{
	if (!fault->excused)
		start->finding.expectation = start->finding.reason = NULL;
	if (fault->excused && fault->entry->causes->len)
		start->charged =
			expectation_charge(fault->entry, &fault->features, &start->features);
	if (charge && (!fault->excused || !expectation_is_by_cause(fault->entry) ||
		       (fault->is_self_evident && !start->charged))) {
		start->charged = true;
		start->features = features_of((int)(charge - requirements));
	}
	if (!start->charged) {
		start->features = fault->features;
		start->module =
			g_intern_string(step_module(trial->sample, fault->frame, &start->function));
		start->function = g_intern_string(start->function);
	}
}

static void count_faults(struct ledger *ledger, const struct trial *trial, const GArray *faults)
{
	g_autoptr(GPtrArray) firsts = faults->len ? g_ptr_array_new() : NULL;
	const bool is_probe = ledger->scoring->setting == &probes_setting;
	uint64_t frames_lost = 0;
	const struct fault *loss = is_probe ? NULL : first_loss(trial, faults, &frames_lost);
	struct regset faulty = {0};

	for (guint i = 0; i < faults->len; i++) {
		const struct fault *fault = &g_array_index(faults, struct fault, i);

		regset_each (reg, fault->regs)
			count_sample(ledger, trial, fault, reg, false);
		if (!fault->starts_here || !verdict_fails(fault->verdict, ledger->strict))
			continue;
		const bool is_plain = verdict_names_register(fault->verdict)
					      ? !regset_any(regset_and(faulty, fault->regs))
					      : fault->verdict == trial->judgement.verdict;
		struct fault_count start = {
			.finding = finding_of(ledger, trial, fault, regset_next(fault->regs, 0)),
			.regs = fault->regs,
			.example_is_plain = is_plain && !is_probe && !fault->has_rival_cause,
			.is_loose = ledger->scoring->block->recording->loose,
			.samples = !is_probe && !repeats(firsts, fault),
			.frames_lost = fault == loss ? frames_lost : 0,
			.stacks_lost = fault == loss && trial->evidence.first_obstructed >=
								trial->sample->frame_count};

		start.finding.count = 1;
		start.finding.new_count = fault->is_new;
		name_cause(&start, fault, charge_anew(*fault, trial, ledger->news), trial);
		start.is_astray = start.charged && fault->is_astray;
		g_array_append_val(ledger->starts, start);
		faulty = regset_or(faulty, fault->regs);
	}
}

static void count_stale(struct ledger *ledger, const struct trial *trial, const GArray *faults)
{
	struct regset stale[FAULT_KINDS] = {0};
	struct fault gone = {.is_new = ledger->expectations && !ledger->expectations->inherits};

	pinned_find_stale(&ledger->pinned, faults, stale);
	for (; ledger->excuser.gated && gone.verdict < FAULT_KINDS; gone.verdict++) {
		if (!verdict_fails(gone.verdict, ledger->strict))
			continue;
		regset_each (reg, stale[gone.verdict]) {
			if (!ledger->counters[true][gone.verdict][reg])
				gone.entry = expectations_for_pin(ledger->expectations,
								  &ledger->tally.cell, gone.verdict,
								  reg);
			count_sample(ledger, trial, &gone, reg, true);
		}
	}
}

/* A new fault takes extras with it, and is reported in their place. */
static void count_regression(struct ledger *ledger, const struct trial *trial, const GArray *faults)
{
	const struct extras *pinned = pinned_missed_extras(&ledger->pinned),
			    *now = &trial->marks.extras;

	for (guint i = 0; pinned && i < faults->len; i++) {
		const struct fault *fault = &g_array_index(faults, struct fault, i);

		if (!fault->excused && verdict_fails(fault->verdict, ledger->strict))
			return;
	}
	if (pinned && !ledger->regressed.count) {
		g_autofree char *detail =
			g_strdup_printf("its extras fell from %d frames and %d points to %d and %d",
					pinned->frames, pinned->points, now->frames, now->points);

		ledger->regressed = finding_of(
			ledger, trial, &(struct fault){.verdict = VERDICT_REGRESSED}, REG_PC);
		ledger->regressed.detail = g_intern_string(detail);
	}
	ledger->regressed.count += pinned != NULL;
}

static void count_trial(struct ledger *ledger, const struct trial *trial)
{
	const struct judgement *judgement = &trial->judgement;

	ledger->through_sigreturn = passes_qemu_sigreturn(trial->sample);
	ledger->tally.evidence[trial->evidence.kind]++;
	ledger->tally.verdicts[judgement->verdict]++;
	ledger->tally.qemu_sigreturn += ledger->through_sigreturn;
	ledger->tally.nanoseconds += trial->nanoseconds;
	ledger->tally.timed_frames += trial->timed_frames;
	ledger->tally.whole_stacks += judgement->whole_stack;
	count_registers(&ledger->tally, trial->sample, &trial->evidence);
}

/* A finding that no entry can excuse. */
static void add_breach(struct results *results, const struct ledger *ledger, struct finding finding,
		       enum requirement_id broken)
{
	finding.new_count =
		results_unwinder(results, ledger->scoring->unwinder)->ungated ? 0 : finding.count;
	if (finding.count)
		results_add_charged_finding(results, &finding, &requirements[broken]);
}

/* It costs every sample of the block, none of which is judged as it was. */
static void add_undeclared(struct results *results, const struct ledger *ledger, const char *what)
{
	struct finding finding = finding_of(ledger, ledger->scoring->trials,
					    &(struct fault){.verdict = VERDICT_UNDECLARED}, REG_PC);

	finding.detail = g_intern_string(what);
	finding.count = ledger->scoring->count;
	add_breach(results, ledger, finding, REQ_KEEPS_DECLARING);
}

static void add_sums(struct results *results, const struct ledger *ledger)
{
	const struct scoring *scoring = ledger->scoring;

	for (guint i = 0; i < ledger->starts->len; i++)
		results_add_faults(results, &g_array_index(ledger->starts, struct fault_count, i));
	if (scoring->is_unasked)
		return;
	results_add_tally(results, &ledger->tally);
	for (guint i = 0; i < ledger->findings->len; i++)
		results_add_finding(results,
				    &((struct counter *)ledger->findings->pdata[i])->finding);
	/* A case picks its own few samples, and is compared by its counts. */
	if (!results->sample_verdicts || scoring->setting->suite->has_cases)
		return;
	struct sample_verdicts *row = results_sample_verdicts(
		results, ledger->tally.cell, scoring->block->recording->path, scoring->block->key);

	for (const struct trial *trial = scoring->trials; trial < scoring->trials + scoring->count;
	     trial++) {
		const struct shortfall lacks = {
			.frames = frames_missed(trial),
			.wrong = trial->judgement.faults[VERDICT_WRONG_REGISTER],
			.lost = trial->judgement.faults[VERDICT_LOST_REGISTER]};

		ranges_add(row->samples[trial->judgement.verdict], trial->sample->number);
		if (trial->judgement.verdict != VERDICT_NOT_RUN)
			ranges_add(sample_verdicts_lacking(row, &lacks), trial->sample->number);
	}
}

struct ledger *ledger_create(const struct job *job, const struct scoring *scoring)
{
	const struct run_options *options = job->options;
	struct ledger *ledger = g_new0(struct ledger, 1);

	ledger->job = job;
	ledger->scoring = scoring;
	ledger->expectations =
		options->expectations ? options->expectations->pdata[scoring->unwinder] : NULL;
	ledger->strict = options->strict;
	ledger->tally = (struct tally){.cell = cell_of(options->unwinders->pdata[scoring->unwinder],
						       scoring->block->recording->arch,
						       scoring->layout, scoring->setting),
				       .samples = scoring->count,
				       .inputs = scoring->inputs};
	/* Probes choose their own layouts, and are one test all the same. */
	if (scoring->setting == &probes_setting)
		ledger->tally.cell.layout = LAYOUT_FULL;
	ledger->outcomes = results_probed(job->results, scoring->unwinder, ledger->tally.cell.arch);
	if (ledger->expectations && scoring->by_frames && !scoring->failed)
		ledger->news = outcomes_without_known(ledger->outcomes);
	pinned_init(&ledger->pinned, options, scoring);
	excuser_init(&ledger->excuser, job, &ledger->pinned);
	ledger->found = g_array_new(FALSE, FALSE, sizeof(struct fault));
	ledger->steps = step_counter_create(&ledger->tally.cell);
	ledger->faults = g_array_new(FALSE, FALSE, sizeof(struct fault));
	ledger->findings = g_ptr_array_new_with_free_func(g_free);
	ledger->starts = g_array_new(FALSE, FALSE, sizeof(struct fault_count));
	return ledger;
}

void ledger_destroy(struct ledger *ledger)
{
	if (!ledger)
		return;
	excuser_deinit(&ledger->excuser);
	pinned_deinit(&ledger->pinned);
	g_array_unref(ledger->found);
	step_counter_destroy(ledger->steps);
	g_array_unref(ledger->faults);
	g_ptr_array_unref(ledger->findings);
	g_array_unref(ledger->starts);
	g_free(ledger->news);
	g_free(ledger);
}

void ledger_add(void *data, const struct trial *trial)
{
	struct ledger *ledger = data;
	const struct setting *test = ledger->scoring->by_frames ? NULL : ledger->scoring->setting;

	count_trial(ledger, trial);
	if (ledger->scoring->setting != &probes_setting)
		step_counter_add(ledger->steps, trial, test);
	if (trial->judgement.verdict == VERDICT_NOT_RUN)
		return;
	faults_find(ledger->found, trial, test);
	faults_charge(ledger->found, trial, test ? NULL : ledger->outcomes);
	for (guint i = 0; ledger->scoring->failed && i < ledger->found->len; i++) {
		struct fault *fault = &g_array_index(ledger->found, struct fault, i);

		fault->charge = ledger->scoring->failed;
		features_add(&fault->features, (int)(fault->charge - requirements));
	}
	pinned_begin(&ledger->pinned, trial, ledger->found);
	excuser_split(&ledger->excuser, ledger->found, ledger->faults);
	count_faults(ledger, trial, ledger->faults);
	count_stale(ledger, trial, ledger->faults);
	count_regression(ledger, trial, ledger->faults);
}

void ledger_report(const struct ledger *ledger)
{
	const struct job *job = ledger->job;
	const struct scoring *scoring = ledger->scoring;
	const struct unwinder *unwinder = job->options->unwinders->pdata[scoring->unwinder];
	g_autofree char *undeclared =
		scoring->setting == &probes_setting
			? NULL
			: declaration_lost(&ledger->pinned, &unwinder->description);

	g_mutex_lock(job->lock);
	add_sums(job->results, ledger);
	for (guint i = 0; scoring->failed && i < ledger->starts->len; i++)
		results_outcomes(job->results, scoring->unwinder, ledger->tally.cell.arch)
			->of[scoring->failed - requirements]
			.fails_anew |=
			!g_array_index(ledger->starts, struct fault_count, i).finding.expectation;
	step_counter_report(ledger->steps, job->results);
	if (undeclared)
		add_undeclared(job->results, ledger, undeclared);
	else
		add_breach(job->results, ledger, ledger->regressed, REQ_KEEPS_EXTRAS);
	if (job->options->seen && !scoring->is_unasked && !scoring->block->recording->loose)
		pinning_observe(job->options->seen->pdata[scoring->unwinder], scoring,
				ledger->strict);
	g_mutex_unlock(job->lock);
}

void score_trials(const struct job *job, const struct scoring *scoring)
{
	AUTO(ledger) ledger = ledger_create(job, scoring);

	for (size_t i = 0; i < scoring->count; i++)
		ledger_add(ledger, &scoring->trials[i]);
	ledger_report(ledger);
}

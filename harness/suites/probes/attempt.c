#include "harness/suites/probes/attempt.h"

enum {
	REPEATS = 3, /* a fault that comes and goes is no lack of a feature */
	DEEP_STACK = 32,
};

static const struct trial_policy POLICY = {.patience = UINT16_MAX, .keeps_answers = true};

struct attempt *attempt_create(const struct probe *probe)
{
	const struct attempt attempt = {.probe = probe,
					.trials = trials_create(0),
					.causes = g_array_new(FALSE, FALSE, sizeof(struct fault))};

	return g_memdup2(&attempt, sizeof(attempt));
}

void attempt_destroy(struct attempt *attempt)
{
	g_array_unref(attempt->trials);
	g_array_unref(attempt->causes);
	g_free(attempt);
}

static size_t last_frame(const struct probe *probe, const struct sample *sample)
{
	return MIN(probe->frame, sample->frame_count);
}

static enum layout layout_of(const struct probe *probe, const struct description *description)
{
	return probe->layout < LAYOUT_COUNT ? probe->layout : description_first_layout(description);
}

bool probe_is_declared(const struct probe *probe, const struct unwinder *unwinder)
{
	const struct description *description = &unwinder->description;
	const enum layout layout = layout_of(probe, description);
	const struct arch_support *support = description_arch(description, probe->recording->arch);

	if (!support || !(description->layouts >> layout & 1) ||
	    !layout_exists_on(layout, support->arch))
		return false;
	if (unwinder->has_only_core && requirement_is(probe->id, NOT_IN_CORE))
		return false;
	if (probe->is_for_pcs &&
	    regset_any(
		    regset_and(support->regs, arch_regs_with_role(support->arch, ROLE_PRESERVED))))
		return false;
	if (regset_any(probe->regs) && !regset_any(regset_and(probe->regs, support->regs)))
		return false;
	for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
		const struct features own = table_features(kind);

		if (features_has(&own, probe->id) && !tables_among(description->tables, 1U << kind))
			return false;
	}
	if (probe->id == REQ_INTERRUPTED_FLAG)
		return support->marks_interrupted;
	if (probe->id == REQ_STOP_REASON && !support->gives_stop_reasons)
		return false;
	return probe->id == REQ_WALK_ENDS || !requirement_is(probe->id, RESTRAINT) ||
	       support->medium == MEDIUM_SAMPLE;
}

struct regset probe_owed_regs(const struct probe *probe, const struct trial *trial)
{
	const size_t frame = last_frame(probe, trial->sample);
	const struct way *way = trial->evidence.ways[frame];
	const struct regset wanted = regset_and(
		regset_any(probe->regs) ? probe->regs : REGSET_PC_SP, trial->support->regs);

	if (requirement_is(probe->id, RESTRAINT))
		return wanted;
	for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
		const struct features own = table_features(kind);

		/* It reads another of the module's tables first. */
		if (features_has(&own, probe->id) && frame &&
		    !features_has(&way->facts.common, probe->id) &&
		    !features_has(&trial->evidence.ways[1]->facts.common, probe->id))
			return (struct regset){0};
	}
	return trial->evidence.first_obstructed <= frame
		       ? (struct regset){0}
		       : regset_minus(wanted, obstructed_regs(&way->obstacles));
}

/* Those of MARK's registers that the probe is about. */
static struct regset regs_in_scope(const struct probe *probe, size_t last, const struct mark *mark)
{
	const int broken = requirement_broken_by(mark->verdict);

	if (broken >= 0)
		return broken == (int)probe->id ? mark->regs : (struct regset){0};
	if (mark->verdict == VERDICT_DOUBT || mark->frame > last)
		return (struct regset){0};
	return regset_and(mark->regs, mark->frame == last ? regset_or(REGSET_PC_SP, probe->regs)
							  : REGSET_PC_SP);
}

/* Leaves the trial with the marks that count. CAUSES, unless NULL, gets where each starts. Whether
 * there are any. */
static bool narrow(const struct probe *probe, struct trial *trial, GArray *causes)
{
	const size_t last = last_frame(probe, trial->sample);
	GArray *marks = trial->marks.list;

	if (!marks)
		return false;
	if (verdict_is_fatal(trial->judgement.verdict))
		g_array_index(marks, struct mark, 0).frame = last;
	g_autoptr(GArray) faults = g_array_new(FALSE, FALSE, sizeof(struct fault));

	if (causes)
		faults_find(faults, trial, NULL);
	for (guint i = 0; i < faults->len; i++) {
		const struct fault *fault = &g_array_index(faults, struct fault, i);

		if (!regset_any(regs_in_scope(
			    probe, last,
			    &(struct mark){fault->verdict, fault->frame, fault->regs})))
			continue;
		while (fault->cause >= 0)
			fault = &g_array_index(faults, struct fault, fault->cause);
		g_array_append_vals(causes, fault, 1);
	}
	guint kept = 0;

	for (guint i = 0; i < marks->len; i++) {
		struct mark mark = g_array_index(marks, struct mark, i);

		mark.regs = regs_in_scope(probe, last, &mark);
		if (regset_any(mark.regs))
			g_array_index(marks, struct mark, kept++) = mark;
	}
	g_array_set_size(marks, kept);
	trial->judgement = marks_beyond(&trial->marks, &(struct marks){0}, 0);
	return kept;
}

/* Appends the requests for one sample of the probe; the last is that sample's. */
static void add_request(GArray *trials, const struct attempt *attempt,
			const struct subject *subject, const struct sample *sample,
			bool in_new_process)
{
	const struct probe *probe = attempt->probe;
	struct presentation how =
		replay_presentation(subject->options, probe->recording, attempt->layout);

	how.stack_bytes = probe->stack_bytes;
	const guint first = trials->len;

	if (probe->after && in_new_process)
		g_array_append_vals(trials, (struct trial[]){trial_of(probe->after, &how)}, 1);
	g_array_append_vals(trials, (struct trial[]){trial_of(sample, &how)}, 1);
	g_array_index(trials, struct trial, first).new_process = in_new_process;
	/* Registers tell why a frame is wrong, but in a deep stack they take a debugger minutes. */
	g_array_index(trials, struct trial, trials->len - 1).only_sp =
		!regset_any(probe->regs) && sample->frame_count > DEEP_STACK;
}

/* Whether FAILED fails each time that it is asked again. */
static bool ask_again(struct subject *subject, const struct attempt *attempt,
		      const struct trial *failed, bool *fails, struct fc_error *err)
{
	const struct probe *probe = attempt->probe;
	const bool is_fatal = verdict_is_fatal(failed->judgement.verdict);
	g_autoptr(GArray) trials = trials_create(REPEATS);

	for (int i = 0; i < (is_fatal ? 1 : REPEATS); i++)
		add_request(trials, attempt, subject, failed->sample, true);
	/* A crash may lie beyond the probe's step. */
	if (is_fatal && probe->frame != PROBE_TO_END)
		g_array_index(trials, struct trial, trials->len - 1).frame_limit = probe->frame + 1;
	if (!trials_run(subject, (struct trial *)trials->data, trials->len, &POLICY, err))
		return false;
	*fails = true;
	for (guint i = 0; i < trials->len; i++) {
		struct trial *trial = &g_array_index(trials, struct trial, i);

		*fails &= trial->sample != failed->sample || narrow(probe, trial, NULL);
	}
	return true;
}

/* An unwinder that is not given a value does not owe the frame, but must survive the step. */
static bool dies_in_step(const struct probe *probe, const struct trial *trial)
{
	return verdict_is_fatal(trial->judgement.verdict) &&
	       trial->evidence.first_obstructed == probe->frame &&
	       trial->evidence.kind == EVIDENCE_OUTSIDE_SAMPLE;
}

static enum attempt_result first_result(struct attempt *attempt, struct trial *trial)
{
	const struct probe *probe = attempt->probe;
	const struct regset owed = probe_owed_regs(probe, trial);
	const size_t last = MIN(probe->frame, trial->sample->frame_count - 1);

	if (!regset_any(owed) && !dies_in_step(probe, trial)) {
		marks_deinit(&trial->marks);
		trial->judgement = (struct judgement){.verdict = VERDICT_NOT_RUN};
		return ATTEMPT_UNDECLARED;
	}
	attempt->regs = regset_or(attempt->regs, owed);
	if (narrow(probe, trial, attempt->causes))
		return ATTEMPT_FAILED;
	return !requirement_is(probe->id, RESTRAINT) && last < trial->answer->frame_count &&
			       trial->answer->frames[last].method == METHOD_GUESS
		       ? ATTEMPT_LUCKY
		       : ATTEMPT_PASSED;
}

/* Of an unwinder that takes everything, a probe can ask its step. Else it would pass for
 * undeclared. */
static bool check_unowed(const struct probe *probe, const struct trial *trial, struct fc_error *err)
{
	const struct features sframe = table_features(TABLE_SFRAME);

	return trial->checker.tables != ALL_TABLES || trial->medium != MEDIUM_SAMPLE ||
	       trial->stack_limit || features_has(&sframe, probe->id) ||
	       (probe->layout == LAYOUT_COUNT && trial->how.layout != LAYOUT_FULL) ||
	       regset_any(regset_minus(probe->regs, trial->support->regs)) ||
	       error_set(err,
			 "%s: the probe of %s asks for more than the evidence of sample "
			 "%" G_GUINT64_FORMAT " allows; see 'framecheck explain'",
			 probe->recording->path, requirements[probe->id].name,
			 trial->sample->number);
}

static bool ask_all(struct subject *subject, const GPtrArray *attempts, struct fc_error *err)
{
	const struct description *description = &subject->unwinder->description;
	g_autoptr(GArray) trials = trials_create(2 * attempts->len);

	for (guint i = 0; i < attempts->len; i++) {
		struct attempt *attempt = attempts->pdata[i];
		const struct probe *probe = attempt->probe;

		attempt->layout = layout_of(probe, description);
		for (guint k = 0; k < probe->samples->len &&
				  probe_is_declared(attempt->probe, subject->unwinder);
		     k++)
			add_request(trials, attempt, subject, probe->samples->pdata[k], !k);
	}
	if (trials->len &&
	    !trials_run(subject, (struct trial *)trials->data, trials->len, &POLICY, err))
		return false;
	for (guint i = 0, next = 0; i < attempts->len; i++) {
		struct attempt *attempt = attempts->pdata[i];

		for (guint k = 0; k < attempt->probe->samples->len &&
				  probe_is_declared(attempt->probe, subject->unwinder);
		     k++) {
			next += !k && attempt->probe->after;
			struct trial *trial = &g_array_index(trials, struct trial, next++);
			const enum attempt_result result = first_result(attempt, trial);

			if (result == ATTEMPT_UNDECLARED &&
			    !check_unowed(attempt->probe, trial, err))
				return false;
			attempt->result = MAX(attempt->result, result);
			g_array_append_vals(attempt->trials, trial, 1);
			*trial = (struct trial){0};
		}
	}
	return true;
}

static bool confirm(struct subject *subject, struct attempt *attempt, struct fc_error *err)
{
	bool fails = false, only_fatal = true;

	for (guint i = 0; !fails && i < attempt->trials->len; i++) {
		const struct trial *trial = &g_array_index(attempt->trials, struct trial, i);

		if (trial->judgement.verdict >= VERDICT_PASS)
			continue;
		only_fatal &= verdict_is_fatal(trial->judgement.verdict);
		if (!ask_again(subject, attempt, trial, &fails, err))
			return false;
	}
	/* A crash that a frame limit spares is another probe's to show. */
	attempt->is_irregular = !fails && !(only_fatal && attempt->probe->frame != PROBE_TO_END);
	for (guint i = 0; !fails && !attempt->is_irregular && i < attempt->trials->len; i++) {
		marks_deinit(&g_array_index(attempt->trials, struct trial, i).marks);
		g_array_index(attempt->trials, struct trial, i).judgement =
			(struct judgement){.verdict = VERDICT_PASS};
	}
	attempt->result = fails ? ATTEMPT_FAILED : ATTEMPT_PASSED;
	return true;
}

bool attempts_make(struct subject *subject, const GPtrArray *attempts, struct fc_error *err)
{
	const struct description *description = &subject->unwinder->description;
	/* Such a tool is given a new process or file for each probe, and takes long to start. */
	const bool starts_afresh =
		description->takes_batches || description->medium != MEDIUM_SAMPLE;
	const struct recording *latest = NULL;

	if (!ask_all(subject, attempts, err))
		return false;
	for (guint i = 0; i < attempts->len; i++) {
		struct attempt *attempt = attempts->pdata[i];

		if (attempt->result != ATTEMPT_FAILED)
			continue;
		/* Whatever it remembers of other programs at the same addresses must go. */
		if (attempt->probe->recording != latest && !starts_afresh)
			subject_stop(subject);
		latest = attempt->probe->recording;
		if (!confirm(subject, attempt, err))
			return false;
	}
	return true;
}

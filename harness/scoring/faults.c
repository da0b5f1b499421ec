#include "harness/scoring/faults.h"

struct walk {
	const struct trial *trial;
	GArray *faults;
	guint callee_first, callee_end; /* the faults of the frame before the one at hand */
};

const char *step_module(const struct sample *sample, size_t frame, const char **function)
{
	const uint64_t pc = frame_own_pc(
		sample->frames[frame == NO_FRAME || !frame ? 0
							   : MIN(frame, sample->frame_count) - 1]);
	const struct mapping *mapping = space_find(sample->space, pc);

	*function = space_function(sample->space, pc, NULL);
	return !mapping ? "?" : mapping->module ? module_base_name(mapping->module) : mapping->name;
}

struct features layout_features(const struct trial *trial, size_t frame)
{
	const struct step_facts *facts = &trial->evidence.ways[frame]->facts;
	/* Frame 0 shows what became of the judged registers. Only the next step shows the others.
	 */
	const bool shows = !frame || (frame == 1 &&
				      (features_has(&facts->common, REQ_RETURN_IN_LINK) ||
				       features_has(&facts->common, REQ_READS_SCRATCH_REGISTER)));

	return shows ? features_of(REQ_LAYOUT_FULL + (int)trial->how.layout) : (struct features){0};
}

struct features frame_features(const struct step_facts *facts, const struct checker *checker,
			       struct regset regs)
{
	struct features features = facts->common;

	while (regset_any(regs))
		features = features_or(features, facts_take(facts, checker, &regs).features);
	return features;
}

/* The callee's fault that lies in one of READS, or NULL. */
static const struct fault *cause_among(const struct walk *walk, struct regset reads)
{
	for (guint i = walk->callee_first; i < walk->callee_end; i++) {
		const struct fault *fault = &g_array_index(walk->faults, struct fault, i);

		if (verdict_names_register(fault->verdict) &&
		    regset_any(regset_and(fault->regs, reads)))
			return fault;
	}
	return NULL;
}

static void add_fault(struct walk *walk, struct fault fault, const struct fault *cause)
{
	const struct evidence *evidence = &walk->trial->evidence;

	if (fault.is_self_evident && fault.frame != NO_FRAME && fault.frame < evidence->count)
		fault.step = evidence->ways[fault.frame]->facts.common;
	fault.index = (int)walk->faults->len;
	fault.cause = cause ? cause->index : -1;
	if (regset_any(fault.regs))
		g_array_append_val(walk->faults, fault);
}

static struct fault self_evident(struct mark mark, int id)
{
	return (struct fault){.verdict = mark.verdict,
			      .frame = mark.frame,
			      .regs = mark.regs,
			      .features = features_of(id),
			      .rule = features_of(id),
			      .is_self_evident = true};
}

/* A value that the input does not hold was made up, whatever the rule. */
static struct fault invention(const struct trial *trial, struct mark mark)
{
	const struct step_facts *facts = &trial->evidence.ways[mark.frame]->facts;
	const bool is_absent = !regset_any(regset_and(facts->beyond, mark.regs)) &&
			       (facts->initial || facts->needs_absent_register);

	return self_evident(mark, is_absent ? REQ_ABSENT_REGISTER : REQ_OUTSIDE_STACK);
}

/* Whether the last rule before FRAME's step took one of REGS from a scratch register. */
static bool was_in_scratch(const struct evidence *evidence, size_t frame, struct regset regs)
{
	for (size_t i = frame; i-- > 1 && regset_any(regs);) {
		const struct step_facts *facts = &evidence->ways[i]->facts;

		for (unsigned k = 0; k < facts->unusual_count; k++) {
			if (regset_has(regs, facts->unusual[k].reg) &&
			    features_has(&facts->unusual[k].features, REQ_READS_SCRATCH_REGISTER))
				return true;
		}
		regs = regset_minus(regs, facts->derived);
	}
	return false;
}

static void add_rule_fault(struct walk *walk, struct mark mark, const struct rule_group *group,
			   const struct fault *cause)
{
	const struct evidence *evidence = &walk->trial->evidence;
	const struct features *common = &evidence->ways[mark.frame]->facts.common;
	struct fault fault = {
		.verdict = mark.verdict,
		.frame = mark.frame,
		.regs = regset_minus(mark.regs, evidence->ways[mark.frame]->obstacles.outside),
		.features = features_or(group->features, layout_features(walk->trial, mark.frame))};

	if (group->keeps_value && !cause && was_in_scratch(evidence, mark.frame, mark.regs))
		features_add(&fault.features, REQ_SCRATCH_FOR_CALLERS);
	/* The array may move. */
	const struct fault kept = cause ? *cause : (struct fault){0};

	fault.rule = features_minus(group->features, *common);
	mark.regs = regset_minus(mark.regs, fault.regs);
	struct fault both[] = {fault, invention(walk->trial, mark)};

	for (size_t i = 0; i < ARRAY_LEN(both); i++) {
		both[i].keeps_value = group->keeps_value;
		both[i].reads = group->keeps_value ? both[i].regs : group->reads;
		add_fault(walk, both[i], cause ? &kept : NULL);
	}
}

static void add_register_faults(struct walk *walk, struct mark mark)
{
	for (struct regset left = mark.regs; regset_any(left);) {
		struct rule_group group = facts_take(&walk->trial->evidence.ways[mark.frame]->facts,
						     &walk->trial->checker, &left);

		for (const struct fault *cause;
		     group.keeps_value && (cause = cause_among(walk, group.regs));) {
			mark.regs = regset_and(group.regs, cause->regs);
			group.regs = regset_minus(group.regs, mark.regs);
			/* Nothing turns an unknown value into a false one but a fault of its own.
			 */
			add_rule_fault(walk, mark, &group,
				       cause->verdict <= mark.verdict ? cause : NULL);
		}
		mark.regs = group.regs;
		if (regset_any(mark.regs))
			add_rule_fault(walk, mark, &group,
				       group.keeps_value ? NULL : cause_among(walk, group.reads));
	}
}

/* Of the steps that find the frames up to LAST. */
static struct features walk_features(const struct trial *trial, size_t last)
{
	const struct evidence *evidence = &trial->evidence;
	struct features features = {0};

	for (size_t i = 1; i < evidence->count && i <= MIN(last, evidence->first_obstructed); i++) {
		const struct step_facts *facts = &evidence->ways[i]->facts;

		features = features_or(features,
				       frame_features(facts, &trial->checker, facts->derived));
	}
	return features;
}

struct features fault_unseen_features(const struct fault *fault, const struct trial *trial)
{
	const struct regset unseen = regset_minus(regset_or(trial->checker.preserved, REGSET_PC_SP),
						  trial->support->regs);
	const size_t frame =
		fault->frame == NO_FRAME || fault_is_of_registers(fault) ? 0 : fault->frame;
	struct regset regs = regset_and(fault->reads, unseen);
	struct features features = {0};

	for (size_t i = frame; i-- > 1 && regset_any(regs);) {
		struct regset sources = {0};

		while (regset_any(regs)) {
			const struct rule_group group =
				facts_take(&trial->evidence.ways[i]->facts, &trial->checker, &regs);

			features = features_or(features, group.features);
			sources = regset_or(sources, group.keeps_value ? group.regs : group.reads);
		}
		regs = regset_and(sources, unseen);
	}
	return features;
}

/* Any of the step's rules may have made the unwinder give up, or go astray. */
static void add_frame_fault(struct walk *walk, struct mark mark)
{
	const struct trial *trial = walk->trial;
	struct fault fault = {.verdict = mark.verdict, .frame = mark.frame, .regs = mark.regs};

	if (mark.frame == NO_FRAME) {
		add_fault(walk, fault, NULL);
		return;
	}
	const struct step_facts *facts = &trial->evidence.ways[mark.frame]->facts;
	const bool is_fatal = verdict_is_fatal(mark.verdict);
	const struct fault *cause = is_fatal ? NULL : cause_among(walk, facts->frame_reads);

	const bool is_outside =
		mark.verdict != VERDICT_DOUBT &&
		obstacle_to(&trial->evidence.ways[mark.frame]->obstacles,
			    is_fatal ? REGSET_PC_SP : mark.regs) == EVIDENCE_OUTSIDE_SAMPLE;

	fault.features = features_or(layout_features(trial, mark.frame),
				     frame_features(facts, &trial->checker, facts->derived));
	if (!mark.frame)
		features_add(&fault.features, REQ_SAMPLE_ACCEPTED);
	/*
	 * A refusal may be for any step, and so may the crash of a debugger, which walks ahead of
	 * what it is asked. Some give no frame, or a false one, if they misread the sampled one's
	 * file.
	 */
	if (mark.verdict == VERDICT_UNSUPPORTED ||
	    (is_fatal && (trial->medium == MEDIUM_DEBUGGER || trial->medium == MEDIUM_CORE)))
		fault.features = features_or(fault.features, walk_features(trial, NO_FRAME));
	else if (!mark.frame)
		fault.features = features_or(fault.features, walk_features(trial, 1));
	if (mark.verdict == VERDICT_SHORT && mark.frame + 1 < trial->evidence.count)
		fault.next_step = trial->evidence.ways[mark.frame + 1]->facts.common;
	fault.is_astray = trial->crashed_astray;
	if (is_outside && trial->medium == MEDIUM_SAMPLE)
		fault = invention(trial, mark);
	else if (is_fatal && mark.frame >= trial->evidence.first_obstructed + is_outside)
		fault = self_evident(mark, REQ_WALK_ENDS);
	fault.reads = facts->frame_reads;
	add_fault(walk, fault, cause);
}

int requirement_broken_by(enum verdict verdict)
{
	static const enum requirement_id broken[FAULT_KINDS] = {
		[VERDICT_RUNAWAY] = REQ_WALK_ENDS,
		[VERDICT_FALSE_END] = REQ_STOP_REASON,
		[VERDICT_WRONG_FLAG] = REQ_INTERRUPTED_FLAG,
		[VERDICT_BAD_GUESS] = REQ_NO_FALSE_GUESS};

	return broken[verdict] ? (int)broken[verdict] : -1;
}

static void add_mark(struct walk *walk, struct mark mark)
{
	if (requirement_broken_by(mark.verdict) >= 0)
		add_fault(walk, self_evident(mark, requirement_broken_by(mark.verdict)), NULL);
	else if (mark.verdict == VERDICT_WRONG_REGISTER || mark.verdict == VERDICT_LOST_REGISTER)
		add_register_faults(walk, mark);
	else
		add_frame_fault(walk, mark);
}

void faults_find(GArray *faults, const struct trial *trial, const struct setting *test)
{
	struct walk walk = {.trial = trial, .faults = g_array_set_size(faults, 0)};
	const GArray *marks = test ? NULL : trial->marks.list;

	for (enum verdict verdict = 0; test && verdict < FAULT_KINDS; verdict++)
		add_fault(&walk,
			  self_evident((struct mark){.verdict = verdict,
						     .frame = NO_FRAME,
						     .regs = trial->judgement.faults[verdict]},
				       (int)(rule_broken(test, verdict) - requirements)),
			  NULL);
	for (guint i = 0; marks && i < marks->len; i++) {
		const struct mark *mark = &g_array_index(marks, struct mark, i);

		if (i && mark->frame != mark[-1].frame) {
			walk.callee_first =
				mark->frame == mark[-1].frame + 1 ? walk.callee_end : faults->len;
			walk.callee_end = faults->len;
		}
		add_mark(&walk, *mark);
	}
}

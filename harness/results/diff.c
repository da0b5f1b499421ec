#include "harness/results/diff.h"

#include "harness/results/reglist.h"

const char *const effect_names[EFFECT_COUNT] = {"broke", "fixed", "other"};

/* The samples that went from one verdict to another. */
struct move {
	uint64_t count;
	const char *recording; /* of the first; NULL if only counts are known */
	uint64_t sample;
};

/* One cell of one run. */
struct side {
	const struct results *results;
	const struct tally *tally;
};

struct change {
	json_t *diff;
	struct side old, new;
	struct move moves[VERDICT_COUNT][VERDICT_COUNT];
	/* Of samples whose verdict stays, or gets better: those that lack more all the same. */
	struct move fewer_frames, fewer_regs;
	struct regset regs;
};

/* Takes WORDS. */
static void add_line(json_t *diff, enum effect effect, const struct cell *cell, json_t *words,
		     struct move move)
{
	json_array_append_new(json_object_get(diff, effect_names[effect]),
			      json_pack("{ss ss ss ss? so so so* so*}", "unwinder", cell->unwinder,
					"arch", cell->arch->name, "layout",
					layout_names[cell->layout], "case",
					setting_case_name(cell->setting), "change", words, "count",
					json_count(move.count), "recording",
					move.recording ? json_text(move.recording) : NULL, "sample",
					move.recording ? json_count(move.sample) : NULL));
}

/* Whether CELL is UNWINDER's, and otherwise LIKE that one. The host may differ. */
static bool is_like(const struct cell *cell, const char *unwinder, const struct cell *like)
{
	return cell->unwinder == unwinder && cell->arch == like->arch &&
	       cell->layout == like->layout && cell->setting == like->setting;
}

static bool lies_in(const struct cell *cell, const struct side *side)
{
	return is_like(cell, side->tally->cell.unwinder, &side->tally->cell);
}

static enum effect effect_of(enum verdict from, enum verdict to)
{
	if (to == VERDICT_PASS)
		return FIXED;
	if (from == VERDICT_NOT_RUN)
		return OTHER;
	/* An unwinder that keeps failing is not asked any more, so not-run may stand for that. */
	if (to == VERDICT_NOT_RUN)
		return verdict_is_fatal(from) ? OTHER : BROKE;
	/* A new backend that gets the frames right is progress, though it may lose registers. */
	if (from == VERDICT_UNSUPPORTED && to == VERDICT_LOST_REGISTER)
		return FIXED;
	/* Refusing a sample mends a crash, but no wrong answer. */
	if (to == VERDICT_UNSUPPORTED && !verdict_is_fatal(from))
		return from >= VERDICT_LOST_REGISTER ? BROKE : OTHER;
	return to < from ? BROKE : FIXED;
}

static void add_overlap(struct move *move, const GArray *old, const GArray *new,
			const char *recording)
{
	for (guint i = 0, j = 0; i < old->len && j < new->len;) {
		const struct range a = g_array_index(old, struct range, i),
				   b = g_array_index(new, struct range, j);
		const uint64_t first = MAX(a.first, b.first), last = MIN(a.last, b.last);

		if (first <= last && !move->count)
			*move = (struct move){.recording = recording, .sample = first};
		move->count += first <= last ? last - first + 1 : 0;
		i += a.last == last;
		j += b.last == last;
	}
}

/* The one with the same key, and if several have it, the same path too. */
static const struct sample_verdicts *same_recording(const struct side *side,
						    const struct sample_verdicts *wanted)
{
	const struct sample_verdicts *found = NULL;

	for (guint i = 0; i < side->results->sample_verdicts->len; i++) {
		const struct sample_verdicts *row = side->results->sample_verdicts->pdata[i];

		if (row->key == wanted->key && lies_in(&row->cell, side) &&
		    (!found || row->recording == wanted->recording))
			found = row;
	}
	return found;
}

/* A walk that gets further may show more faults in registers, which is no regression. */
static void trace_shortfalls(struct change *change, const struct sample_verdicts *old,
			     const struct sample_verdicts *new)
{
	for (guint i = 0; old->shortfalls && new->shortfalls &&i < old->shortfalls->len; i++) {
		const struct shortfall *then = &g_array_index(old->shortfalls, struct shortfall, i);

		for (guint k = 0; k < new->shortfalls->len; k++) {
			const struct shortfall *now =
				&g_array_index(new->shortfalls, struct shortfall, k);
			const struct regset regs = regset_minus(
				regset_or(now->wrong, regset_minus(now->lost, then->lost)),
				then->wrong);
			const uint64_t before = change->fewer_regs.count;

			if (now->frames > then->frames && then->frames)
				add_overlap(&change->fewer_frames, then->samples, now->samples,
					    new->recording);
			else if (now->frames == then->frames && regset_any(regs) &&
				 (then->frames || regset_any(regset_or(then->wrong, then->lost))))
				add_overlap(&change->fewer_regs, then->samples, now->samples,
					    new->recording);
			if (change->fewer_regs.count > before)
				change->regs = regset_or(change->regs, regs);
		}
	}
}

/* Compares the recordings that both runs list, sample by sample. *ALL says whether those are all.
 */
static bool trace_samples(struct change *change, bool *all)
{
	const GPtrArray *rows = change->old.results->sample_verdicts;
	bool any = false;

	*all = true;
	for (guint i = 0; i < rows->len; i++) {
		const struct sample_verdicts *old = rows->pdata[i];
		const struct sample_verdicts *new = lies_in(&old->cell, &change->old)
							    ? same_recording(&change->new, old)
							    : NULL;

		*all &= new || !lies_in(&old->cell, &change->old);
		if (!new)
			continue;
		any = true;
		trace_shortfalls(change, old, new);
		for (int from = 0; from < VERDICT_COUNT; from++) {
			for (int to = 0; to < VERDICT_COUNT; to++)
				add_overlap(&change->moves[from][to], old->samples[from],
					    new->samples[to], new->recording);
		}
	}
	return any;
}

/* With counts alone, assumes that as few samples as possible changed, and worst for worst. */
static void infer_moves(struct change *change)
{
	uint64_t lost[VERDICT_COUNT], gained[VERDICT_COUNT];

	memset(change->moves, 0, sizeof(change->moves));
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++) {
		const uint64_t old = change->old.tally->verdicts[verdict],
			       new = change->new.tally->verdicts[verdict];

		change->moves[verdict][verdict].count = MIN(old, new);
		lost[verdict] = old - MIN(old, new);
		gained[verdict] = new - MIN(old, new);
	}
	for (int from = 0; from < VERDICT_COUNT; from++) {
		for (int to = 0; to < VERDICT_COUNT; to++) {
			const uint64_t count = MIN(lost[from], gained[to]);

			change->moves[from][to].count += count;
			lost[from] -= count;
			gained[to] -= count;
		}
	}
}

/* Whether the moves account for every sample of both reports. */
static bool moves_add_up(const struct change *change)
{
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++) {
		uint64_t from = 0, to = 0;

		for (int other = 0; other < VERDICT_COUNT; other++) {
			from += change->moves[verdict][other].count;
			to += change->moves[other][verdict].count;
		}
		if (from != change->old.tally->verdicts[verdict] ||
		    to != change->new.tally->verdicts[verdict])
			return false;
	}
	return true;
}

static void report_moves(const struct change *change)
{
	for (enum verdict from = 0; from < VERDICT_COUNT; from++) {
		for (enum verdict to = 0; to < VERDICT_COUNT; to++) {
			const struct move *move = &change->moves[from][to];

			if (move->count && from != to)
				add_line(change->diff, effect_of(from, to),
					 &change->new.tally->cell,
					 json_sprintf("%s -> %s", verdict_names[from],
						      verdict_names[to]),
					 *move);
		}
	}
}

static uint64_t count_like(const struct side *side, const struct finding *wanted)
{
	uint64_t count = 0;

	for (guint i = 0; i < side->results->findings->len; i++) {
		const struct finding *finding = side->results->findings->pdata[i];

		if (!finding->stale && lies_in(&finding->cell, side) &&
		    finding->verdict == wanted->verdict && finding->reg == wanted->reg)
			count += finding->count;
	}
	return count;
}

/* Samples whose verdict changed, and where one of VERDICT could hide before (or after). */
static uint64_t count_hidden(const struct change *change, enum verdict verdict, bool before)
{
	uint64_t count = 0;

	for (enum verdict from = 0; from < VERDICT_COUNT; from++) {
		for (enum verdict to = 0; to < VERDICT_COUNT; to++) {
			const enum verdict cover = before ? from : to;

			if (from != to && (cover < verdict || cover == VERDICT_UNSUPPORTED ||
					   cover == VERDICT_NOT_RUN))
				count += change->moves[from][to].count;
		}
	}
	return count;
}

/*
 * A verdict is only a sample's worst fault, so one more lost register shows in the findings alone.
 * But a fault that comes to light because the walk now gets further is no regression, and one that
 * a new crash hides is not fixed.
 */
static void report_findings(const struct change *change, bool grown)
{
	const struct side *more = grown ? &change->new : &change->old,
			  *fewer = grown ? &change->old : &change->new;

	for (guint i = 0; i < more->results->findings->len; i++) {
		const struct finding *finding = more->results->findings->pdata[i];

		if (finding->stale || !lies_in(&finding->cell, more))
			continue;
		const enum verdict verdict = finding->verdict;
		const char *reg = finding_register_name(finding);
		const uint64_t high = count_like(more, finding), low = count_like(fewer, finding);

		/* In the second case the moves have said all there is to say. */
		if (high <= low ||
		    (!reg && more->tally->verdicts[verdict] - fewer->tally->verdicts[verdict] ==
				     high - low))
			continue;
		const bool hidden = high - low <= count_hidden(change, verdict, grown);

		add_line(change->diff,
			 hidden	 ? OTHER
			 : grown ? BROKE
				 : FIXED,
			 &change->new.tally->cell,
			 json_sprintf("%s %s%s%s", grown ? "more" : "less", verdict_names[verdict],
				      reg ? " " : "", reg ?: ""),
			 (struct move){.count = high - low,
				       .recording =
					       grown && !low ? finding->example.recording : NULL,
				       .sample = finding->example.sample});
	}
}

static void report_shortfalls(const struct change *change)
{
	const struct cell *cell = &change->new.tally->cell;
	g_autofree char *regs = reglist_text(cell->arch, change->regs, " ");

	if (change->fewer_frames.count)
		add_line(change->diff, BROKE, cell, json_string("fewer frames are right"),
			 change->fewer_frames);
	if (change->fewer_regs.count)
		add_line(change->diff, BROKE, cell, json_sprintf("%s wrong or lost as well", regs),
			 change->fewer_regs);
}

/* Sets *ANY if the two have samples in common. */
static bool compare_cells(json_t *diff, struct side old, struct side new, bool in_common, bool *any,
			  struct fc_error *err)
{
	g_autofree struct change *change = g_new(struct change, 1);
	const struct cell *cell = &new.tally->cell;
	bool all;

	*change = (struct change){.diff = diff, .old = old, .new = new};
	const bool is_traced = trace_samples(change, &all) && (all || in_common);

	if (!is_traced && (!in_common || cell->setting->rule))
		infer_moves(change);
	const bool is_whole = moves_add_up(change);
	const size_t broken = json_array_size(json_object_get(diff, effect_names[BROKE]));

	if (!is_whole && !in_common)
		return error_set(err,
				 "the two runs gave %s different samples of %s; use the same "
				 "recordings, --limit, --seed and --shard for both",
				 cell->unwinder, cell->arch->name);
	if (!is_whole && !is_traced) {
		add_line(diff, OTHER, cell,
			 json_string("not compared, for want of samples in common"),
			 (struct move){.count = new.tally->samples});
		return true;
	}
	*any = true;
	report_moves(change);
	if (is_whole) {
		report_findings(change, true);
		report_findings(change, false);
	}
	/* They catch what sums hide; where the lines above show a break, they would repeat it. */
	if (is_traced && broken == json_array_size(json_object_get(diff, effect_names[BROKE])))
		report_shortfalls(change);
	return true;
}

/* The only unwinder of RESULTS that is a version of NAME and that OTHER lacks; or NULL. */
static const char *only_version(const struct results *results, const char *name,
				const struct results *other)
{
	const size_t length = strcspn(name, "@");
	const char *found = NULL;

	for (guint i = 0; i < results->unwinders->len; i++) {
		const char *candidate = results_unwinder(results, i)->name;

		if (strcspn(candidate, "@") != length || strncmp(candidate, name, length) != 0 ||
		    results_unwinder_index(other, candidate) >= 0)
			continue;
		if (found)
			return NULL;
		found = candidate;
	}
	return found;
}

/* Its name in OTHER: the same, or that of the only other version, or of the only unwinder. */
static const char *partner_name(const struct results *own, const char *name,
				const struct results *other)
{
	if (own->unwinders->len == 1 && other->unwinders->len == 1)
		return results_unwinder(other, 0)->name;
	return results_unwinder_index(other, name) < 0 && only_version(own, name, other)
		       ? only_version(other, name, own)
		       : name;
}

static const struct tally *partner(const struct results *own, const struct cell *cell,
				   const struct results *other)
{
	const char *name = partner_name(own, cell->unwinder, other);

	for (guint i = 0; i < other->tallies->len; i++) {
		if (is_like(&((struct tally *)other->tallies->pdata[i])->cell, name, cell))
			return other->tallies->pdata[i];
	}
	return NULL;
}

static bool has_line(const json_t *diff, enum effect effect, const struct cell *cell)
{
	const json_t *lines = json_object_get(diff, effect_names[effect]);

	for (size_t i = 0; i < json_array_size(lines); i++) {
		const json_t *line = json_array_get(lines, i);

		if (strcmp(json_member_text(line, "unwinder"), cell->unwinder) == 0 &&
		    strcmp(json_member_text(line, "arch"), cell->arch->name) == 0)
			return true;
	}
	return false;
}

/* Where samples show a break or a fix already, the list of bugs names the requirements. */
static void compare_outcomes(json_t *diff, const struct requirement_outcomes *old,
			     const struct requirement_outcomes *new, const char *name)
{
	const struct cell cell = {.unwinder = name, .arch = new->arch, .setting = &probes_setting};
	const bool is_told[EFFECT_COUNT] = {
		has_line(diff, BROKE, &cell), has_line(diff, FIXED, &cell),
		has_line(diff, BROKE, &cell) || has_line(diff, FIXED, &cell)};

	for (int id = 0; id < REQUIREMENT_COUNT; id++) {
		const struct requirement_outcome *from = &old->of[id], *to = &new->of[id];
		const struct requirement *blocker = to->blocked_by ?: from->blocked_by;

		if (!from->is_probed || !to->is_probed || from->kind == to->kind)
			continue;
		if (MAX(from->kind, to->kind) <= OUTCOME_BLOCKED)
			continue;
		/* Its blocker's line says it all. */
		if (blocker && (from->kind == OUTCOME_MET || to->kind == OUTCOME_MET) &&
		    (old->of[blocker - requirements].kind == OUTCOME_MET ||
		     new->of[blocker - requirements].kind == OUTCOME_MET))
			continue;
		const enum effect effect = from->kind == OUTCOME_MET ? BROKE
					   : to->kind == OUTCOME_MET ? FIXED
								     : OTHER;

		if (!is_told[effect])
			add_line(diff, effect, &cell,
				 json_sprintf("%s: %s -> %s", requirements[id].name,
					      outcome_names[from->kind], outcome_names[to->kind]),
				 (struct move){.count = 1});
	}
}

/* Whether any could be compared. */
static bool compare_probes(json_t *diff, const struct results *old, const struct results *new)
{
	bool any = false;

	for (guint u = 0; u < old->unwinders->len; u++) {
		const char *name = partner_name(old, results_unwinder(old, u)->name, new);

		for (size_t a = 0; a < arch_count; a++) {
			const struct requirement_outcomes *then = results_probed(old, u, arches[a]),
							  *now = results_probed(
								  new,
								  results_unwinder_index(new, name),
								  arches[a]);

			if (then && now)
				compare_outcomes(diff, then, now, name);
			any |= then && now;
		}
	}
	return any;
}

static json_t *compare_runs(const struct results *old, const struct results *new, bool in_common,
			    struct fc_error *err)
{
	json_auto_t *diff = json_object();

	for (int effect = 0; effect < EFFECT_COUNT; effect++)
		json_object_set_new(diff, effect_names[effect], json_array());
	bool any = false;

	for (guint i = 0; i < old->tallies->len; i++) {
		const struct tally *tally = old->tallies->pdata[i],
				   *later = partner(old, &tally->cell, new);

		if (tally->cell.setting == &probes_setting)
			continue;
		if (later && !compare_cells(diff, (struct side){old, tally},
					    (struct side){new, later}, in_common, &any, err))
			return NULL;
		if (!later && tally_judged(tally))
			add_line(diff, in_common ? OTHER : BROKE, &tally->cell,
				 json_string("no longer in the results"),
				 (struct move){.count = tally_judged(tally)});
	}
	for (guint i = 0; i < new->tallies->len; i++) {
		const struct tally *tally = new->tallies->pdata[i];

		if (tally->cell.setting != &probes_setting && !partner(new, &tally->cell, old))
			add_line(diff, OTHER, &tally->cell, json_string("new in the results"),
				 (struct move){.count = tally->samples});
	}
	any |= compare_probes(diff, old, new);
	if (!any)
		error_format(err,
			     "the two runs have no unwinder, architecture, layout and samples in "
			     "common; run both with the same options");
	return any ? json_incref(diff) : NULL;
}

json_t *results_diff(const struct results *old, const struct results *new, struct fc_error *err)
{
	return compare_runs(old, new, false, err);
}

json_t *results_diff_in_common(const struct results *old, const struct results *new,
			       struct fc_error *err)
{
	return compare_runs(old, new, true, err);
}

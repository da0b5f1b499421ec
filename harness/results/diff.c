#include "harness/results/diff.h"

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

/* False unless both runs list the same recordings, sample by sample. */
static bool trace_samples(struct change *change)
{
	const GPtrArray *rows = change->old.results->sample_verdicts;
	const struct sample_verdicts *new = NULL;

	for (guint i = 0; i < rows->len; i++) {
		const struct sample_verdicts *old = rows->pdata[i];

		if (!lies_in(&old->cell, &change->old))
			continue;
		new = same_recording(&change->new, old);
		if (!new)
			break;
		for (int from = 0; from < VERDICT_COUNT; from++) {
			for (int to = 0; to < VERDICT_COUNT; to++)
				add_overlap(&change->moves[from][to], old->samples[from],
					    new->samples[to], new->recording);
		}
	}
	return new;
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

static bool compare_cells(json_t *diff, struct side old, struct side new, struct fc_error *err)
{
	g_autofree struct change *change = g_new(struct change, 1);

	*change = (struct change){.diff = diff, .old = old, .new = new};
	if (!trace_samples(change))
		infer_moves(change);
	if (!moves_add_up(change))
		return error_set(err,
				 "the two runs gave %s different samples of %s; use the same "
				 "recordings, --limit, --seed and --shard for both",
				 new.tally->cell.unwinder, new.tally->cell.arch->name);
	report_moves(change);
	report_findings(change, true);
	report_findings(change, false);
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

/* CELL's like in OTHER, where its unwinder has the same name or is the only other version. */
static const struct tally *partner(const struct results *own, const struct cell *cell,
				   const struct results *other)
{
	const char *name = cell->unwinder;

	if (own->unwinders->len == 1 && other->unwinders->len == 1)
		name = results_unwinder(other, 0)->name;
	else if (results_unwinder_index(other, name) < 0 && only_version(own, name, other))
		name = only_version(other, name, own);
	for (guint i = 0; i < other->tallies->len; i++) {
		if (is_like(&((struct tally *)other->tallies->pdata[i])->cell, name, cell))
			return other->tallies->pdata[i];
	}
	return NULL;
}

json_t *results_diff(const struct results *old, const struct results *new, struct fc_error *err)
{
	json_auto_t *diff = json_object();
	bool any = false;

	for (int effect = 0; effect < EFFECT_COUNT; effect++)
		json_object_set_new(diff, effect_names[effect], json_array());
	for (guint i = 0; i < old->tallies->len; i++) {
		const struct tally *tally = old->tallies->pdata[i],
				   *later = partner(old, &tally->cell, new);

		if (later &&
		    !compare_cells(diff, (struct side){old, tally}, (struct side){new, later}, err))
			return NULL;
		if (!later && tally_judged(tally))
			add_line(diff, BROKE, &tally->cell, json_string("no longer in the results"),
				 (struct move){.count = tally_judged(tally)});
		any |= later != NULL;
	}
	for (guint i = 0; i < new->tallies->len; i++) {
		const struct tally *tally = new->tallies->pdata[i];

		if (!partner(new, &tally->cell, old))
			add_line(diff, OTHER, &tally->cell, json_string("new in the results"),
				 (struct move){.count = tally->samples});
	}
	if (!any)
		error_format(err, "the two runs have no unwinder, architecture and layout in "
				  "common; run both with the same options");
	return any ? json_incref(diff) : NULL;
}

static bool has_text(const json_t *list, const json_t *text)
{
	return json_has_text(list, json_string_value(text));
}

/* A run without expectations knows a bug only by its requirements. */
static bool is_same_bug(const json_t *a, const json_t *b)
{
	const json_t *names = json_object_get(a, "requirements");
	bool same = json_equal(json_object_get(a, "id"), json_object_get(b, "id"));

	for (size_t i = 0; !json_equal(json_object_get(a, "known"), json_object_get(b, "known")) &&
			   i < json_array_size(names);
	     i++)
		same |= has_text(json_object_get(b, "requirements"), json_array_get(names, i)) &&
			json_equal(json_object_get(a, "symptoms"), json_object_get(b, "symptoms"));
	return same;
}

static bool shows_on(const json_t *document, const json_t *bug, const json_t *arch)
{
	const json_t *bugs = json_object_get(document, "bugs");
	const bool is_alone = json_array_size(json_object_get(document, "unwinders")) == 1;

	for (size_t i = 0; i < json_array_size(bugs); i++) {
		const json_t *other = json_array_get(bugs, i);

		if ((is_alone || json_equal(json_object_get(bug, "subject"),
					    json_object_get(other, "subject"))) &&
		    is_same_bug(bug, other) && has_text(json_object_get(other, "arches"), arch))
			return true;
	}
	return false;
}

/* Whether a run had a step on ARCH that tries the bug's requirements; a new crash may hide them. */
static bool is_tried(const json_t *document, const json_t *bug, const json_t *arch)
{
	const json_t *outcomes = json_object_get(document, "requirements"),
		     *names = json_object_get(bug, "requirements");

	for (size_t i = 0; i < json_array_size(outcomes); i++) {
		const json_t *outcome = json_array_get(outcomes, i);

		if (json_equal(json_object_get(outcome, "arch"), arch) &&
		    json_integer_value(json_object_get(outcome, "steps")) > 0 &&
		    (!json_array_size(names) || has_text(names, json_object_get(outcome, "name"))))
			return true;
	}
	return false;
}

/* The bugs of one document, on the targets where OTHER does not have them although it tried. */
static json_t *bugs_only_in(const json_t *document, const json_t *other)
{
	const json_t *bugs = json_object_get(document, "bugs");
	json_t *list = json_array();

	for (size_t i = 0; i < json_array_size(bugs); i++) {
		const json_t *bug = json_array_get(bugs, i), *all = json_object_get(bug, "arches");
		json_auto_t *targets = json_array();

		for (size_t k = 0; k < json_array_size(all); k++) {
			if (!shows_on(other, bug, json_array_get(all, k)) &&
			    is_tried(other, bug, json_array_get(all, k)))
				json_array_append(targets, json_array_get(all, k));
		}
		if (json_array_size(targets)) {
			json_t *line = json_copy((json_t *)bug);

			json_object_set(line, "arches", targets);
			json_array_append_new(list, line);
		}
	}
	return list;
}

static void name_bugs(json_t *lines, const json_t *bugs)
{
	for (size_t i = 0; i < json_array_size(lines); i++) {
		json_t *line = json_array_get(lines, i), *titles = json_array();

		for (size_t k = 0; k < json_array_size(bugs); k++) {
			const json_t *bug = json_array_get(bugs, k),
				     *unwinders = json_object_get(bug, "unwinders");

			if (has_text(json_object_get(bug, "arches"),
				     json_object_get(line, "arch")) &&
			    (json_array_size(unwinders) == 1 ||
			     has_text(unwinders, json_object_get(line, "unwinder"))))
				json_array_append(titles, json_object_get(bug, "title"));
		}
		json_object_set_new(line, "bugs", titles);
	}
}

json_t *diff_bugs(json_t *diff, const json_t *old, const json_t *new)
{
	json_t *bugs = json_pack("{so so}", effect_names[BROKE], bugs_only_in(new, old),
				 effect_names[FIXED], bugs_only_in(old, new));

	for (enum effect effect = BROKE; effect <= FIXED; effect++)
		name_bugs(json_object_get(diff, effect_names[effect]),
			  json_object_get(bugs, effect_names[effect]));
	return bugs;
}

#include "harness/report/diff.h"

#include "harness/base/text.h"
#include "harness/judge/ranges.h"
#include "harness/report/diff_cells.h"

enum effect {
	BROKE,
	FIXED,
	OTHER,
	EFFECT_COUNT
};

static const char *const effect_names[EFFECT_COUNT] = {"broke", "fixed", "other"};

/* The samples that went from one verdict to another. */
struct move {
	uint64_t count;
	const char *recording; /* of the first; NULL if only counts are known */
	uint64_t sample;
};

struct change {
	json_t *diff;
	const struct diff_cell *old, *new;
	struct move moves[VERDICT_COUNT][VERDICT_COUNT];
};

static json_t *add_line(json_t *diff, enum effect effect, const json_t *row, json_t *words,
			uint64_t count)
{
	json_t *line = json_pack("{ss ss ss sO? so so}", "unwinder", member_text(row, "unwinder"),
				 "arch", member_text(row, "arch"), "layout",
				 member_text(row, "layout"), "case", json_object_get(row, "case"),
				 "change", words, "count", json_count(count));

	json_array_append_new(json_object_get(diff, effect_names[effect]), line);
	return line;
}

static void add_example(json_t *line, const char *recording, uint64_t sample)
{
	if (!recording || !*recording)
		return;
	json_object_set_new(line, "recording", json_string(recording));
	json_object_set_new(line, "sample", json_count(sample));
}

/* An unwinder that keeps failing like this is not asked any more, so not-run may stand for it. */
static bool is_fatal(enum verdict verdict)
{
	return verdict <= VERDICT_PROTOCOL_ERROR;
}

static enum effect effect_of(enum verdict from, enum verdict to)
{
	if (to == VERDICT_PASS)
		return FIXED;
	if (from == VERDICT_NOT_RUN)
		return OTHER;
	if (to == VERDICT_NOT_RUN)
		return is_fatal(from) ? OTHER : BROKE;
	/* A new backend that gets the frames right is progress, though it may lose registers. */
	if (from == VERDICT_UNSUPPORTED && to == VERDICT_LOST_REGISTER)
		return FIXED;
	/* Refusing a sample mends a crash, but no wrong answer. */
	if (to == VERDICT_UNSUPPORTED && !is_fatal(from))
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
			*move = (struct move){0, recording, first};
		move->count += first <= last ? last - first + 1 : 0;
		i += a.last == last;
		j += b.last == last;
	}
}

static GArray *samples_with(const json_t *recording, enum verdict verdict)
{
	return ranges_parse(
		member_text(json_object_get(recording, "verdicts"), verdict_names[verdict]));
}

/* The one with the same key, and if several have it, the same path too. */
static const json_t *same_recording(const GPtrArray *recordings, const json_t *wanted)
{
	const json_t *found = NULL;

	for (guint i = 0; i < recordings->len; i++) {
		const json_t *row = recordings->pdata[i];

		if (strcmp(member_text(row, "key"), member_text(wanted, "key")) == 0 &&
		    (!found ||
		     strcmp(member_text(row, "recording"), member_text(wanted, "recording")) == 0))
			found = row;
	}
	return found;
}

/* False unless both reports list the same recordings, sample by sample. */
static bool trace_samples(struct change *change)
{
	for (guint i = 0; i < change->old->recordings->len; i++) {
		const json_t *old = change->old->recordings->pdata[i];
		const json_t *new = same_recording(change->new->recordings, old);

		if (!new)
			return false;
		for (enum verdict from = 0; from < VERDICT_COUNT; from++) {
			g_autoptr(GArray) before = samples_with(old, from);

			for (enum verdict to = 0; before && before->len && to < VERDICT_COUNT;
			     to++) {
				g_autoptr(GArray) after = samples_with(new, to);

				if (after)
					add_overlap(&change->moves[from][to], before, after,
						    member_text(new, "recording"));
			}
		}
	}
	return change->old->recordings->len;
}

/* With counts alone, assumes that as few samples as possible changed, and worst for worst. */
static void infer_moves(struct change *change)
{
	uint64_t lost[VERDICT_COUNT], gained[VERDICT_COUNT];

	memset(change->moves, 0, sizeof(change->moves));
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++) {
		const uint64_t old = change->old->verdicts[verdict],
			       new = change->new->verdicts[verdict];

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
		if (from != change->old->verdicts[verdict] || to != change->new->verdicts[verdict])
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
				add_example(add_line(change->diff, effect_of(from, to),
						     change->new->row,
						     json_sprintf("%s -> %s", verdict_names[from],
								  verdict_names[to]),
						     move->count),
					    move->recording, move->sample);
		}
	}
}

static uint64_t count_like(const GPtrArray *findings, const json_t *wanted)
{
	uint64_t count = 0;

	for (guint i = 0; i < findings->len; i++) {
		const json_t *finding = findings->pdata[i];

		if (strcmp(member_text(finding, "verdict"), member_text(wanted, "verdict")) == 0 &&
		    strcmp(member_text(finding, "register"), member_text(wanted, "register")) == 0)
			count += json_integer_value(json_object_get(finding, "count"));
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
	const struct diff_cell *more = grown ? change->new : change->old,
			       *fewer = grown ? change->old : change->new;

	for (guint i = 0; i < more->findings->len; i++) {
		const json_t *finding = more->findings->pdata[i];
		const char *name = member_text(finding, "verdict"),
			   *reg = member_text(finding, "register");
		const int verdict = text_find_name(verdict_names, FAULT_KINDS, name);
		const uint64_t high = count_like(more->findings, finding),
			       low = count_like(fewer->findings, finding);

		if (verdict < 0 || high <= low)
			continue;
		const bool hidden = high - low <= count_hidden(change, verdict, grown);
		const uint64_t old_verdicts = change->old->verdicts[verdict],
			       new_verdicts = change->new->verdicts[verdict];

		/* The moves have said all there is to say. */
		if (!*reg && (grown ? new_verdicts - old_verdicts : old_verdicts - new_verdicts) ==
				     high - low)
			continue;
		add_example(add_line(change->diff,
				     hidden  ? OTHER
				     : grown ? BROKE
					     : FIXED,
				     change->new->row,
				     json_sprintf("%s %s%s%s", grown ? "more" : "less", name,
						  *reg ? " " : "", reg),
				     high - low),
			    grown && !low ? member_text(finding, "recording") : NULL,
			    json_integer_value(json_object_get(finding, "sample")));
	}
}

static bool compare_cells(json_t *diff, const struct diff_cell *old, const struct diff_cell *new,
			  struct fc_error *err)
{
	g_autofree struct change *change = g_new(struct change, 1);

	*change = (struct change){diff, old, new};
	if (!trace_samples(change))
		infer_moves(change);
	if (!moves_add_up(change))
		return error_set(err,
				 "the two runs gave %s different samples of %s; use the same "
				 "recordings, --limit, --seed and --shard for both",
				 member_text(new->row, "unwinder"), member_text(new->row, "arch"));
	report_moves(change);
	report_findings(change, true);
	report_findings(change, false);
	return true;
}

static const struct diff_cell *partner(const struct diff_side *side, const struct diff_cell *cell,
				       const struct diff_side *other)
{
	return diff_side_cell(
		other, diff_side_counterpart(side, member_text(cell->row, "unwinder"), other),
		cell->row);
}

static bool compare_sides(json_t *diff, const struct diff_side *old, const struct diff_side *new,
			  struct fc_error *err)
{
	bool any = false;

	for (guint i = 0; i < old->cells->len; i++) {
		const struct diff_cell *cell = old->cells->pdata[i],
				       *later = partner(old, cell, new);
		const uint64_t judged = cell->samples - cell->verdicts[VERDICT_NOT_RUN];

		if (later && !compare_cells(diff, cell, later, err))
			return false;
		if (!later && judged)
			add_line(diff, BROKE, cell->row, json_string("no longer in the results"),
				 judged);
		any |= later != NULL;
	}
	for (guint i = 0; i < new->cells->len; i++) {
		const struct diff_cell *cell = new->cells->pdata[i];

		if (!partner(new, cell, old))
			add_line(diff, OTHER, cell->row, json_string("new in the results"),
				 cell->samples);
	}
	return any || error_set(err, "the two runs have no unwinder, architecture and layout in "
				     "common; run both with the same options");
}

json_t *diff_reports(const json_t *old, const json_t *new, struct fc_error *err)
{
	AUTO(diff_side) before = diff_side_create(old);
	AUTO(diff_side) after = diff_side_create(new);
	json_auto_t *diff = json_object();

	for (int effect = 0; effect < EFFECT_COUNT; effect++)
		json_object_set_new(diff, effect_names[effect], json_array());
	if (!before || !after) {
		error_format(err,
			     "the %s results are damaged or from a later framecheck; check again",
			     before ? "new" : "old");
		return NULL;
	}
	return compare_sides(diff, before, after, err) ? json_incref(diff) : NULL;
}

static void print_line(FILE *out, const json_t *line)
{
	const json_int_t count = json_integer_value(json_object_get(line, "count"));
	const char *setting = member_text(line, *member_text(line, "case") ? "case" : "layout");
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "%s on %s (%s): %s, %" JSON_INTEGER_FORMAT " sample%s",
			member_text(line, "unwinder"), member_text(line, "arch"), setting,
			member_text(line, "change"), count, count == 1 ? "" : "s");
	if (json_object_get(line, "recording")) {
		g_string_append_printf(text, ", such as --sample %" JSON_INTEGER_FORMAT,
				       json_integer_value(json_object_get(line, "sample")));
		text_append_word(text, member_text(line, "recording"));
	}
	g_autofree char *printable = text_printable(text->str);

	fprintf(out, "  %s\n", printable);
}

void diff_print_text(FILE *out, const json_t *diff)
{
	static const char *const headings[EFFECT_COUNT] = {"Broke", "Fixed",
							   "Neither better nor worse"};
	size_t counts[EFFECT_COUNT];

	for (int effect = 0; effect < EFFECT_COUNT; effect++) {
		const json_t *lines = json_object_get(diff, effect_names[effect]);

		counts[effect] = json_array_size(lines);
		if (!counts[effect])
			continue;
		fprintf(out, "%s:\n", headings[effect]);
		for (size_t i = 0; i < counts[effect]; i++)
			print_line(out, json_array_get(lines, i));
		fputc('\n', out);
	}
	fprintf(out, "Regressions: %zu. Fixes: %zu. Other changes: %zu.\n", counts[BROKE],
		counts[FIXED], counts[OTHER]);
}

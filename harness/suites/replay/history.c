#include "harness/suites/replay/history.h"

#include <inttypes.h>

#include "harness/base/text.h"
#include "harness/format/reader.h"

enum {
	REPEATS = 8, /* of the sample itself, which shows an adapter that counts its requests */
	CONFIRMATIONS = 3, /* so that chance is not taken for history */
	MOST_CUTS = 48,	   /* tries to shorten a history; each starts the adapter */
};

bool history_load(struct history *history, const char *path, uint64_t number,
		  const struct slice *slice, struct fc_error *err)
{
	const uint64_t first = number - number % SLICE_SAMPLES;
	AUTO(reader) reader = reader_open(path, err);
	struct sample *sample = reader ? reader_seek(reader, first, err) : NULL;

	history->samples = g_ptr_array_new_with_free_func((GDestroyNotify)sample_destroy);
	for (bool read = sample; read; read = reader_next(reader, &sample, err)) {
		if (!sample || sample->number == first + SLICE_SAMPLES) {
			sample_destroy(sample);
			return history->sample ||
			       error_set(err, "%s changed while it was read; check it again", path);
		}
		history->sample = sample->number == number ? sample : history->sample;
		if (!slice || slice_has(slice, sample->number) || sample->number == number)
			g_ptr_array_add(history->samples, sample);
		else
			sample_destroy(sample);
	}
	return false;
}

void history_deinit(struct history *history)
{
	g_clear_pointer(&history->samples, g_ptr_array_unref);
}

bool history_parse(const struct history *history, const char *text, GPtrArray *earlier,
		   struct fc_error *err)
{
	g_auto(GStrv) parts = text_split_list(text);
	const uint64_t start = ((struct sample *)history->samples->pdata[0])->number,
		       end = start + history->samples->len - 1;

	for (char **part = parts; *part; part++) {
		g_auto(GStrv) ends = g_strsplit(*part, "-", 2);
		uint64_t first, last;

		if (!text_to_number(ends[0], end, &first) ||
		    !text_to_number(ends[1] ?: ends[0], end, &last) || first < start ||
		    last < first)
			return error_set(err,
					 "--after takes samples of the same block, not '%.40s'; "
					 "write such as 3,7-9, from %" PRIu64 " to %" PRIu64,
					 *part, start, end);
		while (first <= last)
			g_ptr_array_add(earlier, history->samples->pdata[first++ - start]);
	}
	return true;
}

static uint64_t number_at(const GPtrArray *samples, guint index)
{
	return ((struct sample *)samples->pdata[index])->number;
}

char *history_text(const GPtrArray *earlier)
{
	GString *text = g_string_new(NULL);

	for (guint first = 0, last = 0; first < earlier->len; first = ++last) {
		while (last + 1 < earlier->len &&
		       number_at(earlier, last + 1) == number_at(earlier, last) + 1)
			last++;
		g_string_append_printf(text, "%s%" PRIu64, first ? "," : "",
				       number_at(earlier, first));
		if (last > first)
			g_string_append_printf(text, "-%" PRIu64, number_at(earlier, last));
	}
	return g_string_free(text, FALSE);
}

GArray *history_ask(const struct history *history, const GPtrArray *earlier, struct fc_error *err)
{
	g_autoptr(GArray) trials = trials_create(earlier->len + 1);

	for (guint i = 0; i <= earlier->len; i++) {
		struct trial trial = trial_of(
			i < earlier->len ? earlier->pdata[i] : history->sample, &history->how);

		/* A repetition starts cold, so that a fault of the first call in a process counts
		 * as steady. */
		trial.new_process = i && earlier->pdata[i - 1] == trial.sample;
		g_array_append_val(trials, trial);
	}
	subject_stop(history->subject);
	return trials_run(history->subject, (struct trial *)trials->data, trials->len,
			  &(struct trial_policy){.patience = UINT16_MAX, .keeps_answers = true},
			  err)
		       ? g_steal_pointer(&trials)
		       : NULL;
}

bool history_shows(const struct history *history, const struct trial *trial)
{
	for (enum verdict verdict = 0; verdict < FAULT_KINDS; verdict++) {
		const struct regset regs = trial->judgement.faults[verdict];

		if ((history->verdict == FAULT_KINDS
			     ? verdict < VERDICT_BAD_GUESS || verdict == VERDICT_DOUBT
			     : verdict == history->verdict) &&
		    (history->reg < 0 ? regset_any(regs) : regset_has(regs, history->reg)))
			return true;
	}
	return false;
}

struct search {
	const struct history *history;
	bool failed; /* the adapter could not be run, and `err` says why */
	struct fc_error *err;
};

static bool shows_after(struct search *search, const GPtrArray *earlier)
{
	g_autoptr(GArray) trials =
		search->failed ? NULL : history_ask(search->history, earlier, search->err);

	search->failed = !trials;
	return trials && history_shows(search->history,
				       &g_array_index(trials, struct trial, trials->len - 1));
}

/* Takes out halves, then quarters and so on, as long as the fault stays. */
static void shorten(struct search *search, GPtrArray *earlier)
{
	unsigned cuts = 0;

	for (guint size = earlier->len; size > 1 || !cuts;) {
		size = (MIN(size, earlier->len) + 1) / 2;
		for (guint at = 0; at < earlier->len && cuts++ < MOST_CUTS;) {
			g_autoptr(GPtrArray) rest = g_ptr_array_copy(earlier, NULL, NULL);
			const guint count = MIN(size, earlier->len - at);

			g_ptr_array_remove_range(rest, at, count);
			if (rest->len && shows_after(search, rest))
				g_ptr_array_remove_range(earlier, at, count);
			else
				at += count;
		}
	}
}

/* The samples before it; with WHOLE_FIRST, after all of the block, as another layout leaves it. */
static bool shows_after_block(struct search *search, bool whole_first, GPtrArray *earlier)
{
	const GPtrArray *samples = search->history->samples;

	g_ptr_array_set_size(earlier, 0);
	if (whole_first)
		g_ptr_array_extend(earlier, (GPtrArray *)samples, NULL, NULL);
	for (guint i = 0; samples->pdata[i] != search->history->sample; i++)
		g_ptr_array_add(earlier, samples->pdata[i]);
	if (!earlier->len || !shows_after(search, earlier))
		return false;
	shorten(search, earlier);
	return true;
}

bool history_find(const struct history *history, enum repeat *repeat, GPtrArray *earlier,
		  struct fc_error *err)
{
	struct search search = {.history = history, .err = err};
	guint shown = 0, latest = 0;

	/* A crash ends the adapter, and so has no history in itself. */
	for (int i = 1; i < (verdict_is_fatal(history->verdict) ? 1 : REPEATS); i++)
		g_ptr_array_add(earlier, (void *)history->sample);
	g_autoptr(GArray) trials = history_ask(history, earlier, err);

	for (guint i = trials ? trials->len : 0; i-- > 0;) {
		if (history_shows(history, &g_array_index(trials, struct trial, i)))
			latest = shown++ && !i ? latest : i;
	}
	*repeat = REPEAT_ALONE;
	if (!trials || shown == trials->len)
		return trials;
	g_ptr_array_set_size(earlier, (int)latest);
	bool found = shown || shows_after_block(&search, false, earlier) ||
		     shows_after_block(&search, true, earlier);

	for (int i = 0; i < CONFIRMATIONS; i++)
		found = found && shows_after(&search, earlier);
	*repeat = found ? REPEAT_AFTER_OTHERS : REPEAT_NEVER;
	return !search.failed;
}

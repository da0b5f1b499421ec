#include "harness/suites/malformed/leaks.h"

#include <inttypes.h>

enum {
	PATIENCE = 8,
	MOST_LEAKS = 32, /* that are looked for in one list; each costs a bisection */
};

struct search {
	struct subject *subject;
	GArray *trials;
	GArray *leaking; /* the inputs' indexes, as guint */
	guint calls;	 /* trials in a row for each input */
	uint64_t bytes;	 /* that the first of those loses each time */
	bool uncounted;	 /* the adapter has another malloc, or no longer answers */
	struct fc_error *err;
};

static bool count_heap(struct subject *subject, uint64_t *bytes)
{
	struct link *link = &subject->link;
	struct fc_error garbage;
	struct cursor payload;

	if (!link_is_open(link))
		return false;
	subject_end_processes(subject);
	const size_t start = message_begin(&link->out, MESSAGE_TRACKER);

	buffer_put_uint(&link->out, 4, TRACKER_COUNT);
	buffer_put_uint(&link->out, 4, false);
	message_end(&link->out, start);
	link->backlog = 1;
	if (link_exchange(link, MESSAGE_HOLDINGS, false, subject_deadline(subject), &payload,
			  &garbage) != LINK_MESSAGE) {
		subject_stop(subject);
		return false;
	}
	*bytes = cursor_u64(&payload);
	return *bytes;
}

static bool ask(struct search *s, guint first, guint count)
{
	return trials_run(s->subject, &g_array_index(s->trials, struct trial, first * s->calls),
			  count * s->calls,
			  &(struct trial_policy){.patience = PATIENCE, .forgives = true}, s->err);
}

/* *GROWTH is the heap's, for each of so many ROUNDS of those inputs. */
static bool measure(struct search *s, guint first, guint count, unsigned rounds, uint64_t *growth)
{
	uint64_t before = 0, after = 0;

	s->uncounted |= !count_heap(s->subject, &before);
	for (unsigned i = 0; i < rounds && !s->uncounted; i++) {
		if (!ask(s, first, count))
			return false;
	}
	s->uncounted |= !count_heap(s->subject, &after);
	*growth = s->uncounted || after < before ? 0 : (after - before) / rounds;
	return true;
}

/* A cache fills up once, and malloc's rounding comes and goes. A leak shows in each longer run. */
static bool confirm(struct search *s, guint index)
{
	uint64_t growth = SMALLEST_BLOCK_BYTES;

	for (unsigned rounds = 4; rounds <= 64 && growth >= SMALLEST_BLOCK_BYTES; rounds *= 4) {
		if (!measure(s, index, 1, rounds, &growth))
			return false;
	}
	if (growth >= SMALLEST_BLOCK_BYTES) {
		s->bytes = s->bytes ?: growth;
		g_array_append_val(s->leaking, index);
	}
	return true;
}

static bool bisect(struct search *s, guint first, guint count)
{
	uint64_t growth;

	if (s->leaking->len == MOST_LEAKS)
		return true;
	if (count == 1)
		return confirm(s, first);
	if (!measure(s, first, count, 1, &growth))
		return false;
	return !growth ||
	       (bisect(s, first, count / 2) && bisect(s, first + count / 2, count - count / 2));
}

/* What crashes is some other case's finding, and is not sent again. */
static bool search(struct search *s)
{
	const guint count = s->trials->len / s->calls;
	bool has_failed = false;

	subject_stop(s->subject);
	if (!ask(s, 0, count))
		return false;
	for (guint i = 0; i < s->trials->len; i++) {
		struct trial *trial = &g_array_index(s->trials, struct trial, i);

		trial->skipped = trial->judgement.verdict != VERDICT_PASS;
		has_failed |= verdict_is_fatal(trial->judgement.verdict);
	}
	return (!has_failed || ask(s, 0, count)) && bisect(s, 0, count);
}

bool leaks_run(struct experiment *experiment, const GArray *script, struct outcome *outcome,
	       struct fc_error *err)
{
	g_autoptr(GPtrArray) inputs =
		g_ptr_array_new_with_free_func((GDestroyNotify)mutated_destroy);
	g_autoptr(GArray) trials = trials_create(script->len * LEAK_CALLS);
	g_autoptr(GArray) leaking = g_array_new(FALSE, FALSE, sizeof(guint));
	struct search s = {experiment->subject, trials, leaking, LEAK_CALLS, .err = err};

	if (!experiment->unwinder->description.has_tracker || !script->len)
		return true;
	for (guint i = 0; i < script->len; i++) {
		struct mutated *mutated =
			mutated_create(experiment->sample, &experiment->how,
				       &g_array_index(script, struct mutation, i));
		struct trial trial = trial_of(experiment->sample, &experiment->how);

		g_ptr_array_add(inputs, mutated);
		trial.input = &mutated->input;
		trial.space = mutated->space;
		trial.survival_only = true;
		for (int call = 0; call < LEAK_CALLS; call++) {
			trial.new_process = !call;
			g_array_append_val(trials, trial);
		}
	}
	if (!search(&s))
		return false;
	for (guint i = 0; !s.uncounted && i < script->len; i++) {
		const bool leaks = leaking->len && i == g_array_index(leaking, guint, 0);
		const struct judgement judgement =
			judgement_of(leaks ? VERDICT_LEAK : VERDICT_PASS, 0);

		if (!g_array_index(trials, struct trial, i * LEAK_CALLS).skipped)
			outcome_add(outcome, i, &judgement, NULL, NULL);
	}
	if (outcome->judgement.verdict == VERDICT_LEAK)
		outcome_note(outcome, script, experiment->how.arch,
			     "%" PRIu64 " bytes are lost each time, though the process has ended",
			     s.bytes);
	return true;
}

bool leaks_among(struct experiment *experiment, const GPtrArray *samples, GPtrArray *leaking,
		 struct fc_error *err)
{
	g_autoptr(GArray) trials = trials_create(samples->len);
	g_autoptr(GArray) indexes = g_array_new(FALSE, FALSE, sizeof(guint));

	if (!experiment->unwinder->description.has_tracker)
		return true;
	for (guint i = 0; i < samples->len; i++) {
		struct trial trial = trial_of(samples->pdata[i], &experiment->how);

		trial.survival_only = true;
		g_array_append_val(trials, trial);
	}
	if (!search(&(struct search){experiment->subject, trials, indexes, 1, .err = err}))
		return false;
	for (guint i = 0; i < indexes->len; i++)
		g_ptr_array_add(leaking, samples->pdata[g_array_index(indexes, guint, i)]);
	return true;
}

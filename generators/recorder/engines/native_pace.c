#include "generators/recorder/engines/native_pace.h"

#include <inttypes.h>

enum {
	TRIAL_SHARE = 100, /* a trial ends at this part of each limit */
	REST_FACTOR = 4,   /* so trials take a fifth of the time */
	SHORTEST_REST = 20000,
	LONGEST_REST = 60 * G_USEC_PER_SEC,
	MOST_NAMES = 8,
};

bool pace_count(struct pace *pace, const struct record_options *options, bool showed_new,
		uint64_t steps, gint64 duration)
{
	const uint64_t share = pace->is_on_trial ? TRIAL_SHARE : 1;

	if (showed_new) {
		*pace = (struct pace){.name = pace->name, .rests_until = pace->rests_until};
		return false;
	}
	pace->idle_calls++;
	pace->idle_steps += steps;
	pace->idle_time += duration;
	return pace->idle_calls >= (options->max_idle_calls ?: DEFAULT_IDLE_CALLS) / share ||
	       pace->idle_steps >= (options->max_call_steps ?: DEFAULT_CALL_STEPS) / share;
}

void pace_rest(struct pace *pace, gint64 now)
{
	const gint64 length = pace->is_on_trial ? REST_FACTOR * pace->idle_time : 0;

	*pace = (struct pace){.name = pace->name,
			      .is_on_trial = true,
			      .rests_until = now + CLAMP(length, SHORTEST_REST, LONGEST_REST)};
}

bool pace_wake(struct pace *pace, gint64 now)
{
	if (!pace->rests_until || now < pace->rests_until)
		return false;
	pace->rests_until = 0;
	return true;
}

void omissions_init(struct omissions *omissions)
{
	*omissions = (struct omissions){.let_go = g_ptr_array_new(), .rested = g_ptr_array_new()};
}

void omissions_deinit(struct omissions *omissions)
{
	g_ptr_array_unref(omissions->let_go);
	g_ptr_array_unref(omissions->rested);
}

void omissions_add(GPtrArray *names, const char *name)
{
	if (!g_ptr_array_find(names, name, NULL))
		g_ptr_array_add(names, (char *)name);
}

static char *list_names(const GPtrArray *names)
{
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < MIN(names->len, MOST_NAMES); i++)
		g_string_append_printf(text, "%s%s", i ? ", " : "", (char *)names->pdata[i]);
	if (names->len > MOST_NAMES)
		g_string_append_printf(text, " and %u more", names->len - MOST_NAMES);
	return g_string_free(text, FALSE);
}

GPtrArray *omissions_describe(const struct omissions *omissions,
			      const struct record_options *options)
{
	GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *let_go = list_names(omissions->let_go);
	g_autofree char *rested = list_names(omissions->rested);
	const uint64_t steps = options->max_call_steps ?: DEFAULT_CALL_STEPS;

	if (*let_go)
		g_ptr_array_add(
			sentences,
			g_strdup_printf("In or under %s, a call ran on unrecorded after %" PRIu64
					" steps that showed nothing new (--max-call-steps).",
					let_go, steps));
	if (*rested)
		g_ptr_array_add(
			sentences,
			g_strdup_printf(
				"Calls of %s were recorded only from time to time, after "
				"%" PRIu64 " calls or %" PRIu64 " steps that showed nothing "
				"new (--max-idle-calls, --max-call-steps).",
				rested, options->max_idle_calls ?: DEFAULT_IDLE_CALLS, steps));
	return sentences;
}

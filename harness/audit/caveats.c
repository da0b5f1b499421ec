#include "harness/audit/caveats.h"

#include <inttypes.h>

const struct caveat_form caveat_forms[CAVEAT_KIND_COUNT] = {
	[CAVEAT_LACKED_INSTRUCTION] = {"ending", NO_AUDIT, "the emulator lacks an instruction"},
	[CAVEAT_DEATH] = {"ending", UNJUDGED, "a process died"},
	[CAVEAT_ENDING] = {"ending", ONLY_NOTED, NULL},
	[CAVEAT_NOTHING_JUDGED] = {"nothing-judged", NO_AUDIT, "nothing was judged"},
	[CAVEAT_UNRECORDED] = {"unrecorded", UNJUDGED, "more ran unrecorded"},
	[CAVEAT_LEFT_OUT] = {"left-out", UNJUDGED, "the engine left some out"},
	[CAVEAT_JITDUMP] = {"jitdump", UNJUDGED, "not all of a jitdump was read"},
	[CAVEAT_EXCUSED] = {"excused", UNJUDGED, "a runtime's code was excused"},
	[CAVEAT_FRAGMENTS] = {"fragments", ONLY_NOTED, NULL},
	[CAVEAT_CPU_FEATURES] = {"cpu-features", ONLY_NOTED, NULL},
};

void caveat_add(struct audit *audit, enum caveat_kind kind, const char *format, ...)
{
	va_list arguments;
	guint at = 0;

	va_start(arguments, format);
	const struct caveat caveat = {
		.kind = kind, .text = audit_keep(audit, g_strdup_vprintf(format, arguments))};

	va_end(arguments);
	for (; at < audit->caveats->len && caveat_at(audit, at)->kind <= kind; at++) {
		if (caveat_at(audit, at)->text == caveat.text)
			return;
	}
	g_array_insert_val(audit->caveats, at, caveat);
}

bool caveat_fails(const struct audit *audit, enum caveat_kind kind)
{
	return caveat_forms[kind].weight == NO_AUDIT ||
	       (caveat_forms[kind].weight == UNJUDGED && audit->options->require_judged);
}

const char *caveat_text(const struct audit *audit, enum caveat_kind kind)
{
	for (guint i = 0; i < audit->caveats->len; i++) {
		if (caveat_at(audit, i)->kind == kind)
			return caveat_at(audit, i)->text;
	}
	return NULL;
}

/* The native engine follows only what was selected then, which may be less than is WANTED now. */
static void note_narrower_scope(struct audit *audit, const struct summary *summary,
				const char *what, const GPtrArray *wanted)
{
	g_autofree char *key = g_strconcat("only_", what, NULL);
	g_autoptr(GPtrArray) recorded = g_ptr_array_new();
	bool covers = wanted->len;
	const char *pattern;

	for (guint at = 0; (pattern = summary_next_property(summary, key, &at));)
		g_ptr_array_add(recorded, (char *)pattern);
	for (guint i = 0; i < wanted->len; i++)
		covers &= g_ptr_array_find_with_equal_func(recorded, wanted->pdata[i], g_str_equal,
							   NULL);
	if (covers || !recorded->len)
		return;
	g_ptr_array_add(recorded, NULL);
	g_autofree char *all = g_strjoinv(", ", (char **)recorded->pdata);

	caveat_add(audit, CAVEAT_LEFT_OUT, "%s was recorded only in --%s %s",
		   summary_property(summary, "program") ?: "the guest", what, all);
}

void caveats_read(struct audit *audit, const struct summary *summary)
{
	const char *program = summary_property(summary, "program") ?: "the guest", *text;

	for (guint at = 0; (text = summary_next_property(summary, "unrecorded", &at));)
		caveat_add(audit, CAVEAT_UNRECORDED, "%s: %s", program, text);
	for (guint at = 0; (text = summary_next_property(summary, "left_out", &at));)
		caveat_add(audit, CAVEAT_LEFT_OUT, "%s: %s", program, text);
	note_narrower_scope(audit, summary, "module", audit->options->scope.modules);
	note_narrower_scope(audit, summary, "function", audit->options->scope.functions);
}

static void note_fragments(struct audit *audit, const struct code *code)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (guint i = 0; i < code->functions->len; i++) {
		const struct function *function = code->functions->pdata[i];

		if (function->reached_from && !function->selected)
			g_string_append_printf(names, "%s%s (from %s)", names->len ? ", " : "",
					       function->name, function->reached_from->name);
	}
	if (names->len)
		caveat_add(audit, CAVEAT_FRAGMENTS,
			   "%s: selected code went on in code that is not selected: %s", code->name,
			   names->str);
}

/* Where an instruction asks the CPU for its features, a program that never ran it has one path. */
static bool may_have_asked_for_features(const struct code *code)
{
	const char *query = code->arch->feature_query;
	const struct instruction *instruction;
	GHashTableIter all;

	if (!query || !code->module)
		return !query;
	for (g_hash_table_iter_init(&all, code->instructions);
	     g_hash_table_iter_next(&all, (void **)&instruction, NULL);) {
		const struct cursor bytes =
			image_bytes_at(code->module->image, instruction->address);

		if (bytes.left >= strlen(query) && memcmp(bytes.at, query, strlen(query)) == 0)
			return true;
	}
	return false;
}

static void note_features(struct audit *audit, const struct audited_recording *recording)
{
	for (guint i = 0; recording->lacked_features && i < audit->codes->len; i++) {
		if (may_have_asked_for_features(audit->codes->pdata[i])) {
			caveat_add(
				audit, CAVEAT_CPU_FEATURES,
				"the guest lacked these features of the host's CPU, so code that "
				"needs them did not run (--engine native has them): %s",
				recording->lacked_features);
			return;
		}
	}
}

void caveats_collect(struct audit *audit)
{
	for (guint i = 0; i < audit->codes->len; i++)
		note_fragments(audit, audit->codes->pdata[i]);
	for (guint i = 0; i < audit->recordings->len; i++)
		note_features(audit,
			      &g_array_index(audit->recordings, struct audited_recording, i));
	if (audit->selected_excused)
		caveat_add(
			audit, CAVEAT_EXCUSED,
			"a runtime's convention excused some rules of %" PRIu64
			" instructions, which count as not judged; --registers pc,sp asks for no "
			"more than it keeps",
			audit->selected_excused);
}

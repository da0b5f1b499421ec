#include "harness/results/setting.h"

#include "harness/subject/layout.h"

const char *const rule_source_names[SOURCE_COUNT] = {"header", "recommendation"};

static const struct contract_rule rules[] = {
	{"returns", SOURCE_HEADER,
	 "A lawful call returns, and reads only the buffers that it was given."},
	{"zero-means-all", SOURCE_HEADER, "Success means that all frames were processed."},
	{"mapping-decides", SOURCE_HEADER,
	 "Each call's regs_mapping says which register each value is."},
	{"perf-format", SOURCE_HEADER,
	 "The perf entry point takes registers as perf_events packs them."},
	{"elf-names-arch", SOURCE_HEADER,
	 "The elf argument gives the architecture, and nothing else."},
	{"callback-stops", SOURCE_HEADER,
	 "A callback can end the walk, and the caller learns that it did."},
	{"queries", SOURCE_HEADER,
	 "The architecture queries agree with the ABI and with each other."},
	{"finds-files", SOURCE_HEADER,
	 "A file that the tracker finds by its name unwinds as it does when it is handed over."},
	{"shares-files", SOURCE_HEADER, "Processes that map one file share one open copy of it."},
	{"verifies-files", SOURCE_HEADER,
	 "A cached file is used only while its device, inode and mtime match the file on disk."},
	{"finds-processes", SOURCE_HEADER,
	 "A pid leads to the process that has it now, however many others come and go."},
	{"releases-all", SOURCE_HEADER,
	 "Ending the tracker frees its memory, and closes each of its descriptors once."},
	{"survives", SOURCE_RECOMMENDATION,
	 "No input causes a crash, an over-read, a hang or unbounded output."},
	{"whole-truth", SOURCE_RECOMMENDATION,
	 "An undamaged sample gives all that its CFI allows."},
	{"true-prefix", SOURCE_RECOMMENDATION,
	 "With less input say less, but nothing false: absent is not zero."},
	{"same-answer", SOURCE_RECOMMENDATION, "A harmless oddity does not change the answer."},
	{"no-history", SOURCE_RECOMMENDATION, "Each answer equals that of a cold start."},
	{"flat-memory", SOURCE_RECOMMENDATION, "Memory does not grow with the number of samples."},
	{"file-bytes", SOURCE_RECOMMENDATION,
	 "Memory that is taken from a module's file has the value that the file gives it."},
	{"forgets", SOURCE_RECOMMENDATION,
	 "Nothing is kept of a process that has ended, or of a replaced file that none maps."},
	{"independent-threads", SOURCE_RECOMMENDATION,
	 "Threads that unwind different processes at once get the answers that one thread gets."},
};

const struct contract_rule *rule_broken(const struct setting *setting, enum verdict verdict)
{
	const char *name = verdict_is_fatal(verdict) && setting->lawful		     ? "returns"
			   : verdict_is_fatal(verdict) || verdict == VERDICT_RUNAWAY ? "survives"
			   : verdict == VERDICT_FALSE_END && setting->lawful ? "zero-means-all"
									     : setting->rule;

	for (size_t i = 0; setting_is_case(setting) && i < ARRAY_LEN(rules); i++) {
		if (strcmp(rules[i].name, name) == 0)
			return &rules[i];
	}
	return NULL;
}

bool settings_choose(GPtrArray *chosen, const GPtrArray *all, const char *word, bool cases,
		     struct fc_error *err)
{
	g_autofree char *lower = g_ascii_strdown(word, -1);
	g_autoptr(GPtrArray) offered = g_ptr_array_new();
	const guint before = chosen->len;

	for (guint i = 0; i < all->len; i++) {
		struct setting *setting = all->pdata[i];

		if (setting_is_case(setting) != cases)
			continue;
		g_ptr_array_add(offered, setting);
		if (g_pattern_match_simple(lower, setting->name) ||
		    (!cases && strcmp(lower, "all") == 0))
			g_ptr_array_add(chosen, setting);
	}
	g_autofree char *names = settings_text(offered, ", ", NULL);

	return chosen->len > before ||
	       error_set(err, "unknown %s '%.60s'; use one of %s%s", cases ? "case" : "layout",
			 word, names, cases ? "" : ", all");
}

char *settings_text(const GPtrArray *settings, const char *separator, const char *whole)
{
	GString *text = g_string_new(NULL);
	guint layouts = 0;

	for (guint i = 0; i < settings->len; i++) {
		const struct setting *setting = settings->pdata[i];

		g_string_append_printf(text, "%s%s", i ? separator : "", setting->name);
		layouts += !setting_is_case(setting);
	}
	if (whole && layouts == LAYOUT_COUNT && layouts == settings->len)
		g_string_assign(text, whole);
	return g_string_free(text, FALSE);
}

#include "harness/known/expectations.h"

#include "harness/base/text.h"
#include "harness/known/reglist.h"

static enum verdict verdict_of(const struct known_entry *entry)
{
	return text_find_name(verdict_names, FAULT_KINDS, entry->words[KNOWN_VERDICT]->pdata[0]);
}

static bool check_registers(const struct known_entry *entry, struct fc_error *err)
{
	const GPtrArray *words = entry->words[KNOWN_REGISTER];

	if (verdict_names_register(verdict_of(entry)) != (words->len > 0))
		return error_set(err, "a %s entry %s 'register'", verdict_names[verdict_of(entry)],
				 words->len ? "takes no" : "needs a");
	for (guint i = 0; i < words->len; i++) {
		bool known = false;

		for (size_t j = 0; j < arch_count; j++)
			known |= known_applies_to(entry, arches[j]) &&
				 reglist_add(arches[j], words->pdata[i], &(struct regset){0});
		if (!known)
			return error_set(err, "no architecture of this entry has a register '%s'",
					 (char *)words->pdata[i]);
	}
	return true;
}

/* *LINE is where the mistake is. */
static bool check_entry(const struct known_entry *entry, bool drafts_allowed, unsigned *line,
			struct fc_error *err)
{
	const char *missing = !entry->lines[KNOWN_ARCH]	     ? "arch"
			      : !entry->settings->len	     ? "layout"
			      : !entry->lines[KNOWN_VERDICT] ? "verdict"
							     : NULL;

	*line = entry->first_line;
	if (missing)
		return error_set(err, "this entry has no '%s'", missing);
	*line = entry->lines[KNOWN_VERDICT];
	if (entry->words[KNOWN_VERDICT]->len > 1)
		return error_set(err, "an entry has one verdict; write one for each");
	*line = entry->lines[KNOWN_REASON];
	if (!drafts_allowed && g_ascii_strcasecmp(entry->reason, UNWRITTEN_REASON) == 0)
		return error_set(err,
				 "the reason is still " UNWRITTEN_REASON
				 "; trace the cause with 'framecheck explain' and write it here");
	*line = entry->lines[KNOWN_REGISTER] ?: entry->first_line;
	return check_registers(entry, err);
}

static bool read_entries(struct expectations *expectations, const GPtrArray *settings,
			 bool drafts_allowed, struct fc_error *err)
{
	const struct known_form form = {.keys = 1 << KNOWN_ARCH | 1 << KNOWN_LAYOUT |
						1 << KNOWN_CASE | 1 << KNOWN_VERDICT |
						1 << KNOWN_REGISTER | 1 << KNOWN_OPTIONAL,
					.kinds = verdict_names,
					.kind_count = FAULT_KINDS,
					.settings = settings};
	unsigned line;

	if (!known_read(expectations->entries, expectations->path, &form, err))
		return false;
	for (guint i = 0; i < expectations->entries->len; i++) {
		if (!check_entry(expectations->entries->pdata[i], drafts_allowed, &line, err))
			return error_prefix(err, "%s:%u", expectations->path, line);
	}
	return true;
}

/* NAME.HOST, or plain NAME for a file that holds on every host. */
static char *choose_stem(const char *folder, const struct unwinder *unwinder)
{
	g_autofree char *any_host = g_build_filename(folder, unwinder->name, NULL);
	g_autofree char *any_host_file = g_strconcat(any_host, ".expect", NULL);
	g_autofree char *one_host = g_strconcat(any_host, ".", unwinder_host(unwinder), NULL);
	g_autofree char *one_host_file = g_strconcat(one_host, ".expect", NULL);
	const bool by_host =
		g_file_test(one_host_file, G_FILE_TEST_EXISTS) ||
		(unwinder->is_libdw && !g_file_test(any_host_file, G_FILE_TEST_EXISTS));

	return g_strdup(by_host ? one_host : any_host);
}

struct expectations *expectations_read(const char *folder, const struct unwinder *unwinder,
				       const GPtrArray *settings, bool drafts_allowed,
				       struct fc_error *err)
{
	if (!g_file_test(folder, G_FILE_TEST_IS_DIR)) {
		error_format(err, "%s is not a folder; name the one that holds the .expect files",
			     folder);
		return NULL;
	}
	g_autofree char *stem = choose_stem(folder, unwinder);
	struct expectations *expectations = g_new0(struct expectations, 1);

	expectations->path = g_strconcat(stem, ".expect", NULL);
	expectations->pins_path = g_strconcat(stem, ".pins", NULL);
	expectations->exists = g_file_test(expectations->path, G_FILE_TEST_EXISTS);
	expectations->entries = known_create();
	if (!expectations->exists || read_entries(expectations, settings, drafts_allowed, err))
		expectations->pins = pins_read(expectations->pins_path, settings, err);
	if (!expectations->pins)
		g_clear_pointer(&expectations, expectations_destroy);
	return expectations;
}

void expectations_destroy(struct expectations *expectations)
{
	if (!expectations)
		return;
	g_free(expectations->path);
	g_free(expectations->pins_path);
	g_ptr_array_unref(expectations->entries);
	g_clear_pointer(&expectations->pins, g_tree_unref);
	g_free(expectations);
}

static bool covers(const struct known_entry *entry, const struct finding *finding)
{
	return known_covers(entry, &(struct known_facts){.arch = finding->cell.arch,
							 .setting = finding->cell.setting,
							 .kind = verdict_names[finding->verdict],
							 .reg = finding->reg});
}

const struct known_entry *expectations_match(const struct expectations *expectations,
					     const struct finding *finding)
{
	for (guint i = 0; i < expectations->entries->len; i++) {
		if (covers(expectations->entries->pdata[i], finding))
			return expectations->entries->pdata[i];
	}
	return NULL;
}

bool expectation_is_pinned(const struct expectations *expectations, const struct known_entry *entry)
{
	for (GTreeNode *node = g_tree_node_first(expectations->pins); node;
	     node = g_tree_node_next(node)) {
		const struct pinned_recording *recording = g_tree_node_value(node);

		for (guint i = 0; i < recording->pins->len; i++) {
			const struct pin *pin = &g_array_index(recording->pins, struct pin, i);

			if (covers(entry, &(struct finding){.cell = {.arch = recording->arch,
								     .setting = pin->setting},
							    .verdict = pin->verdict,
							    .reg = pin->reg}))
				return true;
		}
	}
	return false;
}

struct awaited expectation_awaited(const struct known_entry *entry, const struct results *results,
				   const char *unwinder)
{
	struct awaited awaited = {0};

	for (guint i = 0; i < results->findings->len; i++) {
		const struct finding *finding = results->findings->pdata[i];

		awaited.met |= finding->cell.unwinder == unwinder && !finding->stale &&
			       covers(entry, finding);
	}
	for (guint i = results->tallies->len; i-- > 0;) {
		const struct tally *tally = results->tallies->pdata[i];
		const struct finding stale = {
			.cell = tally->cell,
			.verdict = verdict_of(entry),
			.reg = MAX(regset_next(known_regs(entry, tally->cell.arch), 0), REG_PC),
			.stale = true,
			.count = 1,
			.new_count = 1,
			.expectation = entry->title,
			.reason = entry->reason};

		if (tally->cell.unwinder == unwinder && tally_judged(tally) &&
		    covers(entry, &stale))
			awaited.stale = stale;
	}
	return awaited;
}

#include "harness/judge/expectations.h"

#include "harness/base/inifile.h"
#include "harness/base/text.h"
#include "harness/judge/reglist.h"

enum key {
	KEY_ARCH,
	KEY_LAYOUT,
	KEY_CASE,
	KEY_VERDICT,
	KEY_REGISTER,
	KEY_OPTIONAL,
	KEY_REASON,
	KEY_COUNT
};

static const char *const key_names[KEY_COUNT] = {"arch",     "layout",	 "case",  "verdict",
						 "register", "optional", "reason"};

static void entry_destroy(void *data)
{
	struct expectation *entry = data;

	g_ptr_array_unref(entry->arches);
	g_strfreev(entry->registers);
	g_free(entry);
}

static bool read_word(struct expectation *entry, enum key key, const char *word,
		      struct fc_error *err)
{
	if (key != KEY_ARCH) {
		unsigned layouts = 0;
		uint64_t cases = 0;
		const bool known = key == KEY_LAYOUT ? layout_set_add(&layouts, word, err)
						     : case_set_add(&cases, word, err);

		entry->settings |= layouts | settings_of_cases(cases);
		return known;
	}
	const struct arch *arch = arch_by_name(word);

	g_ptr_array_add(entry->arches, (void *)arch);
	return arch ||
	       error_set(err, "unknown architecture '%s'; 'framecheck doctor' lists them", word);
}

static bool read_value(struct expectation *entry, enum key key, const char *value,
		       struct fc_error *err)
{
	g_auto(GStrv) words = text_split_list(value);
	int choice;

	if (key != KEY_REASON && strchr(value, '#'))
		return error_set(err, "'%s' holds a '#'; a comment goes on a line of its own",
				 key_names[key]);
	if (!words[0])
		return error_set(err, "'%s' has no value", key_names[key]);
	switch (key) {
	case KEY_VERDICT:
		choice = text_find_name(verdict_names, FAULT_KINDS, value);
		if (choice < 0) {
			g_autofree char *names = text_join_names(verdict_names, FAULT_KINDS);

			return error_set(err, "unknown verdict '%s'; use one of %s", value, names);
		}
		entry->verdict = (enum verdict)choice;
		return true;
	case KEY_REGISTER:
		entry->registers = g_steal_pointer(&words);
		return true;
	case KEY_OPTIONAL:
		choice = text_find_name((const char *const[]){"no", "yes"}, 2, value);
		entry->optional = choice == 1;
		return choice >= 0 || error_set(err, "'optional' is yes or no, not '%s'", value);
	case KEY_REASON:
		entry->reason = g_intern_string(value);
		return true;
	default:
		for (size_t i = 0; words[i]; i++) {
			if (!read_word(entry, key, words[i], err))
				return false;
		}
		return true;
	}
}

static bool check_registers(const struct expectation *entry, struct fc_error *err)
{
	if (verdict_names_register(entry->verdict) != (entry->registers != NULL))
		return error_set(err, "a %s entry %s 'register'", verdict_names[entry->verdict],
				 entry->registers ? "takes no" : "needs a");
	for (size_t i = 0; entry->registers && entry->registers[i]; i++) {
		struct regset regs = {0};
		bool known = false;

		for (guint j = 0; j < entry->arches->len; j++)
			known |= reglist_add(entry->arches->pdata[j], entry->registers[i], &regs);
		if (!known)
			return error_set(err, "no architecture of this entry has a register '%s'",
					 entry->registers[i]);
	}
	return true;
}

/* *LINE is where the mistake is. */
static bool read_entry(struct expectation *entry, const struct ini_section *section,
		       bool drafts_allowed, unsigned *line, struct fc_error *err)
{
	unsigned lines[KEY_COUNT] = {0};

	for (guint i = 0; i < section->fields->len; i++) {
		const struct ini_field *field =
			&g_array_index(section->fields, struct ini_field, i);
		const int key = text_find_name(key_names, KEY_COUNT, field->key);

		*line = field->line;
		if (key < 0)
			return error_set(
				err,
				"unknown key '%s'; use arch, layout, case, verdict, register, "
				"optional or reason",
				field->key);
		if (lines[key])
			return error_set(err, "'%s' was already given on line %u", field->key,
					 lines[key]);
		lines[key] = field->line;
		if (!read_value(entry, (enum key)key, field->value, err))
			return false;
	}
	*line = section->line;
	for (int key = 0; key < KEY_COUNT; key++) {
		if (!lines[key] && key != KEY_REGISTER && key != KEY_OPTIONAL && key != KEY_CASE &&
		    (key != KEY_LAYOUT || !lines[KEY_CASE]))
			return error_set(err, "this entry has no '%s'", key_names[key]);
	}
	*line = lines[KEY_REASON];
	if (!drafts_allowed && g_ascii_strcasecmp(entry->reason, UNWRITTEN_REASON) == 0)
		return error_set(err,
				 "the reason is still " UNWRITTEN_REASON
				 "; trace the cause with 'framecheck explain' and write it here");
	*line = lines[KEY_REGISTER] ? lines[KEY_REGISTER] : section->line;
	return check_registers(entry, err);
}

static bool read_entries(struct expectations *expectations, bool drafts_allowed,
			 struct fc_error *err)
{
	g_autoptr(GPtrArray) sections = inifile_read(expectations->path, err);
	unsigned line;

	for (guint i = 0; sections && i < sections->len; i++) {
		const struct ini_section *section = sections->pdata[i];
		struct expectation *entry = g_new0(struct expectation, 1);

		*entry = (struct expectation){.title = g_intern_string(section->title),
					      .first_line = section->line,
					      .last_line = section->last_line,
					      .arches = g_ptr_array_new()};
		g_ptr_array_add(expectations->entries, entry);
		if (!read_entry(entry, section, drafts_allowed, &line, err))
			return error_prefix(err, "%s:%u", expectations->path, line);
	}
	return sections;
}

/* NAME.HOST, or plain NAME for a file that holds on every host. libdw's support depends on its
 * host. */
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
				       bool drafts_allowed, struct fc_error *err)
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
	expectations->entries = g_ptr_array_new_with_free_func(entry_destroy);
	if (!expectations->exists || read_entries(expectations, drafts_allowed, err))
		expectations->pins = pins_read(expectations->pins_path, err);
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

struct regset expectation_regs(const struct expectation *entry, const struct arch *arch,
			       uint64_t settings)
{
	struct regset regs = {0};

	if (!(entry->settings & settings) || !g_ptr_array_find(entry->arches, arch, NULL))
		return regs;
	for (size_t i = 0; entry->registers && entry->registers[i]; i++)
		reglist_add(arch, entry->registers[i], &regs);
	return entry->registers ? regs : regset_of(REG_PC);
}

static bool covers(const struct expectation *entry, const struct finding *finding)
{
	return entry->verdict == finding->verdict &&
	       regset_has(expectation_regs(entry, finding->cell.arch, cell_setting(&finding->cell)),
			  finding->reg);
}

const struct expectation *expectations_match(const struct expectations *expectations,
					     const struct finding *finding)
{
	for (guint i = 0; i < expectations->entries->len; i++) {
		if (covers(expectations->entries->pdata[i], finding))
			return expectations->entries->pdata[i];
	}
	return NULL;
}

bool expectation_is_pinned(const struct expectations *expectations, const struct expectation *entry)
{
	for (GTreeNode *node = g_tree_node_first(expectations->pins); node;
	     node = g_tree_node_next(node)) {
		const struct pinned_recording *recording = g_tree_node_value(node);

		for (guint i = 0; i < recording->pins->len; i++) {
			const struct pin *pin = &g_array_index(recording->pins, struct pin, i);

			if (pin->verdict == entry->verdict &&
			    regset_any(
				    regset_and(pin->regs, expectation_regs(entry, recording->arch,
									   pin->settings))))
				return true;
		}
	}
	return false;
}

const struct cell *expectation_unmet_in(const struct expectation *entry,
					const struct results *results, const char *unwinder)
{
	for (guint i = 0; i < results->findings->len; i++) {
		const struct finding *finding = results->findings->pdata[i];

		if (finding->cell.unwinder == unwinder && !finding->stale && covers(entry, finding))
			return NULL;
	}
	for (guint i = 0; i < results->tallies->len; i++) {
		const struct tally *tally = results->tallies->pdata[i];

		if (tally->cell.unwinder == unwinder && tally_judged(tally) &&
		    regset_any(
			    expectation_regs(entry, tally->cell.arch, cell_setting(&tally->cell))))
			return &tally->cell;
	}
	return NULL;
}

#include "harness/judge/pins.h"

#include "harness/base/inifile.h"
#include "harness/base/outfile.h"
#include "harness/base/text.h"
#include "harness/judge/reglist.h"

static void pin_clear(void *data)
{
	g_array_unref(((struct pin *)data)->samples);
}

static void recording_destroy(void *data)
{
	g_array_unref(((struct pinned_recording *)data)->pins);
	g_free(data);
}

static int compare_keys(const void *left, const void *right, UNUSED void *context)
{
	return g_ascii_strcasecmp(left, right);
}

GTree *pins_create(void)
{
	return g_tree_new_full(compare_keys, NULL, g_free, recording_destroy);
}

struct pinned_recording *pins_recording(GTree *pins, const char *key, const struct arch *arch)
{
	struct pinned_recording *recording = g_tree_lookup(pins, key);

	if (!recording) {
		recording = g_new(struct pinned_recording, 1);
		*recording = (struct pinned_recording){
			arch, g_array_new(FALSE, FALSE, sizeof(struct pin))};
		g_array_set_clear_func(recording->pins, pin_clear);
		g_tree_insert(pins, g_strdup(key), recording);
	}
	return recording;
}

static bool read_setting(uint64_t *settings, const char *word, struct fc_error *err)
{
	struct fc_error no_case;
	unsigned layouts = 0;
	uint64_t cases = 0;
	const bool known =
		case_set_add(&cases, word, &no_case) || layout_set_add(&layouts, word, err);

	*settings |= layouts | settings_of_cases(cases);
	return known;
}

/* "VERDICT [REGISTER...] in LAYOUT-OR-CASE... = SAMPLES" */
static bool read_pin(struct pinned_recording *recording, const struct ini_field *field,
		     struct fc_error *err)
{
	g_auto(GStrv) words = text_split_list(field->key);
	const int verdict = words[0] ? text_find_name(verdict_names, FAULT_KINDS, words[0]) : -1;
	struct pin pin = {.verdict = (enum verdict)verdict};
	size_t i = 1;

	if (verdict < 0)
		return error_set(err, "'%s' does not start with a verdict", field->key);
	for (; words[i] && strcmp(words[i], "in") != 0; i++) {
		if (!reglist_add(recording->arch, words[i], &pin.regs))
			return error_set(err, "%s has no register '%s'", recording->arch->name,
					 words[i]);
	}
	while (words[i] && words[++i]) {
		if (!read_setting(&pin.settings, words[i], err))
			return false;
	}
	if (!verdict_names_register(pin.verdict))
		pin.regs = regset_of(REG_PC);
	pin.samples = pin.settings && regset_any(pin.regs) ? ranges_parse(field->value) : NULL;
	if (!pin.samples)
		return error_set(err, "expected VERDICT REGISTERS in LAYOUTS = SAMPLES");
	g_array_append_val(recording->pins, pin);
	return true;
}

/* "[ARCH KEY]" */
static bool read_recording(GTree *pins, const struct ini_section *section, unsigned *line,
			   struct fc_error *err)
{
	g_auto(GStrv) words = text_split_list(section->title);
	const struct arch *arch = g_strv_length(words) == 2 ? arch_by_name(words[0]) : NULL;

	*line = section->line;
	if (!arch)
		return error_set(err, "expected [ARCHITECTURE RECORDING]");
	struct pinned_recording *recording = pins_recording(pins, words[1], arch);

	for (guint i = 0; i < section->fields->len; i++) {
		const struct ini_field *field =
			&g_array_index(section->fields, struct ini_field, i);

		*line = field->line;
		if (!read_pin(recording, field, err))
			return false;
	}
	return true;
}

GTree *pins_read(const char *path, struct fc_error *err)
{
	g_autoptr(GTree) pins = pins_create();
	unsigned line;

	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return g_steal_pointer(&pins);
	g_autoptr(GPtrArray) sections = inifile_read(path, err);

	for (guint i = 0; sections && i < sections->len; i++) {
		if (!read_recording(pins, sections->pdata[i], &line, err)) {
			error_add_context(err, "%s:%u", path, line);
			return NULL;
		}
	}
	return sections ? g_steal_pointer(&pins) : NULL;
}

struct line {
	enum verdict verdict;
	struct regset regs;
	uint64_t settings;
	char *samples;
};

static void line_clear(void *data)
{
	g_free(((struct line *)data)->samples);
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	if (a->verdict != b->verdict)
		return (int)a->verdict - (int)b->verdict;
	if (a->settings != b->settings)
		return a->settings > b->settings ? -1 : 1;
	return regset_next(a->regs, 0) - regset_next(b->regs, 0);
}

/* Joins LINE to one with the same samples and the same registers, or settings if BY_SETTINGS. */
static void merge_line(GArray *lines, const struct line *line, bool by_settings)
{
	for (guint i = 0; i < lines->len; i++) {
		struct line *other = &g_array_index(lines, struct line, i);

		if (other->verdict == line->verdict && strcmp(other->samples, line->samples) == 0 &&
		    (by_settings ? other->settings == line->settings
				 : regset_equal(other->regs, line->regs))) {
			other->regs = regset_or(other->regs, line->regs);
			other->settings |= line->settings;
			return;
		}
	}
	g_array_append_vals(
		lines,
		&(struct line){line->verdict, line->regs, line->settings, g_strdup(line->samples)},
		1);
}

static char *settings_text(uint64_t settings)
{
	const unsigned set = settings & ALL_LAYOUTS;
	g_autofree char *layouts = set == ALL_LAYOUTS ? g_strdup("all") : layout_set_text(set, " ");
	g_autofree char *cases = case_set_text(cases_of_settings(settings), " ");

	return g_strstrip(g_strjoin(" ", layouts, cases, NULL));
}

static gboolean write_recording(void *key, void *value, void *text)
{
	const struct pinned_recording *recording = value;
	g_autoptr(GArray) single = g_array_new(FALSE, FALSE, sizeof(struct line));
	g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(struct line));

	g_array_set_clear_func(single, line_clear);
	g_array_set_clear_func(lines, line_clear);
	for (guint i = 0; i < recording->pins->len; i++) {
		const struct pin *pin = &g_array_index(recording->pins, struct pin, i);
		g_autofree char *samples = ranges_text(pin->samples);

		regset_each (reg, pin->regs) {
			if (pin->settings)
				merge_line(single,
					   &(struct line){pin->verdict, regset_of(reg),
							  pin->settings, samples},
					   false);
		}
	}
	for (guint i = 0; i < single->len; i++)
		merge_line(lines, &g_array_index(single, struct line, i), true);
	g_array_sort(lines, compare_lines);
	g_string_append_printf(text, "[%s %s]\n", recording->arch->name, (char *)key);
	for (guint i = 0; i < lines->len; i++) {
		const struct line *line = &g_array_index(lines, struct line, i);
		g_autofree char *regs = reglist_text(recording->arch, line->regs, " ");
		g_autofree char *settings = settings_text(line->settings);
		const bool named = verdict_names_register(line->verdict);

		g_string_append_printf(text, "%s%s%s in %s = %s\n", verdict_names[line->verdict],
				       named ? " " : "", named ? regs : "", settings,
				       line->samples);
	}
	return FALSE;
}

bool pins_write(GTree *pins, const char *path, struct fc_error *err)
{
	g_autoptr(GString) text = g_string_new("# Written by 'framecheck expect': the samples in "
					       "which each expected finding occurs.\n");

	g_tree_foreach(pins, write_recording, text);
	return outfile_save(path, text->str, text->len, err);
}

void pins_for_sample(const struct pinned_recording *recording, uint64_t setting, uint64_t sample,
		     struct regset pinned[FAULT_KINDS])
{
	memset(pinned, 0, FAULT_KINDS * sizeof(*pinned));
	for (guint i = 0; recording && i < recording->pins->len; i++) {
		const struct pin *pin = &g_array_index(recording->pins, struct pin, i);

		if (pin->settings & setting && ranges_contain(pin->samples, sample))
			pinned[pin->verdict] = regset_or(pinned[pin->verdict], pin->regs);
	}
}

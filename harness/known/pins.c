#include "harness/known/pins.h"

#include "harness/base/inifile.h"
#include "harness/base/outfile.h"
#include "harness/base/text.h"
#include "harness/known/reglist.h"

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

/* "VERDICT [REGISTER...] in LAYOUT-OR-CASE... = SAMPLES" */
static bool read_pin(struct pinned_recording *recording, const struct ini_field *field,
		     const GPtrArray *all, struct fc_error *err)
{
	g_auto(GStrv) words = text_split_list(field->key);
	const int verdict = words[0] ? text_find_name(verdict_names, FAULT_KINDS, words[0]) : -1;
	g_autoptr(GPtrArray) settings = g_ptr_array_new();
	g_autoptr(GArray) samples = ranges_create();
	struct regset regs = {0};
	size_t i = 1;

	if (verdict < 0)
		return error_set(err, "'%s' does not start with a verdict", field->key);
	for (; words[i] && strcmp(words[i], "in") != 0; i++) {
		if (!reglist_add(recording->arch, words[i], &regs))
			return error_set(err, "%s has no register '%s'", recording->arch->name,
					 words[i]);
	}
	while (words[i] && words[++i]) {
		if (!settings_choose(settings, all, words[i], false, err) &&
		    !settings_choose(settings, all, words[i], true, err))
			return false;
	}
	regs = verdict_names_register(verdict) ? regs : regset_of(REG_PC);
	if (!settings->len || !regset_any(regs) || !ranges_add_text(samples, field->value))
		return error_set(err, "expected VERDICT REGISTERS in LAYOUTS = SAMPLES");
	for (guint k = 0; k < settings->len; k++) {
		regset_each (reg, regs)
			g_array_append_vals(recording->pins,
					    &(struct pin){.setting = settings->pdata[k],
							  .verdict = verdict,
							  .reg = reg,
							  .samples = g_array_ref(samples)},
					    1);
	}
	return true;
}

/* "[ARCH KEY]" */
static bool read_recording(GTree *pins, const struct ini_section *section,
			   const GPtrArray *settings, unsigned *line, struct fc_error *err)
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
		if (!read_pin(recording, field, settings, err))
			return false;
	}
	return true;
}

GTree *pins_read(const char *path, const GPtrArray *settings, struct fc_error *err)
{
	g_autoptr(GTree) pins = pins_create();
	unsigned line;

	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return g_steal_pointer(&pins);
	g_autoptr(GPtrArray) sections = inifile_read(path, err);

	for (guint i = 0; sections && i < sections->len; i++) {
		if (!read_recording(pins, sections->pdata[i], settings, &line, err)) {
			error_add_context(err, "%s:%u", path, line);
			return NULL;
		}
	}
	return sections ? g_steal_pointer(&pins) : NULL;
}

/* Pins that differ only in register and setting share a line. */
struct line {
	enum verdict verdict;
	char *samples;
	struct regset regs;
	GPtrArray *settings;
};

static void line_clear(void *data)
{
	g_free(((struct line *)data)->samples);
	g_ptr_array_unref(((struct line *)data)->settings);
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return (int)a->verdict - (int)b->verdict ?: regset_next(a->regs, 0) - regset_next(b->regs, 0) ?: strcmp(a->samples, b->samples);
}

/* One line for each register and set of samples, in the order of compare_lines(). */
static GArray *lines_of(const struct pinned_recording *recording, const GPtrArray *settings)
{
	GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct line));

	g_array_set_clear_func(lines, line_clear);
	for (guint s = 0; s < settings->len; s++) {
		for (guint i = 0; i < recording->pins->len; i++) {
			const struct pin *pin = &g_array_index(recording->pins, struct pin, i);

			if (pin->setting != settings->pdata[s])
				continue;
			struct line line = {.verdict = pin->verdict,
					    .samples = ranges_text(pin->samples),
					    .regs = regset_of(pin->reg),
					    .settings = g_ptr_array_new()};
			guint at;

			if (g_array_binary_search(lines, &line, compare_lines, &at)) {
				g_ptr_array_add(g_array_index(lines, struct line, at).settings,
						settings->pdata[s]);
				line_clear(&line);
			} else {
				g_ptr_array_add(line.settings, settings->pdata[s]);
				g_array_sort(g_array_append_val(lines, line), compare_lines);
			}
		}
	}
	return lines;
}

static void write_recording(GString *text, const struct pinned_recording *recording,
			    const GPtrArray *settings)
{
	g_autoptr(GArray) lines = lines_of(recording, settings);

	for (; lines->len; g_array_remove_index(lines, 0)) {
		struct line *line = &g_array_index(lines, struct line, 0);
		g_autofree char *where = settings_text(line->settings, " ", "all");

		for (guint i = lines->len; i-- > 1;) {
			const struct line *other = &g_array_index(lines, struct line, i);
			g_autofree char *there = settings_text(other->settings, " ", "all");

			if (other->verdict == line->verdict &&
			    strcmp(other->samples, line->samples) == 0 &&
			    strcmp(there, where) == 0) {
				line->regs = regset_or(line->regs, other->regs);
				g_array_remove_index(lines, i);
			}
		}
		g_autofree char *regs = reglist_text(recording->arch, line->regs, " ");
		const bool named = verdict_names_register(line->verdict);

		g_string_append_printf(text, "%s%s%s in %s = %s\n", verdict_names[line->verdict],
				       named ? " " : "", named ? regs : "", where, line->samples);
	}
}

bool pins_write(GTree *pins, const char *path, const GPtrArray *settings, struct fc_error *err)
{
	g_autoptr(GString) text = g_string_new("# Written by 'framecheck expect': the samples in "
					       "which each expected finding occurs.\n");

	for (GTreeNode *node = g_tree_node_first(pins); node; node = g_tree_node_next(node)) {
		const struct pinned_recording *recording = g_tree_node_value(node);

		g_string_append_printf(text, "[%s %s]\n", recording->arch->name,
				       (char *)g_tree_node_key(node));
		write_recording(text, recording, settings);
	}
	return outfile_save(path, text->str, text->len, err);
}

#include "harness/known/pins.h"

#include "harness/base/inifile.h"
#include "harness/base/outfile.h"
#include "harness/base/text.h"
#include "harness/results/reglist.h"
#include "harness/subject/layout.h"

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

struct pins *pins_create(void)
{
	struct pins *pins = g_new0(struct pins, 1);

	pins->recordings = g_tree_new_full(compare_keys, NULL, g_free, recording_destroy);
	pins->declared.tables = USUAL_TABLES;
	pins->declared.supported = g_array_new(FALSE, FALSE, sizeof(struct arch_support));
	return pins;
}

void pins_destroy(struct pins *pins)
{
	if (!pins)
		return;
	g_tree_unref(pins->recordings);
	description_deinit(&pins->declared);
	g_free(pins);
}

struct pinned_recording *pins_recording(struct pins *pins, const char *key, const struct arch *arch)
{
	struct pinned_recording *recording = g_tree_lookup(pins->recordings, key);

	if (!recording) {
		recording = g_new(struct pinned_recording, 1);
		*recording = (struct pinned_recording){
			arch, g_array_new(FALSE, FALSE, sizeof(struct pin))};
		g_array_set_clear_func(recording->pins, pin_clear);
		g_tree_insert(pins->recordings, g_strdup(key), recording);
	}
	return recording;
}

/* "2", "2-5" or "2-end" */
static bool read_frames(struct pin *pin, const char *word)
{
	g_auto(GStrv) ends = g_strsplit(word ?: "", "-", 2);
	const bool to_end = ends[0] && ends[1] && g_ascii_strcasecmp(ends[1], "end") == 0;
	uint64_t first, last = PIN_TO_END;

	if (!ends[0] || !text_to_number(ends[0], INT32_MAX, &first) ||
	    (!to_end && !text_to_number(ends[1] ?: ends[0], INT32_MAX, &last)))
		return false;
	pin->first = first;
	pin->last = last;
	return first <= last;
}

static bool read_count(int *count, const char *word)
{
	gint64 value;

	if (!word ||
	    !g_ascii_string_to_signed(word, 10, INT32_MIN / 2, INT32_MAX / 2, &value, NULL))
		return false;
	*count = (int)value;
	return true;
}

/* "VERDICT [REGISTER...] [at FRAMES] in LAYOUT-OR-CASE... = SAMPLES" or "extras FRAMES POINTS in
 * ..." */
static bool read_pin(struct pinned_recording *recording, const struct ini_field *field,
		     const GPtrArray *all, struct fc_error *err)
{
	g_auto(GStrv) words = text_split_list(field->key);
	const bool is_extras = words[0] && g_ascii_strcasecmp(words[0], "extras") == 0;
	const int verdict = is_extras ? VERDICT_REGRESSED
				      : text_find_name(verdict_names, FAULT_KINDS, words[0] ?: "");
	g_autoptr(GPtrArray) settings = g_ptr_array_new();
	g_autoptr(GArray) samples = ranges_create();
	struct pin pin = {.verdict = verdict, .first = NO_FRAME, .last = NO_FRAME};
	size_t i = is_extras ? 3 : 1;

	if (verdict == VERDICT_REGRESSED &&
	    !(is_extras && read_count(&pin.extras.frames, words[1]) &&
	      read_count(&pin.extras.points, words[2])))
		return error_set(err, "expected extras FRAMES POINTS in LAYOUTS = SAMPLES");
	if (verdict < 0)
		return error_set(err, "'%s' does not start with a verdict", field->key);
	for (; words[i] && strcmp(words[i], "in") != 0; i++) {
		/* mips has a register of that name, but no digit ever follows it. */
		if (g_ascii_strcasecmp(words[i], "at") == 0 && read_frames(&pin, words[i + 1]))
			i++;
		else if (!reglist_add(recording->arch, words[i], &pin.regs))
			return error_set(err, "%s has no register '%s'", recording->arch->name,
					 words[i]);
	}
	while (words[i] && words[++i]) {
		if (!settings_choose(settings, all, words[i], false, err) &&
		    !settings_choose(settings, all, words[i], true, err))
			return false;
	}
	pin.regs = verdict_names_register(verdict) ? pin.regs : regset_of(REG_PC);
	if (!settings->len || !regset_any(pin.regs) || !ranges_add_text(samples, field->value))
		return error_set(err, "expected VERDICT REGISTERS at FRAMES in LAYOUTS = SAMPLES");
	for (guint k = 0; k < settings->len; k++) {
		pin.setting = settings->pdata[k];
		pin.samples = g_array_ref(samples);
		g_array_append_val(recording->pins, pin);
	}
	return true;
}

static bool read_declared_word(struct description *declared, struct arch_support *support,
			       const char *key, const char *word)
{
	const int layout = text_find_name(layout_names, LAYOUT_COUNT, word);
	uint64_t bytes;

	if (support->arch)
		return reglist_add(support->arch, word, &support->regs);
	if (strcmp(key, "tables") == 0)
		return tables_add(&declared->tables, word);
	if (strcmp(key, "medium") == 0)
		return description_set_medium(declared, word);
	if (strcmp(key, "stack-bytes") == 0 && text_to_number(word, INT32_MAX, &bytes))
		return (declared->stack_bytes = bytes);
	if (strcmp(key, "layouts") == 0 && layout >= 0)
		return (declared->layouts |= 1U << layout);
	return strcmp(key, "abilities") == 0 && description_add_ability(declared, word);
}

/* One of the lines that write_declared() writes. */
static bool read_declared(struct description *declared, const struct ini_field *field,
			  struct fc_error *err)
{
	g_auto(GStrv) words = text_split_list(field->value);
	struct arch_support support = {.arch = arch_by_name(field->key)};

	if (strcmp(field->key, "tables") == 0)
		declared->tables = 0;
	for (char **word = words; *word; word++) {
		if (!read_declared_word(declared, &support, field->key, *word))
			return error_set(err,
					 "nothing can declare '%s' as '%s'; write this file again "
					 "with 'framecheck expect'",
					 *word, field->key);
	}
	if (support.arch)
		g_array_append_val(declared->supported, support);
	return true;
}

/* "[ARCH KEY]", or "[declared]" */
static bool read_section(struct pins *pins, const struct ini_section *section,
			 const GPtrArray *settings, unsigned *line, struct fc_error *err)
{
	g_auto(GStrv) words = text_split_list(section->title);
	const struct arch *arch = g_strv_length(words) == 2 ? arch_by_name(words[0]) : NULL;

	*line = section->line;
	if (!arch && g_ascii_strcasecmp(section->title, "declared") != 0)
		return error_set(err, "expected [ARCHITECTURE RECORDING]");
	struct pinned_recording *recording = arch ? pins_recording(pins, words[1], arch) : NULL;

	for (guint i = 0; i < section->fields->len; i++) {
		const struct ini_field *field =
			&g_array_index(section->fields, struct ini_field, i);

		*line = field->line;
		if (!arch && strcmp(field->key, "recordings") == 0 &&
		    g_ascii_strcasecmp(field->value, "some") == 0)
			pins->is_partial = true;
		else if (arch ? !read_pin(recording, field, settings, err)
			      : !read_declared(&pins->declared, field, err))
			return false;
	}
	return true;
}

struct pins *pins_read(const char *path, const GPtrArray *settings, struct fc_error *err)
{
	AUTO(pins) pins = pins_create();
	unsigned line;

	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return g_steal_pointer(&pins);
	g_autoptr(GPtrArray) sections = inifile_read(path, err);

	for (guint i = 0; sections && i < sections->len; i++) {
		if (!read_section(pins, sections->pdata[i], settings, &line, err)) {
			error_add_context(err, "%s:%u", path, line);
			return NULL;
		}
	}
	return sections ? g_steal_pointer(&pins) : NULL;
}

/* Pins that differ only in setting, or then only in register, share a line. */
struct line {
	struct pin pin;
	char *samples, *where;
	GPtrArray *settings;
};

static void line_clear(void *data)
{
	g_free(((struct line *)data)->samples);
	g_free(((struct line *)data)->where);
	g_ptr_array_unref(((struct line *)data)->settings);
}

static int compare_frames(size_t a, size_t b)
{
	return (a > b) - (a < b);
}

static int compare_but_for_registers(const struct line *a, const struct line *b)
{
	int order = (int)a->pin.verdict - (int)b->pin.verdict;

	order = order ?: extras_compare(a->pin.extras, b->pin.extras);
	order = order ?: compare_frames(a->pin.first, b->pin.first);
	order = order ?: compare_frames(a->pin.last, b->pin.last);
	order = order ?: strcmp(a->samples, b->samples);
	return order ?: g_strcmp0(a->where, b->where);
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return compare_but_for_registers(a, b)
		       ?: regset_next(a->pin.regs, 0) - regset_next(b->pin.regs, 0);
}

/* One line for each register, frames and samples, in the order of compare_lines(). */
static GArray *lines_of(const struct pinned_recording *recording, const GPtrArray *settings)
{
	GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct line));

	g_array_set_clear_func(lines, line_clear);
	for (guint s = 0; s < settings->len; s++) {
		for (guint i = 0; i < recording->pins->len; i++) {
			const struct pin *pin = &g_array_index(recording->pins, struct pin, i);

			if (pin->setting != settings->pdata[s])
				continue;
			regset_each (reg, pin->regs) {
				struct line line = {.pin = *pin,
						    .samples = ranges_text(pin->samples),
						    .settings = g_ptr_array_new()};

				line.pin.regs = regset_of(reg);
				g_ptr_array_add(line.settings, settings->pdata[s]);
				g_array_append_val(lines, line);
			}
		}
	}
	g_array_sort(lines, compare_lines); /* it is stable */
	for (guint i = lines->len; i-- > 0;) {
		struct line *line = &g_array_index(lines, struct line, i);

		if (i && compare_lines(line - 1, line) == 0) {
			g_ptr_array_extend(line[-1].settings, line->settings, NULL, NULL);
			g_array_remove_index_fast(lines, i);
		} else {
			line->where = settings_text(line->settings, " ", "all");
		}
	}
	g_array_sort(lines, compare_lines);
	return lines;
}

static void write_recording(GString *text, const struct pinned_recording *recording,
			    const GPtrArray *settings)
{
	g_autoptr(GArray) lines = lines_of(recording, settings);

	for (guint i = 0; i < lines->len; i++) {
		struct line *line = &g_array_index(lines, struct line, i);
		const struct pin *pin = &line->pin;

		if (i + 1 < lines->len && compare_but_for_registers(line, line + 1) == 0) {
			line[1].pin.regs = regset_or(line[1].pin.regs, pin->regs);
			continue;
		}
		g_autofree char *regs = reglist_text(recording->arch, pin->regs, " ");

		if (pin->verdict == VERDICT_REGRESSED)
			g_string_append_printf(text, "extras %d %d", pin->extras.frames,
					       pin->extras.points);
		else
			g_string_append(text, verdict_names[pin->verdict]);
		if (verdict_names_register(pin->verdict))
			g_string_append_printf(text, " %s", regs);
		if (pin->first != NO_FRAME)
			g_string_append_printf(text,
					       pin->last == PIN_TO_END ? " at %zu-end" : " at %zu",
					       pin->first);
		if (pin->last != pin->first && pin->last != PIN_TO_END)
			g_string_append_printf(text, "-%zu", pin->last);
		g_string_append_printf(text, " in %s = %s\n", line->where, line->samples);
	}
}

static void write_declared(GString *text, const struct description *declared)
{
	g_autofree char *abilities = abilities_text(description_abilities(declared));

	g_string_append(text, "[declared]\nlayouts =");
	for (int layout = 0; layout < LAYOUT_COUNT; layout++) {
		if (declared->layouts >> layout & 1)
			g_string_append_printf(text, " %s", layout_names[layout]);
	}
	g_string_append_printf(text, "\nabilities =%s%s\n", *abilities ? " " : "", abilities);
	g_autofree char *tables = tables_text(declared->tables);

	if (declared->tables != USUAL_TABLES)
		g_string_append_printf(text, "tables = %s\n", tables);
	if (declared->medium != MEDIUM_SAMPLE)
		g_string_append_printf(text, "medium = %s\n", medium_names[declared->medium]);
	if (declared->stack_bytes)
		g_string_append_printf(text, "stack-bytes = %zu\n", declared->stack_bytes);
	for (guint i = 0; i < declared->supported->len; i++) {
		const struct arch_support *support =
			&g_array_index(declared->supported, struct arch_support, i);
		g_autofree char *regs =
			reglist_text(support->arch, regs_declared_whole(support), " ");

		g_string_append_printf(text, "%s = %s\n", support->arch->name, regs);
	}
}

bool pins_write(const struct pins *pins, const struct description *declared, const char *path,
		const GPtrArray *settings, struct fc_error *err)
{
	g_autoptr(GString) text = g_string_new(
		"# Written by 'framecheck expect': what the adapter "
		"declared, where each expected fault occurs, and what it gets right unasked.\n");

	g_string_append(text, pins->comments ?: "");
	write_declared(text, declared);
	g_string_append(text, pins->is_partial ? "recordings = some\n" : "");
	for (GTreeNode *node = g_tree_node_first(pins->recordings); node;
	     node = g_tree_node_next(node)) {
		const struct pinned_recording *recording = g_tree_node_value(node);

		g_string_append_printf(text, "[%s %s]\n", recording->arch->name,
				       (char *)g_tree_node_key(node));
		write_recording(text, recording, settings);
	}
	return outfile_save(path, text->str, text->len, err);
}

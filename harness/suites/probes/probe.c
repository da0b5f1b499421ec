#include "harness/suites/probes/probe.h"

#include "harness/base/home.h"
#include "harness/base/text.h"
#include "harness/checker/step.h"
#include "harness/format/reader.h"
#include "harness/results/reglist.h"

static void probe_destroy(void *probe)
{
	g_ptr_array_unref(((struct probe *)probe)->samples);
	g_free(probe);
}

struct probe_set *probe_set_create(void)
{
	const struct probe_set set = {
		.probes = g_ptr_array_new_with_free_func(probe_destroy),
		.recordings = recordings_create(),
		.samples = g_ptr_array_new_with_free_func((GDestroyNotify)sample_destroy)};

	return g_memdup2(&set, sizeof(set));
}

void probe_set_destroy(struct probe_set *set)
{
	if (!set)
		return;
	g_ptr_array_unref(set->probes);
	g_ptr_array_unref(set->recordings);
	g_ptr_array_unref(set->samples);
	g_free(set);
}

char *probes_folder(void)
{
	g_autofree char *corpus = home_corpus();
	g_autofree char *folder = g_build_filename(corpus ?: "corpus", "probes", NULL);

	return g_file_test(folder, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&folder) : NULL;
}

/* A function, a pattern of functions, or a range of pcs or of sample numbers. */
struct place {
	const char *text; /* or NULL */
	bool is_range, is_pattern;
	uint64_t first, last;
};

/* How one probe's words choose among a recording's samples, and those that they have met. */
struct choice {
	struct probe *probe;
	const char *line;
	char **words;
	struct place in, after;
	const char *pc;
	bool is_back, has_left_caller;
	uint64_t most;
	const struct sample *callee; /* with `back`, the latest in the function */
	GPtrArray *found;
};

static void choice_clear(void *choice)
{
	g_strfreev(((struct choice *)choice)->words);
	g_ptr_array_unref(((struct choice *)choice)->found);
}

/* "0x10-0x20", or "12" */
static bool parse_range(const char *text, uint64_t *first, uint64_t *last)
{
	g_auto(GStrv) ends = g_strsplit(text, "-", 2);

	return ends[0] && text_to_number(ends[0], UINT64_MAX, first) &&
	       text_to_number(ends[1] ?: ends[0], UINT64_MAX, last);
}

static struct place place_of(const char *text)
{
	struct place place = {.text = text, .is_pattern = strpbrk(text, "*?")};

	place.is_range = parse_range(text + (*text == '#'), &place.first, &place.last);
	return place;
}

static bool place_holds(const struct place *place, const struct sample *sample,
			const char *function)
{
	if (!place->text)
		return false;
	const uint64_t key =
		*place->text == '#' ? sample->number : sample->sampled.regs.value[REG_PC];

	return place->is_range	   ? place->first <= key && key <= place->last
	       : place->is_pattern ? g_pattern_match_simple(place->text, function)
				   : strcmp(place->text, function) == 0;
}

/* Whether SAMPLE was taken in the frame that is the caller of CALLEE's first. */
static bool is_in_caller(const struct sample *sample, const struct sample *callee)
{
	return sample_has_truth(sample) && sample->frame_count > 1 &&
	       sample->frame_count + 1 == callee->frame_count &&
	       sample->frames[1]->regs.value[REG_PC] == callee->frames[2]->regs.value[REG_PC];
}

/* Whether CHOICE holds on to SAMPLE. With `back` it takes the first run after the last return. */
static bool offer(struct choice *choice, struct sample *sample, const char *function)
{
	const bool is_after = sample_has_truth(sample) && !choice->probe->after &&
			      place_holds(&choice->after, sample, function);
	const bool is_in = sample_has_truth(sample) && place_holds(&choice->in, sample, function);
	bool is_found = is_in;

	if (is_after)
		choice->probe->after = sample;
	if (choice->is_back && is_in) {
		choice->callee = sample;
		choice->has_left_caller = is_found = false;
		g_ptr_array_set_size(choice->found, 0);
	} else if (choice->is_back) {
		is_found = choice->callee && !choice->has_left_caller &&
			   is_in_caller(sample, choice->callee);
		choice->has_left_caller |= !is_found && choice->found->len;
	}
	if (is_found)
		g_ptr_array_add(choice->found, sample);
	return is_after || is_in || is_found;
}

static bool choose_samples(const struct choice *choice, struct fc_error *err)
{
	struct probe *probe = choice->probe;
	const GPtrArray *all = choice->found;
	const uint64_t count = choice->pc ? 1 : MIN(choice->most, all->len);

	if (!all->len || (choice->after.text && !probe->after))
		return error_set(err, "no sample is in %s",
				 all->len	   ? choice->after.text
				 : choice->is_back ? "its caller"
						   : choice->in.text);
	for (uint64_t i = 0; i < count; i++) {
		struct sample *sample =
			all->pdata[g_strcmp0(choice->pc, "last") == 0
					   ? all->len - 1
					   : i * (all->len - 1) / MAX(count - 1, 1)];

		if (probe->frame != PROBE_TO_END && probe->frame > sample->frame_count)
			return error_set(err, "sample %" G_GUINT64_FORMAT " has no frame %zu",
					 sample->number, probe->frame);
		g_ptr_array_add(probe->samples, sample);
	}
	return true;
}

static bool add_register(struct probe *probe, const char *name)
{
	static const char *const class_names[] = {"integer", "float", "vector", "field"};
	const struct arch *arch = probe->recording->arch;
	const int class = text_find_name(class_names, ARRAY_LEN(class_names), name);
	struct checker c;
	uint64_t number;

	checker_init(&c, arch, 0);
	const struct regset classes[] = {
		regset_minus(c.preserved, regset_or(c.floats, regset_or(c.vectors, c.fields))),
		c.floats, c.vectors, c.fields};

	if (class >= 0)
		probe->regs = regset_or(probe->regs, regset_and(classes[class], c.preserved));
	else if (text_to_number(name, INT32_MAX, &number) &&
		 arch_reg_by_dwarf(arch, (int)number) >= 0)
		regset_add(&probe->regs, arch_reg_by_dwarf(arch, (int)number));
	else
		return reglist_add(arch, name, &probe->regs);
	return true;
}

static bool add_need(struct probe *probe, const char *name)
{
	if (requirement_named(name) >= 0)
		features_add(&probe->needs, requirement_named(name));
	return requirement_named(name) >= 0;
}

static bool add_each(struct probe *probe, const char *list,
		     bool (*add)(struct probe *, const char *))
{
	g_auto(GStrv) names = text_split_list(list);
	bool added = true;

	for (char **name = names; *name; name++)
		added &= add(probe, *name);
	return added;
}

static bool read_size(const char *text, size_t *size)
{
	uint64_t number = 0;
	const bool is_number = text_to_number(text, INT32_MAX, &number);

	*size = number;
	return is_number;
}

/* Cuts WORD at its sign of equality. */
static bool take_word(struct probe *probe, struct choice *choice, char *word)
{
	char *value = strchrnul(word, '=');

	if (*value)
		*value++ = '\0';
	if (strcmp(word, "in") == 0)
		return *(choice->in = place_of(value)).text;
	if (strcmp(word, "for-pcs") == 0)
		return probe->is_for_pcs = true;
	if (strcmp(word, "back") == 0)
		return choice->is_back = true;
	if (strcmp(word, "after") == 0)
		return *(choice->after = place_of(value)).text;
	if (strcmp(word, "pc") == 0)
		return strcmp(choice->pc = value, "first") == 0 || strcmp(value, "last") == 0;
	if (strcmp(word, "most") == 0)
		return text_to_number(value, INT32_MAX, &choice->most) && choice->most;
	if (strcmp(word, "frame") == 0)
		return strcmp(value, "end") == 0 || read_size(value, &probe->frame);
	if (strcmp(word, "stack-bytes") == 0)
		return read_size(value, &probe->stack_bytes);
	if (strcmp(word, "regs") == 0)
		return add_each(probe, value, add_register);
	if (strcmp(word, "needs") == 0)
		return add_each(probe, value, add_need);
	if (strcmp(word, "layout") == 0)
		return (probe->layout = text_find_name(layout_names, LAYOUT_COUNT, value)) <
		       LAYOUT_COUNT;
	return (probe->is_alternative = strcmp(word, "either") == 0);
}

static bool add_probe(struct probe_set *set, const struct recording *recording,
		      struct choice *choice, struct fc_error *err)
{
	const int id = requirement_named(choice->words[0]);

	if (id < 0)
		return error_set(err, "no requirement has that name");
	choice->probe = g_new(struct probe, 1);
	*choice->probe = (struct probe){.id = id,
					.recording = recording,
					.samples = g_ptr_array_new(),
					.frame = PROBE_TO_END,
					.layout = LAYOUT_COUNT,
					.stack_bytes = SIZE_MAX};
	g_ptr_array_add(set->probes, choice->probe);
	for (char **word = choice->words + 1; *word; word++) {
		if (**word && !take_word(choice->probe, choice, *word))
			return error_set(err, "its '%s' is unknown, or has a wrong value", *word);
	}
	return true;
}

/* The set keeps only the samples that one of CHOICES may take. */
static bool offer_samples(struct probe_set *set, const char *path, GArray *choices,
			  struct fc_error *err)
{
	AUTO(reader) reader = reader_open(path, err);

	for (struct sample *sample; reader && reader_next(reader, &sample, err);) {
		if (!sample)
			return true;
		const char *function =
			space_function(sample->space, sample->sampled.regs.value[REG_PC], NULL);
		bool is_held = false;

		for (guint i = 0; i < choices->len; i++)
			is_held |= offer(&g_array_index(choices, struct choice, i), sample,
					 function ?: "");
		if (is_held)
			g_ptr_array_add(set->samples, sample);
		else
			sample_destroy(sample);
	}
	return false;
}

bool probe_set_add(struct probe_set *set, const struct recording *recording, struct fc_error *err)
{
	g_auto(GStrv) lines = g_strsplit_set(recording->probes, ";\n", -1);
	g_autoptr(GArray) choices = g_array_new(FALSE, FALSE, sizeof(struct choice));
	struct recording *own = g_memdup2(recording, sizeof(*recording));

	g_ptr_array_add(set->recordings, own);
	g_array_set_clear_func(choices, choice_clear);
	for (char **line = lines; *line; line++) {
		if (!*g_strstrip(*line))
			continue;
		struct choice choice = {.line = *line,
					.words = g_strsplit_set(*line, " \t", -1),
					.in = place_of("*"),
					.most = 2,
					.found = g_ptr_array_new()};
		const bool is_added = add_probe(set, own, &choice, err);

		g_array_append_val(choices, choice);
		if (!is_added)
			return error_prefix(err, "%s: the probe '%.100s'", recording->path, *line);
	}
	if (!offer_samples(set, recording->path, choices, err))
		return false;
	for (guint i = 0; i < choices->len; i++) {
		const struct choice *choice = &g_array_index(choices, struct choice, i);

		if (!choose_samples(choice, err))
			return error_prefix(err, "%s: the probe '%.100s'", recording->path,
					    choice->line);
	}
	return true;
}

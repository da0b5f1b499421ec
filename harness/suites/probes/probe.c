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

/* A recording's samples, and the function of each one's first frame. */
struct source {
	GPtrArray *samples, *functions;
};

/* How one probe's words choose among them. */
struct choice {
	const char *in, *after, *pc;
	bool is_back;
	uint64_t most;
};

/* "0x10-0x20", or "12" */
static bool parse_range(const char *text, uint64_t *first, uint64_t *last)
{
	g_auto(GStrv) ends = g_strsplit(text, "-", 2);

	return ends[0] && text_to_number(ends[0], UINT64_MAX, first) &&
	       text_to_number(ends[1] ?: ends[0], UINT64_MAX, last);
}

static GPtrArray *samples_in(const struct source *source, const char *place)
{
	GPtrArray *found = g_ptr_array_new();
	uint64_t first, last;
	const bool is_range = parse_range(place + (*place == '#'), &first, &last);
	const bool is_pattern = strpbrk(place, "*?");

	for (guint i = 0; i < source->samples->len; i++) {
		struct sample *sample = source->samples->pdata[i];
		const uint64_t key =
			*place == '#' ? sample->number : sample->sampled.regs.value[REG_PC];
		const char *function = source->functions->pdata[i];

		if (sample_has_truth(sample) &&
		    (is_range	  ? first <= key && key <= last
		     : is_pattern ? g_pattern_match_simple(place, function)
				  : strcmp(place, function) == 0))
			g_ptr_array_add(found, sample);
	}
	return found;
}

/* Whether SAMPLE was taken in the frame that is the caller of CALLEE's first. */
static bool is_in_caller(const struct sample *sample, const struct sample *callee)
{
	return sample_has_truth(sample) && sample->frame_count > 1 &&
	       sample->frame_count + 1 == callee->frame_count &&
	       sample->frames[1]->regs.value[REG_PC] == callee->frames[2]->regs.value[REG_PC];
}

/* The run of samples in the caller of FUNCTION that follows its return. */
static GPtrArray *samples_back_from(const struct source *source, const char *function)
{
	g_autoptr(GPtrArray) inside = samples_in(source, function);
	const struct sample *last = inside->len ? inside->pdata[inside->len - 1] : NULL;
	GPtrArray *found = g_ptr_array_new();
	guint at;

	if (!last || !g_ptr_array_find(source->samples, last, &at))
		return found;
	for (; at < source->samples->len; at++) {
		if (is_in_caller(source->samples->pdata[at], last))
			g_ptr_array_add(found, source->samples->pdata[at]);
		else if (found->len)
			break;
	}
	return found;
}

static bool choose_samples(struct probe *probe, const struct choice *choice,
			   const struct source *source, struct fc_error *err)
{
	g_autoptr(GPtrArray) all =
		(choice->is_back ? samples_back_from : samples_in)(source, choice->in ?: "*");
	g_autoptr(GPtrArray) earlier = choice->after ? samples_in(source, choice->after) : NULL;
	const uint64_t count = choice->pc ? 1 : MIN(choice->most, all->len);

	if (!all->len || (earlier && !earlier->len))
		return error_set(err, "no sample is in %s",
				 all->len	   ? choice->after
				 : choice->is_back ? "its caller"
						   : choice->in);
	probe->after = earlier ? earlier->pdata[0] : NULL;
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
		return *(choice->in = value);
	if (strcmp(word, "for-pcs") == 0)
		return probe->is_for_pcs = true;
	if (strcmp(word, "back") == 0)
		return choice->is_back = true;
	if (strcmp(word, "after") == 0)
		return *(choice->after = value);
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

static bool add_probe(struct probe_set *set, const struct recording *recording, const char *line,
		      const struct source *source, struct fc_error *err)
{
	g_auto(GStrv) words = g_strsplit_set(line, " \t", -1);
	const int id = requirement_named(words[0]);
	struct choice choice = {.most = 2};

	if (id < 0)
		return error_set(err, "no requirement has that name");
	struct probe *probe = g_new(struct probe, 1);

	*probe = (struct probe){.id = id,
				.recording = recording,
				.samples = g_ptr_array_new(),
				.frame = PROBE_TO_END,
				.layout = LAYOUT_COUNT,
				.stack_bytes = SIZE_MAX};
	g_ptr_array_add(set->probes, probe);
	for (char **word = words + 1; *word; word++) {
		if (**word && !take_word(probe, &choice, *word))
			return error_set(err, "its '%s' is unknown, or has a wrong value", *word);
	}
	return choose_samples(probe, &choice, source, err);
}

bool probe_set_add(struct probe_set *set, const struct recording *recording, struct fc_error *err)
{
	AUTO(reader) reader = reader_open(recording->path, err);
	g_autoptr(GPtrArray) samples = g_ptr_array_new();
	g_autoptr(GPtrArray) functions = g_ptr_array_new();
	g_auto(GStrv) lines = g_strsplit_set(recording->probes, ";\n", -1);
	struct recording *own = g_memdup2(recording, sizeof(*recording));

	g_ptr_array_add(set->recordings, own);
	for (struct sample *sample;;) {
		if (!reader || !reader_next(reader, &sample, err))
			return false;
		if (!sample)
			break;
		g_ptr_array_add(set->samples, sample);
		g_ptr_array_add(samples, sample);
		g_ptr_array_add(functions,
				(char *)(space_function(sample->space,
							sample->sampled.regs.value[REG_PC], NULL)
						 ?: ""));
	}
	for (char **line = lines; *line; line++) {
		if (*g_strstrip(*line) &&
		    !add_probe(set, own, *line, &(struct source){samples, functions}, err))
			return error_prefix(err, "%s: the probe '%.100s'", recording->path, *line);
	}
	return true;
}

#include "harness/results/results.h"

#include <inttypes.h>

#include "harness/base/hash.h"
#include "harness/base/text.h"

/* What makes two records the same. It has no padding, and is hashed and compared as bytes. */
struct key {
	const void *pointers[10];
	intptr_t numbers[4];
	struct features features;
	struct regset regs;
};

static guint key_hash(const void *key)
{
	return hash_words(key, sizeof(struct key));
}

static gboolean key_equal(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct key)) == 0;
}

static void unwinder_clear(void *unwinder)
{
	json_decref(((struct result_unwinder *)unwinder)->declared);
}

struct results *results_create(const GPtrArray *settings)
{
	struct results *results = g_new(struct results, 1);

	*results = (struct results){
		.settings = settings,
		.awaited = g_array_new(FALSE, TRUE, sizeof(struct awaited)),
		.unwinders = g_array_new(FALSE, FALSE, sizeof(struct result_unwinder)),
		.replay_arguments = g_ptr_array_new_with_free_func(g_free),
		.tallies = g_ptr_array_new_with_free_func(g_free),
		.findings = g_ptr_array_new_with_free_func(g_free),
		.gaps = g_ptr_array_new_with_free_func(g_free),
		.steps = g_ptr_array_new_with_free_func(g_free),
		.faults = g_ptr_array_new_with_free_func(g_free),
		.outcomes = g_ptr_array_new_with_free_func(g_free),
		.index = g_hash_table_new_full(key_hash, key_equal, g_free, NULL),
	};
	g_array_set_clear_func(results->unwinders, unwinder_clear);
	return results;
}

void results_destroy(struct results *results)
{
	if (!results)
		return;
	g_array_unref(results->unwinders);
	g_ptr_array_unref(results->replay_arguments);
	g_ptr_array_unref(results->tallies);
	g_ptr_array_unref(results->findings);
	g_ptr_array_unref(results->gaps);
	g_ptr_array_unref(results->steps);
	g_ptr_array_unref(results->faults);
	g_clear_pointer(&results->bugs, g_ptr_array_unref);
	g_ptr_array_unref(results->outcomes);
	g_array_unref(results->awaited);
	g_clear_pointer(&results->sample_verdicts, g_ptr_array_unref);
	g_clear_pointer(&results->unused_gap_entries, g_ptr_array_unref);
	json_decref(results->comparisons);
	json_decref(results->shard);
	json_decref(results->since_baseline);
	g_hash_table_unref(results->index);
	g_free(results);
}

/* The record in LIST with this key; or NULL, after adding a copy of RECORD. */
static void *find_or_add(struct results *results, GPtrArray *list, struct key key,
			 const void *record, size_t size)
{
	key.pointers[ARRAY_LEN(key.pointers) - 1] = list;
	void *found = g_hash_table_lookup(results->index, &key);

	if (!found) {
		void *copy = g_memdup2(record, size);

		g_ptr_array_add(list, copy);
		g_hash_table_insert(results->index, g_memdup2(&key, sizeof(key)), copy);
	}
	return found;
}

static struct key key_of(const struct cell *cell)
{
	return (struct key){{cell->unwinder, cell->host, cell->arch, cell->setting},
			    {cell->layout}};
}

static void add_counts(struct tally *sum, const struct tally *tally)
{
	sum->samples += tally->samples;
	sum->whole_stacks += tally->whole_stacks;
	sum->qemu_sigreturn += tally->qemu_sigreturn;
	sum->inputs += tally->inputs;
	sum->nanoseconds += tally->nanoseconds;
	sum->timed_frames += tally->timed_frames;
	for (int i = 0; i < EVIDENCE_COUNT; i++) {
		sum->evidence[i] += tally->evidence[i];
		sum->register_evidence[i] += tally->register_evidence[i];
	}
	for (int i = 0; i < VERDICT_COUNT; i++)
		sum->verdicts[i] += tally->verdicts[i];
}

void results_add_tally(struct results *results, const struct tally *tally)
{
	struct tally *sum =
		find_or_add(results, results->tallies, key_of(&tally->cell), tally, sizeof(*tally));

	if (sum)
		add_counts(sum, tally);
}

struct tally results_sum(const struct results *results, guint unwinder, const struct arch *arch,
			 bool with_cases)
{
	struct tally sum = {0};

	for (guint i = 0; i < results->tallies->len; i++) {
		const struct tally *tally = results->tallies->pdata[i];

		if (tally->cell.unwinder == results_unwinder(results, unwinder)->name &&
		    (!arch || tally->cell.arch == arch) &&
		    (with_cases || !tally->cell.setting->suite->has_cases)) {
			sum.cell = tally->cell;
			add_counts(&sum, tally);
		}
	}
	return sum;
}

static bool comes_before(const struct example *a, const struct example *b)
{
	int order = g_strcmp0(a->recording, b->recording);

	if (!order && a->sample == b->sample)
		order = g_strcmp0(a->options, b->options);
	return order ? order < 0 : a->sample < b->sample;
}

void results_add_finding(struct results *results, const struct finding *finding)
{
	struct key key = key_of(&finding->cell);

	key.pointers[4] = finding->mutation;
	key.pointers[5] = finding->example.recording ? NULL : finding->expectation;
	key.numbers[1] = finding->verdict;
	key.numbers[2] = finding->reg;
	key.numbers[3] = finding->stale;
	struct finding *sum =
		find_or_add(results, results->findings, key, finding, sizeof(*finding));

	if (!sum)
		return;
	if (!finding->new_count == !sum->new_count ? comes_before(&finding->example, &sum->example)
						   : finding->new_count > 0) {
		sum->example = finding->example;
		sum->detail = finding->detail;
		sum->expectation = finding->expectation;
		sum->reason = finding->reason;
	}
	sum->count += finding->count;
	sum->new_count += finding->new_count;
	sum->qemu_sigreturn += finding->qemu_sigreturn;
}

void results_add_charged_finding(struct results *results, const struct finding *finding,
				 const struct requirement *broken)
{
	results_add_finding(results, finding);
	results_add_faults(results, &(struct fault_count){
					    .finding = *finding,
					    .regs = regset_of(finding->reg),
					    .features = features_of((int)(broken - requirements)),
					    .charged = true,
					    .samples = finding->count});
}

void results_add_steps(struct results *results, const struct step_count *steps)
{
	const struct key key = {{steps->unwinder, steps->arch},
				{steps->fate, regset_has(steps->regs, REG_PC)},
				steps->fate == STEPS_PASSED ? steps->features
							    : (struct features){{0}}};
	struct step_count *sum = find_or_add(results, results->steps, key, steps, sizeof(*steps));

	if (!sum)
		return;
	sum->features = features_or(sum->features, steps->features);
	sum->regs = regset_or(sum->regs, steps->regs);
	sum->count += steps->count;
}

void results_add_faults(struct results *results, const struct fault_count *faults)
{
	const struct finding *finding = &faults->finding;
	struct key key = key_of(&finding->cell);

	key.pointers[4] = finding->expectation;
	key.pointers[5] = faults->module;
	key.pointers[6] = faults->function;
	key.pointers[7] = finding->mutation;
	key.numbers[1] = finding->verdict;
	key.numbers[2] = faults->charged + faults->is_astray;
	key.numbers[3] = finding->new_count > 0;
	key.features = faults->features;
	key.regs = faults->regs;
	struct fault_count *sum =
		find_or_add(results, results->faults, key, faults, sizeof(*faults));

	if (!sum)
		return;
	struct fault_count best = fault_example_is_better(faults, sum, results) ? *faults : *sum;

	best.is_loose = sum->is_loose && faults->is_loose;
	best.samples = sum->samples + faults->samples;
	best.frames_lost = sum->frames_lost + faults->frames_lost;
	best.stacks_lost = sum->stacks_lost + faults->stacks_lost;
	best.finding.count = sum->finding.count + finding->count;
	best.finding.new_count = sum->finding.new_count + finding->new_count;
	*sum = best;
}

void results_add_gap(struct results *results, const struct cfi_gap *gap)
{
	const struct key key = {{gap->arch, gap->module, gap->function, gap->table},
				{gap->evidence, gap->reg}};
	struct cfi_gap *sum = find_or_add(results, results->gaps, key, gap, sizeof(*gap));

	if (!sum)
		return;
	if (comes_before(&gap->example, &sum->example))
		sum->example = gap->example;
	sum->count += gap->count;
}

static void sample_verdicts_destroy(void *row)
{
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
		g_array_unref(((struct sample_verdicts *)row)->samples[verdict]);
	g_clear_pointer(&((struct sample_verdicts *)row)->shortfalls, g_array_unref);
	g_free(row);
}

static void shortfall_clear(void *shortfall)
{
	g_array_unref(((struct shortfall *)shortfall)->samples);
}

GArray *sample_verdicts_lacking(struct sample_verdicts *row, const struct shortfall *like)
{
	guint at = 0;
	int order = 1;

	if (!row->shortfalls) {
		row->shortfalls = g_array_new(FALSE, FALSE, sizeof(struct shortfall));
		g_array_set_clear_func(row->shortfalls, shortfall_clear);
	}
	/* They stay sorted, so that the order of blocks does not show. */
	while (at < row->shortfalls->len &&
	       (order = memcmp(like, &g_array_index(row->shortfalls, struct shortfall, at),
			       offsetof(struct shortfall, samples))) > 0)
		at++;
	if (order) {
		g_array_insert_vals(row->shortfalls, at, like, 1);
		g_array_index(row->shortfalls, struct shortfall, at).samples = ranges_create();
	}
	return g_array_index(row->shortfalls, struct shortfall, at).samples;
}

void results_keep_sample_verdicts(struct results *results)
{
	if (!results->sample_verdicts)
		results->sample_verdicts = g_ptr_array_new_with_free_func(sample_verdicts_destroy);
}

struct sample_verdicts *results_sample_verdicts(struct results *results, struct cell cell,
						const char *recording, const char *key)
{
	const struct key names = {{cell.unwinder, cell.arch, cell.setting, recording, key}};
	GPtrArray *rows = results->sample_verdicts;
	struct sample_verdicts *row =
		find_or_add(
			results, rows, names,
			&(struct sample_verdicts){.cell = cell, .recording = recording, .key = key},
			sizeof(*row))
			?: rows->pdata[rows->len - 1];

	for (int verdict = 0; verdict < VERDICT_COUNT && !row->samples[verdict]; verdict++)
		row->samples[verdict] = ranges_create();
	return row;
}

static struct requirement_outcomes *find_outcomes(const struct results *results, guint unwinder,
						  const struct arch *arch)
{
	for (guint i = 0; i < results->outcomes->len; i++) {
		struct requirement_outcomes *outcomes = results->outcomes->pdata[i];

		if (outcomes->unwinder == unwinder && outcomes->arch == arch)
			return outcomes;
	}
	return NULL;
}

struct requirement_outcomes *results_outcomes(struct results *results, guint unwinder,
					      const struct arch *arch)
{
	struct requirement_outcomes *outcomes = find_outcomes(results, unwinder, arch);

	if (!outcomes) {
		outcomes = g_new0(struct requirement_outcomes, 1);
		outcomes->unwinder = unwinder;
		outcomes->arch = arch;
		g_ptr_array_add(results->outcomes, outcomes);
	}
	return outcomes;
}

const struct requirement_outcomes *results_probed(const struct results *results, guint unwinder,
						  const struct arch *arch)
{
	const struct requirement_outcomes *outcomes = find_outcomes(results, unwinder, arch);

	return outcomes && outcomes->is_probed ? outcomes : NULL;
}

int results_unwinder_index(const struct results *results, const char *name)
{
	for (guint i = 0; i < results->unwinders->len; i++) {
		if (results_unwinder(results, i)->name == name)
			return (int)i;
	}
	return -1;
}

/* The first of the differences that is not 0. */
static int first_difference(const int *differences, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (differences[i])
			return differences[i];
	}
	return 0;
}

static int setting_rank(const struct results *results, const struct cell *cell)
{
	guint rank = 0;

	g_ptr_array_find((GPtrArray *)results->settings, cell->setting, &rank);
	return (int)rank;
}

static int compare_cells(const struct cell *a, const struct cell *b, const struct results *results)
{
	const int differences[] = {results_unwinder_index(results, a->unwinder) -
					   results_unwinder_index(results, b->unwinder),
				   strcmp(a->host, b->host), strcmp(a->arch->name, b->arch->name),
				   setting_rank(results, a) - setting_rank(results, b),
				   (int)a->layout - (int)b->layout};

	return first_difference(differences, ARRAY_LEN(differences));
}

bool fault_example_is_better(const struct fault_count *a, const struct fault_count *b,
			     const struct results *results)
{
	const struct finding *x = &a->finding, *y = &b->finding;

	if (a->example_is_plain != b->example_is_plain)
		return a->example_is_plain;
	if (x->cell.setting != y->cell.setting)
		return setting_rank(results, &x->cell) < setting_rank(results, &y->cell);
	if (x->verdict != y->verdict)
		return x->verdict < y->verdict;
	if (x->example.recording != y->example.recording || x->example.sample != y->example.sample)
		return comes_before(&x->example, &y->example);
	const int differences[] = {compare_cells(&x->cell, &y->cell, results), x->reg - y->reg,
				   memcmp(&a->features, &b->features, sizeof(a->features)),
				   memcmp(&a->regs, &b->regs, sizeof(a->regs)),
				   g_strcmp0(a->function, b->function)};

	return first_difference(differences, ARRAY_LEN(differences)) < 0;
}

static int compare_tallies(const void *left, const void *right, void *results)
{
	return compare_cells(&(*(struct tally *const *)left)->cell,
			     &(*(struct tally *const *)right)->cell, results);
}

static int compare_findings(const void *left, const void *right, void *results)
{
	const struct finding *a = *(struct finding *const *)left,
			     *b = *(struct finding *const *)right;
	const int differences[] = {a->stale - b->stale,
				   (int)a->verdict - (int)b->verdict,
				   compare_cells(&a->cell, &b->cell, results),
				   a->reg - b->reg,
				   g_strcmp0(a->mutation, b->mutation),
				   !a->example.recording - !b->example.recording,
				   g_strcmp0(a->expectation, b->expectation)};

	return first_difference(differences, ARRAY_LEN(differences));
}

static int compare_gaps(const void *left, const void *right)
{
	const struct cfi_gap *a = *(struct cfi_gap *const *)left,
			     *b = *(struct cfi_gap *const *)right;
	const int differences[] = {
		(int)b->evidence - (int)a->evidence, strcmp(a->arch->name, b->arch->name),
		g_strcmp0(a->function, b->function), strcmp(a->module, b->module),
		g_strcmp0(a->table, b->table),	     a->reg - b->reg};

	return first_difference(differences, ARRAY_LEN(differences));
}

static int compare_sample_verdicts(const void *left, const void *right)
{
	const struct sample_verdicts *a = *(void *const *)left, *b = *(void *const *)right;
	const int differences[] = {strcmp(a->cell.unwinder, b->cell.unwinder),
				   strcmp(a->cell.arch->name, b->cell.arch->name),
				   strcmp(a->cell.setting->name, b->cell.setting->name),
				   strcmp(a->recording, b->recording), strcmp(a->key, b->key)};

	return first_difference(differences, ARRAY_LEN(differences));
}

void results_sort(struct results *results)
{
	g_ptr_array_sort_with_data(results->tallies, compare_tallies, results);
	g_ptr_array_sort_with_data(results->findings, compare_findings, results);
	g_ptr_array_sort(results->gaps, compare_gaps);
	if (!results->sample_verdicts)
		return;
	g_ptr_array_sort(results->sample_verdicts, compare_sample_verdicts);
	for (guint i = 0; i < results->sample_verdicts->len; i++) {
		const struct sample_verdicts *row = results->sample_verdicts->pdata[i];

		for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
			ranges_normalise(row->samples[verdict]);
		for (guint k = 0; row->shortfalls && k < row->shortfalls->len; k++)
			ranges_normalise(
				g_array_index(row->shortfalls, struct shortfall, k).samples);
	}
}

void results_add_awaited(struct results *results, guint index, const struct awaited *awaited)
{
	g_array_set_size(results->awaited, MAX(results->awaited->len, index + 1));
	struct awaited *sum = &g_array_index(results->awaited, struct awaited, index);

	sum->met |= awaited->met;
	if (awaited->stale.cell.unwinder &&
	    (!sum->stale.cell.unwinder ||
	     compare_cells(&awaited->stale.cell, &sum->stale.cell, results) < 0))
		sum->stale = awaited->stale;
}

static bool has_new_fault(const struct results *results, const struct cell *cell)
{
	for (guint i = 0; i < results->findings->len; i++) {
		const struct finding *finding = results->findings->pdata[i];

		if (finding->new_count && !finding->stale &&
		    finding->cell.unwinder == cell->unwinder && finding->cell.arch == cell->arch)
			return true;
	}
	return false;
}

void results_settle(struct results *results)
{
	for (guint i = 0; i < results->awaited->len; i++) {
		const struct awaited *awaited = &g_array_index(results->awaited, struct awaited, i);

		/* A new fault may hide a known one, or make it right by accident: that is no fix.
		 */
		if (!awaited->met && awaited->stale.cell.unwinder &&
		    (awaited->stale.new_count || !has_new_fault(results, &awaited->stale.cell)))
			results_add_finding(results, &awaited->stale);
	}
	results_sort(results);
}

bool results_cover(const struct results *results, const struct setting *setting)
{
	for (guint i = 0; i < results->tallies->len; i++) {
		if (((struct tally *)results->tallies->pdata[i])->cell.setting == setting)
			return true;
	}
	return false;
}

bool results_fail(const struct results *results)
{
	bool fail = false;

	for (guint i = 0; i < results->findings->len; i++)
		fail |= ((struct finding *)results->findings->pdata[i])->new_count > 0;
	for (guint i = 0; i < results->tallies->len; i++)
		fail |= ((struct tally *)results->tallies->pdata[i])
				->evidence[EVIDENCE_UNREADABLE] > 0;
	for (guint i = 0; results->unused_gap_entries && i < results->gaps->len; i++) {
		const struct cfi_gap *gap = results->gaps->pdata[i];

		fail |= gap->evidence == EVIDENCE_BAD_CFI && !gap->entry;
	}
	return fail;
}

bool results_judged_something(const struct results *results, bool by_each, struct fc_error *err)
{
	uint64_t total = 0;

	for (guint i = 0; i < results->unwinders->len; i++) {
		const struct tally sum = results_sum(results, i, NULL, true);

		if (!tally_judged(&sum) && by_each)
			return error_set(err,
					 "nothing was judged for %s; give it samples that have a "
					 "truth, of an architecture and layout that it declares",
					 results_unwinder(results, i)->name);
		total += tally_judged(&sum);
	}
	return total || error_set(err, "nothing was judged; name recordings whose samples have a "
				       "truth, of a target and layout that the unwinder takes");
}

char *finding_command(const struct results *results, const struct finding *finding,
		      const char *program)
{
	const struct cell *cell = &finding->cell;

	if (!finding->example.recording || finding->example.repeat == REPEAT_NEVER)
		return NULL;
	GString *command = g_string_new(NULL);

	text_append_word(command, program);
	g_string_append(command, " explain --unwinder");
	text_append_word(command,
			 results_unwinder(results, results_unwinder_index(results, cell->unwinder))
				 ->argument);
	if (cell->setting->rule || cell->layout != LAYOUT_FULL)
		g_string_append_printf(command, " --%s %s", cell->setting->rule ? "case" : "layout",
				       cell->setting->name);
	for (guint i = 0; i < results->replay_arguments->len; i++)
		text_append_word(command, results->replay_arguments->pdata[i]);
	g_auto(GStrv) options = g_strsplit(finding->example.options ?: "", " ", -1);

	for (char **option = options; *option; option++)
		text_append_word(command, *option);
	if (finding_register_name(finding))
		g_string_append_printf(command, " --register %s", finding_register_name(finding));
	g_string_append_printf(command, " --sample %" PRIu64 "%s", finding->example.sample,
			       *finding->example.recording == '-' ? " --" : "");
	text_append_word(command, finding->example.recording);
	return g_string_free(command, FALSE);
}

char *finding_key(const struct results *results, const struct finding *finding)
{
	g_autofree char *command = finding_command(results, finding, "framecheck");

	return command ? g_utf8_make_valid(command, -1) : NULL;
}

const char *finding_register_name(const struct finding *finding)
{
	if (!verdict_names_register(finding->verdict))
		return NULL;
	return finding->reg == REG_PC	? "pc"
	       : finding->reg == REG_SP ? "sp"
					: finding->cell.arch->regs[finding->reg].name;
}

#include "harness/judge/results.h"

struct results *results_create(void)
{
	struct results *results = g_new(struct results, 1);

	*results = (struct results){
		.unwinders = g_array_new(FALSE, FALSE, sizeof(struct result_unwinder)),
		.replay_arguments = g_ptr_array_new_with_free_func(g_free),
		.tallies = g_ptr_array_new_with_free_func(g_free),
		.findings = g_ptr_array_new_with_free_func(g_free),
		.gaps = g_ptr_array_new_with_free_func(g_free),
		.index = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
					       (GDestroyNotify)g_bytes_unref, NULL),
	};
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
	g_hash_table_unref(results->index);
	g_free(results);
}

struct key {
	const void *pointers[6];
	intptr_t numbers[4];
};

/* The record in LIST with this key; or NULL, after adding a copy of RECORD. */
static void *find_or_add(struct results *results, GPtrArray *list, struct key key,
			 const void *record, size_t size)
{
	key.pointers[5] = list;
	g_autoptr(GBytes) bytes = g_bytes_new(&key, sizeof(key));
	void *found = g_hash_table_lookup(results->index, bytes);

	if (!found) {
		void *copy = g_memdup2(record, size);

		g_ptr_array_add(list, copy);
		g_hash_table_insert(results->index, g_steal_pointer(&bytes), copy);
	}
	return found;
}

static struct key key_of(const struct cell *cell)
{
	return (struct key){{cell->unwinder, cell->host, cell->arch, cell->test}, {cell->layout}};
}

void results_add_tally(struct results *results, const struct tally *tally)
{
	struct tally *sum =
		find_or_add(results, results->tallies, key_of(&tally->cell), tally, sizeof(*tally));

	if (!sum)
		return;
	sum->samples += tally->samples;
	sum->whole_stacks += tally->whole_stacks;
	sum->qemu_sigreturn += tally->qemu_sigreturn;
	sum->inputs += tally->inputs;
	for (int i = 0; i < EVIDENCE_COUNT; i++) {
		sum->evidence[i] += tally->evidence[i];
		sum->register_evidence[i] += tally->register_evidence[i];
	}
	for (int i = 0; i < VERDICT_COUNT; i++)
		sum->verdicts[i] += tally->verdicts[i];
}

static bool comes_before(const struct example *a, const struct example *b)
{
	int order = g_strcmp0(a->recording, b->recording);

	return order ? order < 0 : a->sample < b->sample;
}

void results_add_finding(struct results *results, const struct finding *finding)
{
	struct key key = key_of(&finding->cell);

	key.pointers[4] = finding->mutation;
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
	}
	sum->count += finding->count;
	sum->new_count += finding->new_count;
	sum->qemu_sigreturn += finding->qemu_sigreturn;
}

void results_add_gap(struct results *results, const struct cfi_gap *gap)
{
	const struct key key = {{gap->arch, gap->module, gap->function}, {gap->evidence, gap->reg}};
	struct cfi_gap *sum = find_or_add(results, results->gaps, key, gap, sizeof(*gap));

	if (!sum)
		return;
	if (comes_before(&gap->example, &sum->example))
		sum->example = gap->example;
	sum->count += gap->count;
}

const struct result_unwinder *results_unwinder(const struct results *results, const char *name)
{
	for (guint i = 0; i < results->unwinders->len; i++) {
		if (g_array_index(results->unwinders, struct result_unwinder, i).name == name)
			return &g_array_index(results->unwinders, struct result_unwinder, i);
	}
	return NULL;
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

static int case_rank(const struct cell *cell)
{
	return cell->test ? (int)case_id(cell->test) : -1;
}

static int compare_cells(const struct cell *a, const struct cell *b, const struct results *results)
{
	const int differences[] = {(int)(results_unwinder(results, a->unwinder) -
					 results_unwinder(results, b->unwinder)),
				   strcmp(a->host, b->host), strcmp(a->arch->name, b->arch->name),
				   case_rank(a) - case_rank(b), (int)a->layout - (int)b->layout};

	return first_difference(differences, ARRAY_LEN(differences));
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
	const int differences[] = {a->stale - b->stale, (int)a->verdict - (int)b->verdict,
				   compare_cells(&a->cell, &b->cell, results), a->reg - b->reg,
				   g_strcmp0(a->mutation, b->mutation)};

	return first_difference(differences, ARRAY_LEN(differences));
}

static int compare_gaps(const void *left, const void *right)
{
	const struct cfi_gap *a = *(struct cfi_gap *const *)left,
			     *b = *(struct cfi_gap *const *)right;
	const int differences[] = {
		(int)b->evidence - (int)a->evidence, strcmp(a->arch->name, b->arch->name),
		g_strcmp0(a->function, b->function), strcmp(a->module, b->module), a->reg - b->reg};

	return first_difference(differences, ARRAY_LEN(differences));
}

void results_sort(struct results *results)
{
	g_ptr_array_sort_with_data(results->tallies, compare_tallies, results);
	g_ptr_array_sort_with_data(results->findings, compare_findings, results);
	g_ptr_array_sort(results->gaps, compare_gaps);
}

uint64_t results_unexpected(const struct results *results)
{
	uint64_t count = 0;

	for (guint i = 0; i < results->findings->len; i++)
		count += ((struct finding *)results->findings->pdata[i])->new_count;
	return count;
}

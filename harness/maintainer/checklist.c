#include "harness/maintainer/checklist.h"

#include <inttypes.h>

#include "harness/format/reader.h"
#include "harness/maintainer/port_entries.h"
#include "harness/scoring/ledger.h"
#include "harness/suites/malformed/cases.h"
#include "harness/suites/malformed/queries.h"
#include "harness/suites/suite.h"

enum {
	/* Known CFI bugs cost libdw 3% at most. Below this, the backend does not unwind at all. */
	LEAST_WHOLE_PERCENT = 90,
};

struct checklist {
	const struct run_options *run;
	const struct arch *arch;
	const char *program;
	unsigned items, failed;
};

static const struct unwinder *unwinder_at(const struct checklist *list, enum libdw_entry entry)
{
	return list->run->unwinders->pdata[entry];
}

static PRINTF_LIKE(4, 5) void print_item(struct checklist *list, bool done, const char *title,
					 const char *format, ...)
{
	va_list args;

	list->items++;
	list->failed += !done;
	printf("  [%c] %-40s", done ? 'x' : ' ', title);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

static void print_finding(const struct checklist *list, const struct results *results,
			  const struct finding *finding)
{
	g_autofree char *command = finding_command(results, finding, list->program);

	if (command)
		printf("      $ %s\n", command);
}

static void print_row(struct checklist *list, int index, const struct port_row *row)
{
	const bool is_perf = index == PORT_PERF_ROW;
	const enum layout layout = is_perf ? LAYOUT_PERF : index;
	g_autofree char *title =
		is_perf ? g_strdup("the perf entry, with its preferred mask")
			: g_strdup_printf("the sample entry, layout %s", layout_names[layout]);

	if (row->faulty) {
		print_item(list, false, title, "%s; %" PRIu64 " of %" PRIu64 " samples fail",
			   verdict_names[row->judgement.verdict], row->faulty, row->samples);
		AUTO(results) results = run_results_create(list->run);

		print_finding(
			list, results,
			&(struct finding){
				.cell = cell_of(
					unwinder_at(list, is_perf ? LIBDW_PERF : LIBDW_SAMPLE),
					list->arch, layout,
					&(struct setting){.suite = &replay_traits,
							  .name = layout_names[layout]}),
				.verdict = row->judgement.verdict,
				.reg = row->judgement.reg,
				.example = row->example});
	} else if (!row->samples) {
		print_item(list, false, title, "not run: arch/%s has no perf order",
			   list->arch->name);
	} else if (row->whole_stacks * 100 < row->complete * LEAST_WHOLE_PERCENT) {
		print_item(list, false, title,
			   "only %" PRIu64 " of %" PRIu64 " stacks are whole, through "
			   "dwfl_attach_state too",
			   row->whole_stacks, row->complete);
	} else {
		print_item(list, true, title,
			   "%" PRIu64 " samples; %" PRIu64 " have faults of libdw's CFI code",
			   row->samples, row->shared);
	}
}

/* What is wrong with one query in the light of a finding's example; or NULL. */
static char *objection_to(const struct checklist *list, const char *query,
			  const struct finding *finding)
{
	if (finding->verdict != VERDICT_WRONG_QUERY)
		return NULL;
	struct fc_error err;
	AUTO(reader) reader = reader_open(finding->example.recording, &err);
	AUTO(sample) sample = reader ? reader_seek(reader, finding->example.sample, &err) : NULL;

	if (!sample)
		return g_strdup(err.message);
	const struct recording recording =
		recording_of(finding->example.recording, reader_summary(reader));
	AUTO(subject) subject = subject_create(unwinder_at(list, LIBDW_PERF), &list->run->replay);
	AUTO(experiment) experiment = experiment_create(subject, &recording, sample);

	return queries_objection(experiment, query);
}

/* No known bug excuses a query: the client cannot start without them. */
static void print_queries(struct checklist *list, const struct results *results)
{
	static const char *const functions[][2] = {
		{"perf-mask", "dwflst_perf_sample_preferred_regs_mask"},
		{"machine", "dwflst_arch_from_uname"},
		{"least-regs", "dwflst_arch_expected_frame_nregs"},
		{"sp-number", "dwflst_arch_sp_dwarf_reg"},
		{"sp-place", "dwflst_arch_sp_perf_reg"}};
	const struct description *description = &unwinder_at(list, LIBDW_PERF)->description;

	for (size_t i = 0; i < ARRAY_LEN(functions); i++) {
		const struct query *query =
			declared_query(description, list->arch, functions[i][0]);
		const struct finding *finding = NULL;
		g_autofree char *wrong = NULL;

		for (guint k = 0; !wrong && k < results->findings->len; k++)
			wrong = objection_to(list, functions[i][0],
					     finding = results->findings->pdata[k]);
		if (wrong) {
			print_item(list, false, functions[i][1], "%s", wrong);
			print_finding(list, results, finding);
		} else if (!query) {
			print_item(list, false, functions[i][1], "this libdw lacks the function");
		} else if (query_denies_target(query)) {
			print_item(list, false, functions[i][1], "says that %s is not handled",
				   list->arch->name);
		} else {
			print_item(list, true, functions[i][1], i ? "%" PRIu64 : "0x%" PRIx64,
				   query->result);
		}
	}
}

static bool is_of_rule(const struct cell *cell, const struct setting *first)
{
	return strcmp(cell->setting->rule, first->rule) == 0;
}

static void print_rule(struct checklist *list, const struct results *results,
		       const struct setting *first)
{
	g_autofree char *title = g_strdup_printf("%s: %s", first->suite->name, first->rule);
	const struct finding *worst = NULL;
	uint64_t inputs = 0;
	bool has_known = false;

	for (guint i = 0; i < results->tallies->len; i++) {
		const struct tally *tally = results->tallies->pdata[i];

		inputs += is_of_rule(&tally->cell, first) ? tally->inputs : 0;
	}
	for (guint i = 0; i < results->findings->len; i++) {
		const struct finding *finding = results->findings->pdata[i];

		if (finding->stale || !finding->cell.setting ||
		    !is_of_rule(&finding->cell, first) || !verdict_fails(finding->verdict, false))
			continue;
		worst = worst ?: finding->new_count ? finding : NULL;
		has_known = true;
	}
	if (worst) {
		print_item(list, false, title, "%s in %s", verdict_names[worst->verdict],
			   worst->cell.setting->name);
		print_finding(list, results, worst);
	} else if (!inputs) {
		print_item(list, false, title, "not run: it needs an entry point that unwinds");
	} else {
		print_item(list, true, title, "%" PRIu64 " inputs%s", inputs,
			   has_known ? "; only known bugs" : "");
	}
}

/* A shared library, a frame pointer and .debug_frame. More would only take longer. */
static bool serves_cases(const struct recording *recording)
{
	return g_str_has_suffix(recording->path, "/preserved-shared.fcr") ||
	       g_str_has_suffix(recording->path, "/alloca-static.fcr") ||
	       g_str_has_suffix(recording->path, "/recursion-debug.fcr");
}

/* The queries on every recording, or else the other cases on a few. Entries cover them unpinned. */
static struct results *run_cases(const struct checklist *list, bool queries, GPtrArray *settings,
				 struct fc_error *err)
{
	const GPtrArray *all = suites_settings();
	g_autoptr(GPtrArray) recordings = g_ptr_array_new();
	g_autoptr(GPtrArray) unwinders = g_ptr_array_new();
	struct run_options run = *list->run;

	for (guint i = 0; i < all->len; i++) {
		const struct setting *setting = all->pdata[i];

		/* The rows above are about undamaged samples, and no port has look-ups of its own.
		 */
		if (setting->suite->derives_inputs && setting != &contract_cases[CASE_UNDAMAGED] &&
		    !(setting->suite == &malformed_traits && case_is_of_scale(setting)) &&
		    queries == case_is_of_queries(setting))
			g_ptr_array_add(settings, (void *)setting);
	}
	for (guint i = 0; i < run.recordings->len; i++) {
		struct recording *recording = run.recordings->pdata[i];

		recording->loose = true;
		if (queries || serves_cases(recording))
			g_ptr_array_add(recordings, recording);
	}
	g_ptr_array_add(unwinders, run.unwinders->pdata[LIBDW_SAMPLE]);
	g_ptr_array_add(unwinders, run.unwinders->pdata[LIBDW_PERF]);
	g_autoptr(GPtrArray) expectations = g_ptr_array_new();

	for (guint i = 0; i < unwinders->len; i++)
		g_ptr_array_add(expectations, run.expectations->pdata[i]);
	run.settings = settings;
	run.recordings = recordings;
	run.unwinders = unwinders;
	run.expectations = queries ? NULL : expectations;
	return score_run(&run, err);
}

static bool print_checklist(struct checklist *list, struct fc_error *err)
{
	g_autoptr(GPtrArray) query_settings = g_ptr_array_new();
	g_autoptr(GPtrArray) settings = g_ptr_array_new();
	g_autoptr(GHashTable) rules = g_hash_table_new(g_str_hash, g_str_equal);
	struct port_row rows[PORT_ROWS] = {0};

	if (!port_entries_judge(
		    list->run,
		    declared_perf_mask(&unwinder_at(list, LIBDW_PERF)->description, list->arch),
		    rows, err))
		return false;
	printf("The port of %s to %s:\n\n", unwinder_at(list, LIBDW_SAMPLE)->name,
	       list->arch->name);
	for (int row = 0; row < PORT_ROWS; row++)
		print_row(list, row, &rows[row]);
	AUTO(results) queries = run_cases(list, true, query_settings, err);

	if (queries)
		print_queries(list, queries);
	AUTO(results) cases = queries ? run_cases(list, false, settings, err) : NULL;

	for (guint i = 0; cases && i < settings->len; i++) {
		const struct setting *setting = settings->pdata[i];

		if (g_hash_table_add(rules, (void *)setting->rule))
			print_rule(list, cases, setting);
	}
	return cases;
}

bool checklist_print(const struct run_options *run, const struct arch *arch, const char *program,
		     bool *is_whole, struct fc_error *err)
{
	struct checklist list = {.run = run, .arch = arch, .program = program};

	if (!print_checklist(&list, err))
		return false;
	printf("\n%u of %u are done. %s\n", list.items - list.failed, list.items,
	       list.failed ? "Work from the top; docs/porting.md says what each failure means."
			   : "The port is whole.");
	*is_whole = !list.failed;
	return true;
}

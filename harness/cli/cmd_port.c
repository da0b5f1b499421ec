/* The definition of done for a port of libdw's sample entry points. docs/porting.md. */
#include <inttypes.h>

#include "harness/cli/check_session.h"
#include "harness/cli/port_entries.h"
#include "harness/run/scoring.h"
#include "harness/suites/malformed/queries.h"
#include "harness/suites/suite.h"

enum {
	/* Known CFI bugs cost libdw 3% at most. Below this, the backend does not unwind at all. */
	LEAST_WHOLE_PERCENT = 90,
};

struct checklist {
	struct check_session session;
	const char *build, *target;
	GPtrArray *names; /* of the three unwinders */
	const struct arch *arch;
	unsigned items, failed;
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct checklist *list = state->input;

	if (key == 'l')
		list->build = arg;
	else if (key == 'e')
		list->session.expect_folder = arg;
	else if (key == 'p')
		g_array_append_vals(
			list->session.arguments.replay.pc_numbers,
			&(struct pc_number){.number = (int)option_number(state, "--pc-number", arg,
									 0, INT32_MAX)},
			1);
	else if (key == ARGP_KEY_ARG && !list->target)
		list->target = arg;
	else if (key != ARGP_KEY_END)
		return ARGP_ERR_UNKNOWN;
	else if (!list->target || !(list->arch = arch_by_name(list->target)))
		usage_error(state, "name one target; 'framecheck doctor' lists them");
	return 0;
}

static const struct unwinder *unwinder_at(const struct checklist *list, enum port_entry entry)
{
	return list->session.run.unwinders->pdata[entry];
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

static void print_finding(const struct results *results, const struct finding *finding)
{
	g_autofree char *command = finding_command(results, finding, invoked_as);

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
		AUTO(results) results = run_results_create(&list->session.run);

		print_finding(results,
			      &(struct finding){
				      .cell = cell_of(
					      unwinder_at(list, is_perf ? PORT_PERF : PORT_SAMPLE),
					      list->arch, layout,
					      &(struct setting){.suite = "replay",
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

/* The line of a finding's detail that is about one query, without its name; or NULL. */
static char *objection_to(const char *query, const struct finding *finding)
{
	g_autofree char *start = g_strconcat("query ", query, NULL);
	const char *line = finding->detail ? strstr(finding->detail, start) : NULL;

	line = line ? strstr(line, "gives") : NULL;
	return line ? g_strndup(line, strcspn(line, "\n")) : NULL;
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
	const struct description *description = &unwinder_at(list, PORT_PERF)->description;

	for (size_t i = 0; i < ARRAY_LEN(functions); i++) {
		const struct query *query =
			declared_query(description, list->arch, functions[i][0]);
		const struct finding *finding = NULL;
		g_autofree char *wrong = NULL;

		for (guint k = 0; !wrong && k < results->findings->len; k++)
			wrong = objection_to(functions[i][0],
					     finding = results->findings->pdata[k]);
		if (wrong) {
			print_item(list, false, functions[i][1], "%s", wrong);
			print_finding(results, finding);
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
	g_autofree char *title = g_strdup_printf("%s: %s", first->suite, first->rule);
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
		print_finding(results, worst);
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
	struct run_options run = list->session.run;

	for (guint i = 0; i < all->len; i++) {
		const struct setting *setting = all->pdata[i];

		/* The rows above are about undamaged samples. */
		if (setting_is_case(setting) && setting != &contract_cases[CASE_UNDAMAGED] &&
		    queries == (setting == &contract_cases[CASE_ARCH_QUERIES]))
			g_ptr_array_add(settings, (void *)setting);
	}
	for (guint i = 0; i < run.recordings->len; i++) {
		struct recording *recording = run.recordings->pdata[i];

		recording->loose = true;
		if (queries || serves_cases(recording))
			g_ptr_array_add(recordings, recording);
	}
	g_ptr_array_add(unwinders, run.unwinders->pdata[PORT_SAMPLE]);
	g_ptr_array_add(unwinders, run.unwinders->pdata[PORT_PERF]);
	g_autoptr(GPtrArray) expectations = g_ptr_array_new();

	for (guint i = 0; i < unwinders->len; i++)
		g_ptr_array_add(expectations, run.expectations->pdata[i]);
	run.settings = settings;
	run.recordings = recordings;
	run.unwinders = unwinders;
	run.expectations = queries ? NULL : expectations;
	return run_check(&run, err);
}

static bool open_session(struct checklist *list, const char *folder, struct fc_error *err)
{
	static const char *const entries[PORT_ENTRIES] = {"elfutils", "elfutils-perf",
							  "elfutils-callbacks"};
	struct replay_arguments *arguments = &list->session.arguments;

	for (int i = 0; i < PORT_ENTRIES; i++) {
		g_ptr_array_add(list->names, g_strjoin("@", entries[i], list->build, NULL));
		g_ptr_array_add(arguments->unwinders, list->names->pdata[i]);
	}
	for (guint i = 0; i < arguments->replay.pc_numbers->len; i++)
		g_array_index(arguments->replay.pc_numbers, struct pc_number, i).arch = list->arch;
	g_ptr_array_add(arguments->paths, (char *)corpus_path(folder));
	arguments->layouts = 1U << LAYOUT_FULL;
	return check_session_open(&list->session, false, err);
}

static bool print_checklist(struct checklist *list, struct fc_error *err)
{
	g_autoptr(GPtrArray) query_settings = g_ptr_array_new();
	g_autoptr(GPtrArray) settings = g_ptr_array_new();
	g_autoptr(GHashTable) rules = g_hash_table_new(g_str_hash, g_str_equal);
	struct port_row rows[PORT_ROWS] = {0};

	if (!port_entries_judge(
		    &list->session.run,
		    declared_perf_mask(&unwinder_at(list, PORT_PERF)->description, list->arch),
		    rows, err))
		return false;
	printf("The port of %s to %s:\n\n", unwinder_at(list, PORT_SAMPLE)->name, list->arch->name);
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

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{"libdw", 'l', "BUILD", 0,
		 "What follows elfutils@ in an unwinder's name: src, a version or a prefix "
		 "(default: src)",
		 0},
		{"expect", 'e', "DIR", 0, "The known bugs (default: corpus/expectations)", 0},
		{"pc-number", 'p', "N", 0,
		 "The pc's number in regs_mapping, if the port has its own", 0},
		{0}};
	static const struct argp argp = {options, parse, "TARGET",
					 "Print the checklist for a port of libdw's sample entry "
					 "points to TARGET. It passes "
					 "only when a profiler could use the port."
					 "\vExample:\n  framecheck port --libdw 0.196 s390x"};
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	struct checklist list = {.build = "src", .names = names};
	struct fc_error err;

	check_session_init(&list.session);
	list.session.expect_folder = "corpus/expectations";
	argp_parse(&argp, argc, argv, 0, NULL, &list);
	g_autofree char *folder = g_strconcat("corpus/", list.arch->name, NULL);
	const bool printed = open_session(&list, folder, &err) && print_checklist(&list, &err);

	check_session_deinit(&list.session);
	if (!printed)
		return command_fail(&err);
	printf("\n%u of %u are done. %s\n", list.items - list.failed, list.items,
	       list.failed ? "Work from the top; docs/porting.md says what each failure means."
			   : "The port is whole.");
	return list.failed ? EXIT_FINDINGS : EXIT_CLEAN;
}

const struct command command_port = {
	"port", "print the checklist for a port of libdw's sample entry points", 57, run};

#include "harness/maintainer/keep.h"

#include "harness/base/outfile.h"
#include "harness/format/reader.h"
#include "harness/maintainer/keep_steps.h"
#include "harness/results/bugs.h"
#include "harness/scoring/ledger.h"
#include "harness/suites/suite.h"

#define PROGRAM "unwind-samples"
#define DATA PROGRAM ".d"
#define XFAIL_LIST "XFAIL_TESTS ="

struct keeper {
	const struct run_options *run;
	const struct keep_order *order;
	struct subject *subject;
	char *data;
	GHashTable *files; /* that this run wrote */
	GHashTable *open;  /* the tests that fail, this run's and earlier ones */
};

static bool save_test(struct keeper *keeper, const struct reproducer *out, const char *topic,
		      const struct arch *arch, bool fails, struct fc_error *err)
{
	g_autofree char *stem = g_strcanon(g_strdup_printf("%.80s-%s", topic, arch->name),
					   G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-", '-');
	g_autofree char *name = g_strconcat(stem, ".samples", NULL);

	for (unsigned i = 2; g_hash_table_contains(keeper->files, name); i++) {
		g_free(name);
		name = g_strdup_printf("%s-%u.samples", stem, i);
	}
	if (fails)
		g_hash_table_add(keeper->open, g_strdup(name));
	else
		g_hash_table_remove(keeper->open, name);
	printf("%s/%s\n", keeper->data, name);
	return reproducer_save(out, keeper->data, name, keeper->files, err);
}

/* One test, with a step from each of the first few recordings of ARCH that have one. */
static bool keep_steps(struct keeper *keeper, const struct arch *arch, const struct step_wish *wish,
		       unsigned *count, struct fc_error *err)
{
	const GPtrArray *recordings = keeper->run->recordings;
	const struct description *description = &keeper->subject->unwinder->description;
	AUTO(reproducer) out = reproducer_create(keeper->subject->unwinder, err);
	g_autofree char *topic = features_text(&wish->requirements, "-");
	unsigned steps = 0;
	bool fails = false;

	if (!description_arch(description, arch) || !layout_exists_on(wish->layout, arch))
		return true;
	features_each (id, &wish->requirements)
		reproducer_line(out, "# %s: %s", requirements[id].name, requirements[id].text);
	if (features_has(&wish->requirements, REQ_SAMPLE_ACCEPTED))
		reproducer_line(out, "must-support");
	for (guint i = 0; i < recordings->len && steps < keeper->order->each; i++) {
		const struct recording *recording = recordings->pdata[i];
		enum kept_step kept = STEP_NOT_FOUND;

		if (recording->arch == arch &&
		    !keep_step(out, keeper->subject, recording, wish, &kept, err))
			return false;
		steps += kept != STEP_NOT_FOUND;
		fails |= kept == STEP_FAILS;
	}
	*count += steps > 0;
	return !steps || save_test(keeper, out, topic, arch, fails, err);
}

/* As `repro` writes it. */
static bool keep_example(struct keeper *keeper, const struct bug *bug, struct fc_error *err)
{
	const struct finding *finding = &bug->example.finding;
	AUTO(reproducer) out = reproducer_create(keeper->subject->unwinder, err);
	AUTO(reader) reader = reader_open(finding->example.recording, err);
	AUTO(sample) sample = reader ? reader_seek(reader, finding->example.sample, err) : NULL;

	if (!sample)
		return false;
	const struct recording recording =
		recording_of(finding->example.recording, reader_summary(reader));
	const struct question question = {
		.subject = keeper->subject,
		.recording = &recording,
		.sample = sample,
		.layout = finding->cell.layout,
		.test = finding->cell.setting->rule ? finding->cell.setting : NULL,
		.reg = verdict_names_register(finding->verdict) ? finding->reg : -1};

	return (suite_asked(&question)->reproduce ?: malformed_suite.reproduce)(out, &question,
										err) &&
	       save_test(keeper, out,
			 question.test ? question.test->name : verdict_names[finding->verdict],
			 recording.arch, true, err);
}

static bool keep_bug(struct keeper *keeper, const struct bug *bug, struct fc_error *err)
{
	const struct cell *cell = &bug->example.finding.cell;
	const struct step_wish wish = {.requirements = bug->requirements,
				       .verdicts = bug->verdicts,
				       .layout = cell->layout};
	const bool is_of_steps =
		features_any(&bug->requirements) && !cell->setting->suite->has_cases;
	unsigned count = 0;

	for (guint i = 0; is_of_steps && i < bug->places->len; i++) {
		if (!keep_steps(keeper, g_array_index(bug->places, struct bug_place, i).arch, &wish,
				&count, err))
			return false;
	}
	return count || keep_example(keeper, bug, err);
}

static bool is_named(const struct bug *bug, const char *word)
{
	g_autofree char *title = g_ascii_strdown(bug->title, -1),
			*lower = g_ascii_strdown(word, -1);
	const int requirement = requirement_named(word);

	return strcmp(bug->id, word) == 0 || strstr(title, lower) ||
	       (requirement >= 0 && features_has(&bug->requirements, requirement));
}

/* The probes run with every check, but their bugs are kept only if they were asked for. */
static bool is_unasked(const struct bug *bug, const struct run_options *run)
{
	bool is_asked = false;

	for (guint i = 0; i < bug->settings->len; i++)
		is_asked |= g_ptr_array_find(run->settings, bug->settings->pdata[i], NULL);
	return !is_asked;
}

static bool keep_bugs(struct keeper *keeper, struct fc_error *err)
{
	AUTO(results) results = score_run(keeper->run, err);
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();

	if (!results)
		return false;
	results_charge(results);
	for (guint w = 0; w < MAX(keeper->order->bugs->len, 1); w++) {
		const char *word = keeper->order->bugs->len ? keeper->order->bugs->pdata[w] : "";
		bool met = false;

		for (guint i = 0; i < results->bugs->len; i++) {
			const bool named = is_named(results->bugs->pdata[i], word) &&
					   !is_unasked(results->bugs->pdata[i], keeper->run);

			met |= named;
			if (named && !g_ptr_array_find(chosen, results->bugs->pdata[i], NULL))
				g_ptr_array_add(chosen, results->bugs->pdata[i]);
		}
		if (!met)
			return error_set(err,
					 "this run has no bug%s%s; give the options of the 'check' "
					 "that shows it",
					 *word ? " like " : "", word);
	}
	for (guint i = 0; i < chosen->len; i++) {
		if (!keep_bug(keeper, chosen->pdata[i], err))
			return false;
	}
	return true;
}

static bool keep_requirements(struct keeper *keeper, struct fc_error *err)
{
	const unsigned declared = keeper->subject->unwinder->description.layouts;
	const unsigned layouts = keeper->run->layouts & declared ?: declared;

	features_each (id, &keeper->order->requirements) {
		const struct step_wish wish = {.requirements = features_of(id),
					       .layout = (enum layout)__builtin_ctz(layouts)};
		unsigned count = 0;

		for (size_t i = 0; i < arch_count; i++) {
			if (!keep_steps(keeper, arches[i], &wish, &count, err))
				return false;
		}
		if (!count)
			return error_set(err,
					 "no step of these recordings has %s; name others, or for "
					 "a rule of a suite give --suite and --bug",
					 requirements[id].name);
	}
	return true;
}

static bool save_text(const struct keeper *keeper, const char *name, const char *text,
		      struct fc_error *err)
{
	g_autofree char *path = g_build_filename(keeper->order->folder, name, NULL);

	return outfile_save(path, text, strlen(text), err);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* The tests and modules that the folder has, whichever run wrote them. */
static GPtrArray *data_files(const struct keeper *keeper)
{
	g_autoptr(GDir) dir = g_dir_open(keeper->data, 0, NULL);
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		if (g_str_has_suffix(name, ".samples") || g_str_has_suffix(name, ".elf"))
			g_ptr_array_add(names, g_strdup(name));
	}
	g_ptr_array_sort(names, compare_names);
	return names;
}

/* The list that an earlier run wrote, as the maintainer has left it since. */
static void read_open_tests(const struct keeper *keeper)
{
	g_autofree char *path = g_build_filename(keeper->order->folder, PROGRAM ".am", NULL);
	g_autofree char *text = NULL;
	const char *list =
		g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, XFAIL_LIST) : NULL;
	g_auto(GStrv) words =
		g_strsplit_set(list ? list + strlen(XFAIL_LIST) : "", " \t\r\n\\", -1);

	for (char **word = words; *word && (!**word || g_str_has_prefix(*word, DATA "/")); word++) {
		if (**word)
			g_hash_table_add(keeper->open, g_path_get_basename(*word));
	}
}

static bool save_rest(const struct keeper *keeper, struct fc_error *err)
{
	static const char readme[] =
		"These tests replay stack samples to libdw, and compare its frames with those "
		"that\n"
		"really ran. They need neither framecheck, which wrote them, nor QEMU.\n\n"
		"To add them to elfutils, from the top of its source tree:\n\n"
		"  cp -R THIS-FOLDER/. tests/\n"
		"  echo 'include $(srcdir)/" PROGRAM ".am' >>tests/Makefile.am\n"
		"  autoreconf\n\n"
		"`make check' then runs them with the others. To run only them, after `make':\n\n"
		"  make -C tests check-" PROGRAM "\n\n"
		"The tests of bugs that are still open are in XFAIL_TESTS.  When one is fixed, "
		"its\n"
		"test is reported as XPASS; take it out of that list in " PROGRAM ".am.\n\n"
		"Another project needs its own LDADD in " PROGRAM ".am. Without automake:\n\n"
		"  cc " PROGRAM ".c -ldw -o " PROGRAM "\n"
		"  ./" PROGRAM " " DATA "/NAME.samples\n\n"
		"The exit status is 0 if the true values were seen, 1 if not, 77 if this libdw "
		"does\n"
		"not support the target, and 99 if the test could not run. The head of\n" PROGRAM
		".c describes the samples' lines.\n\n"
		"The modules are copies of the recorded programs, under those programs' licences;\n"
		"framecheck's corpus is under the MIT licence, as the C program is. That program "
		"was\n"
		"written by a language model, which some projects, elfutils among them, do not "
		"accept\n"
		"in a contribution.\n";
	g_autoptr(GPtrArray) names = data_files(keeper);
	g_autoptr(GString) open = g_string_new(XFAIL_LIST);
	g_autoptr(GString) tests = g_string_new("unwind_samples_tests =");
	g_autoptr(GString) modules =
		g_string_new("EXTRA_DIST += README." PROGRAM " $(unwind_samples_tests)");

	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];

		g_string_append_printf(g_str_has_suffix(name, ".samples") ? tests : modules,
				       " \\\n\t" DATA "/%s", name);
		if (g_hash_table_contains(keeper->open, name))
			g_string_append_printf(open, " \\\n\t" DATA "/%s", name);
	}
	g_autofree char *fragment =
		g_strdup_printf("## See README." PROGRAM ".\n%s\n%s\n\n%s\n\n"
				"check_PROGRAMS += " PROGRAM "\n"
				"unwind_samples_LDADD = $(libdw) $(libelf)\n"
				"TESTS += $(unwind_samples_tests)\n"
				"TEST_EXTENSIONS = .samples\n"
				"SAMPLES_LOG_COMPILER = $(LOG_COMPILER) ./" PROGRAM "$(EXEEXT)\n\n"
				".PHONY: check-" PROGRAM "\n"
				"check-" PROGRAM ": " PROGRAM "$(EXEEXT)\n"
				"\t$(MAKE) $(AM_MAKEFLAGS) check-TESTS check_PROGRAMS= "
				"TESTS='$(unwind_samples_tests)'\n",
				tests->str, modules->str, open->str);

	return save_text(keeper, PROGRAM ".c", reproducer_program, err) &&
	       save_text(keeper, PROGRAM ".am", fragment, err) &&
	       save_text(keeper, "README." PROGRAM, readme, err);
}

bool keep_tests(const struct run_options *run, const struct keep_order *order, struct fc_error *err)
{
	const struct unwinder *unwinder = run->unwinders->pdata[0];
	AUTO(reproducer) is_libdw = reproducer_create(unwinder, err);
	AUTO(subject) subject = subject_create(unwinder, &run->replay);
	g_autofree char *data = g_build_filename(order->folder, DATA, NULL);
	g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) open = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct keeper keeper = {.run = run,
				.order = order,
				.subject = subject,
				.data = data,
				.files = files,
				.open = open};
	const bool wants_bugs = order->bugs->len || !features_any(&order->requirements);

	read_open_tests(&keeper);
	return is_libdw && (!wants_bugs || keep_bugs(&keeper, err)) &&
	       keep_requirements(&keeper, err) && save_rest(&keeper, err);
}

#include "harness/cli/check_session.h"
#include "harness/known/editor.h"
#include "harness/results/bugs.h"

enum {
	OPT_LOOSE = 0x300,
	OPT_BY_CAUSE,
	OPT_PARTIAL,
};

static const struct argp_option options[] = {
	{"loose", OPT_LOOSE, "PATH", 0,
	 "Recordings that do not repeat exactly: they get entries, but no pins", 0},
	{"by-cause", OPT_BY_CAUSE, NULL, 0,
	 "Replace entries that name only a symptom with ones that name requirements", 0},
	{"partial", OPT_PARTIAL, NULL, 0,
	 "For a slow unwinder: hold the recordings that are not pinned to the entries alone", 0},
	{0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct check_session *session = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = session;
	else if (key == OPT_LOOSE)
		g_ptr_array_add(session->loose_paths, arg);
	else if (key == OPT_PARTIAL)
		session->pins_some = true;
	else if (key == OPT_BY_CAUSE)
		session->run.by_cause = true;
	else if (key != ARGP_KEY_END)
		return ARGP_ERR_UNKNOWN;
	else if (!session->expect_folder || session->arguments.has_sample)
		usage_error(state,
			    "name the folder to rewrite with --expect DIR, and leave out --sample");
	return 0;
}

static bool rewrite_all(struct check_session *session, struct fc_error *err)
{
	g_mkdir_with_parents(session->expect_folder, 0777);
	if (!check_session_open(session, true, err))
		return false;
	struct run_options *run = &session->run;

	run->seen = g_ptr_array_new_with_free_func((GDestroyNotify)pins_destroy);
	for (guint i = 0; i < run->unwinders->len; i++)
		g_ptr_array_add(run->seen, pins_create());
	AUTO(results) results = check_session_run(session, err);

	if (!results || !results_judged_something(results, session->arguments.unwinders->len, err))
		return false;
	results_charge(results);
	for (guint i = 0; i < session->run.unwinders->len; i++) {
		const struct edit edit = {.unwinder = run->unwinders->pdata[i],
					  .expectations = run->expectations,
					  .seen = run->seen->pdata[i],
					  .is_whole = run_is_whole(run, i),
					  .has_loose = session->loose_paths->len,
					  .by_cause = run->by_cause};
		struct edit_counts counts;

		((struct expectations *)run->expectations->pdata[i])->pins->is_partial |=
			session->pins_some;
		if (!expectations_edit(&edit, i, results, &counts, err))
			return false;
		printf("%s: %u entries added, %u removed",
		       ((struct unwinder *)session->run.unwinders->pdata[i])->name, counts.added,
		       counts.removed);
		if (counts.drafts)
			printf("; %u need a reason in %s", counts.drafts,
			       ((struct expectations *)session->run.expectations->pdata[i])->path);
		putchar('\n');
	}
	return true;
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_child children[] = {{.argp = &check_session_argp}, {0}};
	static const struct argp argp = {
		options, parse, "--expect DIR PATH...",
		"Run as 'check' does, and rewrite the expectation files in DIR to match. Reasons "
		"and comments are kept; 'check' refuses a new entry until it has a reason."
		"\vExample:\n  framecheck expect --expect known --unwinder ./my-adapter --layout "
		"all corpus",
		.children = children};
	struct check_session session;
	struct fc_error err;

	check_session_init(&session);
	argp_parse(&argp, argc, argv, 0, NULL, &session);
	bool rewritten = rewrite_all(&session, &err);

	check_session_deinit(&session);
	return rewritten ? EXIT_CLEAN : command_fail(&err);
}

const struct command command_expect = {"expect", "rewrite expectation files to match a run", 50,
				       run};

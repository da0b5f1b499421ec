#include "harness/cli/check_session.h"

#include <inttypes.h>
#include <unistd.h>

#include "harness/scoring/ledger.h"
#include "harness/subject/crash.h"
#include "harness/suites/suite.h"

enum {
	OPT_EXPECT = 0x200,
	OPT_STRICT,
	OPT_SUITE,
	OPT_CASE,
	OPT_LIMIT,
	OPT_SEED,
	OPT_WITHOUT,
	OPT_NEWEST,
	OPT_NO_PROBES,
	MAX_JOBS = 256
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct check_session *session = state->input;
	g_autoptr(GPtrArray) named = g_ptr_array_new(); /* a suite adds nothing to chosen cases */
	struct fc_error err;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &session->arguments;
		break;
	case OPT_EXPECT:
		session->expect_folder = arg;
		break;
	case OPT_SUITE:
	case OPT_CASE:
		/* Suites add up, and so do cases, which stand in for any suite. */
		if (!session->names_cases && (key == OPT_CASE || !session->names_suites))
			g_ptr_array_set_size(session->run.settings, 0);
		if (key == OPT_CASE
			    ? !settings_choose(session->run.settings, suites_settings(), arg, true,
					       &err)
			    : !suites_choose(session->names_cases ? named : session->run.settings,
					     arg, &err))
			usage_error(state, "%s", err.message);
		session->names_cases |= key == OPT_CASE;
		session->names_suites = true;
		session->arguments.needs_no_path =
			session->run.settings->len == 1 &&
			session->run.settings->pdata[0] == &probes_setting;
		break;
	case OPT_NO_PROBES:
		session->run.probe = NULL;
		break;
	case OPT_STRICT:
		session->run.strict = true;
		break;
	case OPT_LIMIT:
		session->run.selection.limit =
			(uint32_t)option_number(state, "--limit", arg, 1, UINT32_MAX);
		break;
	case OPT_SEED:
		session->run.selection.seed = option_number(state, "--seed", arg, 0, UINT64_MAX);
		break;
	case OPT_WITHOUT:
		g_ptr_array_add(session->without, arg);
		break;
	case OPT_NEWEST:
		session->newest_only = true;
		break;
	case ARGP_KEY_END:
		if (session->arguments.needs_no_path &&
		    (!session->run.probe || session->arguments.has_sample))
			usage_error(state, "--no-probes and --sample leave out the probes; drop "
					   "one, or name another suite");
		if (session->without->len && session->arguments.unwinders->len)
			usage_error(state,
				    "--unwinder and --without both choose unwinders; give one");
		if (session->run.selection.limit && session->arguments.has_sample)
			usage_error(state, "--limit and --sample both choose samples; give one");
		break;
	case 'j':
		session->run.jobs = (unsigned)option_number(state, "-j", arg, 1, MAX_JOBS);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp check_session_argp = {
	.options =
		(const struct argp_option[]){
			{"expect", OPT_EXPECT, "DIR", 0,
			 "The folder of expectation files, which list known findings", 0},
			{"without", OPT_WITHOUT, "NAME", 0, "Every installed unwinder but this one",
			 0},
			{"newest", OPT_NEWEST, NULL, 0,
			 "Of the installed releases of libdw, only the newest", 0},
			{"suite", OPT_SUITE, "NAME", 0,
			 "replay (default): whole samples; probes: one experiment for each "
			 "requirement, which needs no PATH; malformed: cut, odd and damaged ones; "
			 "tracker: processes and files that come and go; or all",
			 0},
			{"no-probes", OPT_NO_PROBES, NULL, 0,
			 "Do not ask the probes, without which no fault is charged to a "
			 "requirement",
			 0},
			{"case", OPT_CASE, "PATTERN", 0,
			 "Only these cases of a suite, such as 'stack-*'", 0},
			{"strict", OPT_STRICT, NULL, 0,
			 "A wrong guess where there is no CFI fails too", 0},
			{"limit", OPT_LIMIT, "N", 0,
			 "Judge only N samples, drawn evenly from all the recordings", 0},
			{"seed", OPT_SEED, "N", 0, "Which samples --limit draws (default: 0)", 0},
			{"jobs", 'j', "N", 0,
			 "Judge N blocks of samples at once (default: one for each processor)", 0},
			{0}},
	.parser = parse,
	.children = (const struct argp_child[]){{.argp = &replay_options_argp}, {0}},
};

void check_session_init(struct check_session *session)
{
	*session = (struct check_session){.loose_paths = g_ptr_array_new(),
					  .without = g_ptr_array_new(),
					  .run = {.judge_block = suites_judge_block,
						  .probe = probes_run,
						  .review = examples_review,
						  .all_settings = suites_settings(),
						  .settings = g_ptr_array_new(),
						  .gated = g_ptr_array_new(),
						  .recordings = recordings_create(),
						  .jobs = MIN(g_get_num_processors(), MAX_JOBS)}};
	suites_choose(session->run.settings, replay_traits.name, &(struct fc_error){""});
	crash_ask_for_backtraces(false);
	replay_arguments_init(&session->arguments);
}

void check_session_deinit(struct check_session *session)
{
	replay_arguments_deinit(&session->arguments);
	g_ptr_array_unref(session->loose_paths);
	g_ptr_array_unref(session->without);
	g_ptr_array_unref(session->run.recordings);
	g_ptr_array_unref(session->run.settings);
	g_ptr_array_unref(session->run.gated);
	g_clear_pointer(&session->run.seen, g_ptr_array_unref);
	g_clear_pointer(&session->run.unwinders, g_ptr_array_unref);
	g_clear_pointer(&session->run.expectations, g_ptr_array_unref);
}

static bool add_paths(struct check_session *session, const GPtrArray *paths, bool loose,
		      struct fc_error *err)
{
	return recordings_add(session->run.recordings, paths, loose, err);
}

static bool read_expectations(struct check_session *session, bool drafts_allowed,
			      struct fc_error *err)
{
	session->run.expectations =
		g_ptr_array_new_with_free_func((GDestroyNotify)expectations_destroy);
	for (guint i = 0; i < session->run.unwinders->len; i++) {
		struct expectations *expectations =
			expectations_read(session->expect_folder, session->run.unwinders->pdata[i],
					  suites_settings(), drafts_allowed, err);

		if (!expectations)
			return false;
		g_ptr_array_add(session->run.expectations, expectations);
	}
	return true;
}

static GPtrArray *open_unwinders(struct check_session *session, struct fc_error *err)
{
	struct fc_error left_out = {""};

	if (session->arguments.unwinders->len)
		return unwinders_open(session->arguments.unwinders, err);
	/* Damaged samples would test gdb's adapter, and not gdb. */
	for (guint i = 0; i < session->run.settings->len; i++) {
		if (((struct setting *)session->run.settings->pdata[i])->suite->derives_inputs) {
			g_ptr_array_add(session->without, "gdb");
			break;
		}
	}
	GPtrArray *unwinders =
		unwinders_open_installed(session->without, !session->newest_only, &left_out, err);

	if (*left_out.message)
		command_note("left out %s", left_out.message);
	return unwinders;
}

bool check_session_open(struct check_session *session, bool drafts_allowed, struct fc_error *err)
{
	const struct replay_arguments *arguments = &session->arguments;
	struct run_options *run = &session->run;

	/* `expect` writes, and so takes the folder's name as it stands. */
	if (session->expect_folder && !drafts_allowed)
		session->expect_folder = corpus_path(session->expect_folder);
	if (!add_paths(session, arguments->paths, false, err) ||
	    !add_paths(session, session->loose_paths, true, err))
		return false;
	session->run.unwinders = open_unwinders(session, err);
	if (!session->run.unwinders ||
	    (session->expect_folder && !read_expectations(session, drafts_allowed, err)))
		return false;
	run->layouts =
		arguments->names_layouts || !arguments->unwinders->len ? arguments->layouts : 0;
	/* Without --layout, each unwinder that was named gets the first layout that it takes. */
	for (guint i = 0;
	     !arguments->names_layouts && i < run->unwinders->len && arguments->unwinders->len;
	     i++) {
		const struct unwinder *unwinder = run->unwinders->pdata[i];

		run->layouts |= 1U << description_first_layout(&unwinder->description);
	}
	run->names_layouts = arguments->names_layouts;
	run->replay = arguments->replay;
	run->one_sample = arguments->has_sample;
	run->sample = arguments->sample;
	if (drafts_allowed && selection_limits(&run->selection, run->recordings))
		command_note("only the samples drawn will be pinned; check with the same --limit, "
			     "--seed and recordings");
	if (arguments->replay.wrapper)
		run->jobs = 1;
	return true;
}

static void show_progress(uint64_t done, uint64_t total)
{
	static uint64_t shown = UINT64_MAX;
	const uint64_t percent = total ? done * 100 / total : 0;

	if (percent != shown)
		fprintf(stderr, "\rchecking %" PRIu64 " samples: %" PRIu64 "%%\033[K", total,
			percent);
	shown = percent;
}

struct results *check_session_run(struct check_session *session, struct fc_error *err)
{
	if (isatty(STDERR_FILENO) && !session->run.replay.wrapper)
		session->run.progress = show_progress;
	struct results *results = score_run(&session->run, err);

	if (session->run.progress)
		fputs("\r\033[K", stderr);
	return results;
}

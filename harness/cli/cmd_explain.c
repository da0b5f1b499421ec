#include "harness/cli/replay_options.h"
#include "harness/format/reader.h"
#include "harness/malformed/witness.h"
#include "harness/report/explain.h"

enum {
	OPT_REGISTER = 0x200,
	OPT_CASE
};

struct inquiry {
	struct replay_arguments arguments;
	const char *register_name;
	const struct contract_case *test;
	struct input input;
	struct explanation explanation;
};

static const struct argp_option options[] = {
	{"register", OPT_REGISTER, "NAME", 0, "Follow this register instead of the worst fault", 0},
	{"case", OPT_CASE, "NAME", 0, "Show the worst input of this case of the malformed suite",
	 0},
	{0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct inquiry *inquiry = state->input;

	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &inquiry->arguments;
	} else if (key == OPT_REGISTER) {
		inquiry->register_name = arg;
	} else if (key == OPT_CASE) {
		struct fc_error err;

		inquiry->test = case_named(arg, &err);
		if (!inquiry->test)
			usage_error(state, "%s", err.message);
	} else if (key == ARGP_KEY_END) {
		replay_arguments_need_single(&inquiry->arguments, state);
		if (!inquiry->arguments.has_sample || inquiry->arguments.unwinders->len > 1)
			usage_error(state,
				    "name one sample with --sample N, and at most one unwinder");
		if (!inquiry->arguments.unwinders->len)
			g_ptr_array_add(inquiry->arguments.unwinders, "reference");
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static struct request make_request(void *context, UNUSED size_t index)
{
	struct inquiry *inquiry = context;

	return (struct request){.message = inquiry->explanation.support ? &inquiry->input.message
									: NULL,
				.space = inquiry->explanation.sample->space};
}

static void explain_answer(void *context, UNUSED size_t index, const struct answer *answer)
{
	struct explanation e = ((struct inquiry *)context)->explanation;
	struct judgement judgement;

	judge_answer(e.sample, e.evidence, e.checker, e.support, answer, &judgement);
	e.answer = answer;
	e.judgement = &judgement;
	explain(stdout, &e);
}

static bool replay_and_explain(struct inquiry *inquiry, const struct unwinder *unwinder,
			       const struct presentation *how, struct fc_error *err)
{
	const struct replay_options *replay = &inquiry->arguments.replay;
	struct explanation *e = &inquiry->explanation;
	AUTO(subject)
	subject = subject_create(&(struct subject_options){(const char *const *)unwinder->argv,
							   (const char *const *)replay->wrapper,
							   replay->timeout});
	struct checker checker;
	struct evidence evidence;

	checker_init(&checker, how->arch, how->signature_mask);
	input_build(&inquiry->input, e->sample, how);
	evidence_init(&evidence, &checker, e->sample, &inquiry->input.view, NULL, NULL);
	*e = (struct explanation){unwinder->name,
				  inquiry->arguments.paths->pdata[0],
				  how->layout,
				  e->sample,
				  &inquiry->input,
				  &checker,
				  &evidence,
				  unwinder->description->layouts >> how->layout & 1
					  ? description_arch(unwinder->description, how->arch)
					  : NULL,
				  .reg = e->reg};
	bool replayed = subject_replay(
		subject, &(struct replay){1, make_request, explain_answer, inquiry, false}, err);

	evidence_deinit(&evidence);
	*e = (struct explanation){0};
	return replayed;
}

static bool inquire(struct inquiry *inquiry, struct fc_error *err)
{
	const struct replay_arguments *arguments = &inquiry->arguments;
	AUTO(reader) reader = reader_open(arguments->paths->pdata[0], err);
	struct presentation how;

	if (!reader || !replay_arguments_presentation(arguments, reader_summary(reader), &how, err))
		return false;
	const int reg =
		inquiry->register_name ? arch_reg_by_name(how.arch, inquiry->register_name) : -1;

	if (inquiry->register_name && (reg < 0 || !regset_has(arch_frame_regs(how.arch), reg)))
		return error_set(err,
				 "--register takes pc, sp or a preserved register of %s, not '%s'",
				 how.arch->name, inquiry->register_name);
	AUTO(sample) sample = reader_seek(reader, arguments->sample, err);
	g_autoptr(GPtrArray) unwinders = sample ? unwinders_open(arguments->unwinders, err) : NULL;
	const char *saved = summary_property(reader_summary(reader), "mutation");

	if (unwinders && (inquiry->test || saved)) {
		AUTO(witness)
		witness = witness_find(unwinders->pdata[0], &arguments->replay, sample, &how,
				       &(struct question){inquiry->test, saved, reg}, err);

		if (witness)
			witness_explain(stdout, witness, arguments->paths->pdata[0]);
		return witness;
	}
	inquiry->explanation = (struct explanation){.sample = sample, .reg = reg};
	return unwinders && replay_and_explain(inquiry, unwinders->pdata[0], &how, err);
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_child children[] = {{.argp = &replay_options_argp}, {0}};
	static const struct argp argp = {options, parse, "--sample N FILE.fcr",
					 "Show one sample as one unwinder (default: the reference) "
					 "saw it, and say whose fault a difference is."
					 "\vExample:\n  framecheck explain --unwinder elfutils "
					 "--register rbx --sample 12 run.fcr",
					 .children = children};
	struct inquiry inquiry = {0};
	struct fc_error err;

	replay_arguments_init(&inquiry.arguments);
	argp_parse(&argp, argc, argv, 0, NULL, &inquiry);
	if (!inquiry.arguments.unwinders->len)
		g_ptr_array_add(inquiry.arguments.unwinders, "reference");
	bool explained = inquire(&inquiry, &err);

	replay_arguments_deinit(&inquiry.arguments);
	return explained ? EXIT_CLEAN : command_fail(&err);
}

const struct command command_explain = {
	"explain", "show one sample as one unwinder saw it, and whose fault a difference is", 40,
	run};

#include "harness/cli/question_options.h"

#include "harness/format/reader.h"

enum {
	OPT_REGISTER = 0x200,
	OPT_CASE,
	OPT_AFTER,
};

static const struct argp_option options[] = {
	{"register", OPT_REGISTER, "NAME", 0, "Follow this register instead of the worst fault", 0},
	{"case", OPT_CASE, "NAME", 0, "Take the worst input of this case of a suite", 0},
	{"after", OPT_AFTER, "LIST", 0, "First give the adapter these samples, such as 3,7-9", 0},
	{0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct question_arguments *arguments = state->input;
	g_autoptr(GPtrArray) cases = g_ptr_array_new();
	struct fc_error err;

	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &arguments->replay;
	} else if (key == OPT_REGISTER) {
		arguments->register_name = arg;
	} else if (key == OPT_AFTER) {
		arguments->after = arg;
	} else if (key == OPT_CASE) {
		if (!settings_choose(cases, suites_settings(), arg, true, &err) || cases->len > 1)
			usage_error(state, "%s",
				    cases->len ? "several cases match; name one" : err.message);
		arguments->test = cases->pdata[0];
	} else if (key == ARGP_KEY_END) {
		replay_arguments_need_single(&arguments->replay, state);
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp question_options_argp = {
	.options = options,
	.parser = parse,
	.children = (const struct argp_child[]){{.argp = &replay_options_argp}, {0}}};

bool question_ask(const struct question_arguments *arguments,
		  bool (*answer)(const struct question *question, const void *context,
				 struct fc_error *err),
		  const void *context, struct fc_error *err)
{
	const struct replay_arguments *replay = &arguments->replay;
	AUTO(reader) reader = reader_open(replay->paths->pdata[0], err);
	struct presentation how;

	if (!reader || !replay_arguments_presentation(replay, reader_summary(reader), &how, err))
		return false;
	const struct recording recording =
		recording_of(replay->paths->pdata[0], reader_summary(reader));
	const int reg = arguments->register_name
				? arch_reg_by_name(how.arch, arguments->register_name)
				: -1;

	if (arguments->register_name && (reg < 0 || !regset_has(arch_frame_regs(how.arch), reg)))
		return error_set(err,
				 "--register takes pc, sp or a preserved register of %s, not '%s'; "
				 "copy it from the finding",
				 how.arch->name, arguments->register_name);
	AUTO(sample) sample = reader_seek(reader, replay->sample, err);
	g_autoptr(GPtrArray) unwinders = sample ? unwinders_open(replay->unwinders, err) : NULL;
	AUTO(subject)
	subject = unwinders ? subject_create(unwinders->pdata[0], &replay->replay) : NULL;

	if (!subject)
		return false;

	if (!replay->names_layouts)
		how.layout = description_first_layout(&subject->unwinder->description);
	return answer(&(struct question){.subject = subject,
					 .recording = &recording,
					 .sample = sample,
					 .layout = how.layout,
					 .test = arguments->test,
					 .reg = reg,
					 .after = arguments->after},
		      context, err);
}

#include "harness/suites/tracker/repro.h"

#include <inttypes.h>

#include "harness/reproducer/reproducer.h"
#include "harness/suites/tracker/play.h"

struct scribe {
	struct reproducer *out;
	const struct playback *playback;
	enum content contents[STORY_FOLDERS];
};

/* The same base name, in the program's scratch folder. */
static const char *scratch_name(const char *path)
{
	g_autofree char *name = g_strconcat("@", strrchr(path, '/') + 1, NULL);

	return g_intern_string(name);
}

static const char *name_in(const struct scribe *s, unsigned folder, const struct module *module)
{
	return scratch_name(story_file_path(s->playback->files, folder, module));
}

static void write_files(struct scribe *s, const struct story_step *step)
{
	const GPtrArray *modules = s->playback->files->modules;

	s->contents[step->folder] = step->content;
	for (guint i = 0; i < modules->len; i++) {
		const char *name = name_in(s, step->folder, modules->pdata[i]);
		g_autoptr(GBytes) bytes = story_file_bytes(modules->pdata[i], step->content);

		if (step->act == ACT_DELETE)
			reproducer_line(s->out, "delete %s", name);
		else
			reproducer_line(s->out, "%s %s %s %u",
					step->act == ACT_REWRITE ? "rewrite" : "install", name,
					reproducer_file(s->out, bytes), step->milliseconds);
	}
}

static void write_start(const struct scribe *s, const struct story_step *step)
{
	const struct space *space = s->playback->plain.sample->space;

	for (const struct mapping *m = space->mappings; m < space->mappings + space->count; m++) {
		if (m->module)
			reproducer_module(
				s->out, FIRST_STORY_PID + step->process, m,
				name_in(s, step->act == ACT_START ? step->folder : 0, m->module),
				name_in(s, step->folder, m->module),
				s->contents[step->folder] == CONTENT_REAL);
	}
}

static void write_sample(const struct scribe *s, const struct story_step *step)
{
	uint64_t regs[MAX_INPUT_REGS];
	const struct sample_message message = playback_sample(s->playback, step, regs);

	if (step->act == ACT_SAMPLE_NOT_ELF) {
		g_autoptr(GBytes) bytes = story_not_elf_bytes();
		const char *name = scratch_name(story_not_elf_path(s->playback->files));
		const uint64_t page = playback_free_page(s->playback);

		reproducer_line(s->out, "install %s %s 0", name, reproducer_file(s->out, bytes));
		reproducer_line(s->out, "module %u 0x%" PRIx64 " 0x%" PRIx64 " %s %s -",
				message.pid, page, page + FREE_PAGE_BYTES,
				step->folder ? "elsewhere" : name, name);
	}
	reproducer_input(s->out, &message);
	if (step->act == ACT_SAMPLE)
		reproducer_line(s->out, "same");
	reproducer_call(s->out, &message);
}

static void write_step(struct scribe *s, const struct story_step *step)
{
	static const char *const words[] = {
		[ACT_BEGIN] = "begin", [ACT_END] = "end", [ACT_MARK] = "mark"};

	if (step->act == ACT_EXPECT_FREED)
		reproducer_line(s->out, "freed %u", step->repeats * LEAK_BYTES_A_REPEAT);
	else if (step->act == ACT_EXPECT_CLOSED)
		reproducer_line(s->out, "closed %u", step->spare);
	else if (step->act < ARRAY_LEN(words) && words[step->act])
		reproducer_line(s->out, "%s", words[step->act]);
	else if (step->act <= ACT_DELETE)
		write_files(s, step);
	else if (step->act <= ACT_START_IN_ROOT)
		write_start(s, step);
	else if (step->act == ACT_EXIT)
		reproducer_line(s->out, "exit %u", FIRST_STORY_PID + step->process);
	else
		write_sample(s, step);
}

bool story_reproduce(struct reproducer *out, const struct question *question, struct fc_error *err)
{
	g_autoptr(GArray) story = story_of(question->test);
	__attribute__((cleanup(ending_deinit))) struct ending ending = {0};

	if (g_array_index(story, struct story_step, 0).act == ACT_BEGIN_THREADED)
		return error_set(err, "a race between threads cannot be replayed; use 'framecheck "
				      "explain', with --wrap 'valgrind --tool=helgrind'");
	AUTO(playback) playback = playback_answer(question, story, &ending, err);
	struct scribe scribe = {.out = out, .playback = playback};

	if (!playback)
		return false;
	if (ending.judgement.verdict == VERDICT_PASS)
		return error_set(err, "there is no finding here; copy --sample and --case from a "
				      "report of 'check'");
	const struct sample_message *plain = &playback->input.message;

	reproducer_line(out, "# %s: %s\n# First the sample alone, with its true pcs.",
			question->test->name, story_summary(question->test));
	reproducer_input(out, plain);
	reproducer_space(out, plain->pid, question->sample->space);
	reproducer_true_pcs(out, &playback->plain, SIZE_MAX);
	reproducer_line(out, "remember");
	reproducer_call(out, plain);
	reproducer_exit(out, plain->pid);
	for (guint i = 0; i <= ending.step; i++)
		write_step(&scribe, &g_array_index(story, struct story_step, i));
	return true;
}

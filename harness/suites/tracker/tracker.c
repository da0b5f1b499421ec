/* The tracker suite: tells each story with one sample of each block. docs/malformed.md. */
#include <inttypes.h>

#include "harness/report/explain.h"
#include "harness/scoring/ledger.h"
#include "harness/suites/suite.h"
#include "harness/suites/tracker/play.h"
#include "harness/suites/tracker/repro.h"

/* The one whose CFI allows the most frames, up to a few: a story sends it thousands of times. */
static const struct sample *choose_sample(const struct job *job, const struct sample_block *block)
{
	enum {
		USEFUL_FRAMES = 4
	};
	const struct presentation how =
		replay_presentation(&job->options->replay, block->recording, LAYOUT_FULL);
	const struct sample *best = block->samples->pdata[0];
	size_t most = 0;

	for (guint i = 0; i < block->samples->len && most < USEFUL_FRAMES; i++) {
		__attribute__((cleanup(trial_deinit))) struct trial trial =
			trial_of(block->samples->pdata[i], &how);
		struct input input;

		if (trial.sample->truth != TRUTH_KNOWN)
			continue;
		trial_present(&trial, &input, NULL);
		const size_t frames =
			MIN(trial.evidence.first_obstructed, trial.sample->frame_count);

		best = frames > most ? trial.sample : best;
		most = MAX(most, frames);
	}
	return best;
}

static bool judge_story(const struct job *job, struct playback *playback, struct scoring scoring,
			struct fc_error *err)
{
	g_autoptr(GArray) story = story_of(scoring.setting);
	__attribute__((cleanup(ending_deinit))) struct ending ending;

	if (!playback_play(playback, story, &ending, err))
		return false;
	/* The story counts as one trial of the sample. */
	struct trial sum = playback->plain;

	sum.judgement = ending.judgement;
	sum.detail = g_intern_string(ending.detail);
	scoring.layout = sum.how.layout;
	scoring.trials = &sum;
	scoring.count = 1;
	scoring.inputs = ending.inputs;
	score_trials(job, &scoring);
	return true;
}

static bool judge_block(const struct job *job, const struct sample_block *block,
			struct fc_error *err)
{
	const struct sample *sample = choose_sample(job, block);

	for (guint u = 0; u < job->subjects->len; u++) {
		AUTO(playback)
		playback = playback_create(job->subjects->pdata[u], block->recording, sample, err);

		if (!playback)
			return false;
		for (const struct setting *test = tracker_cases; test < tracker_cases + STORY_COUNT;
		     test++) {
			if (g_ptr_array_find(job->options->settings, test, NULL) &&
			    !judge_story(job, playback,
					 (struct scoring){
						 .block = block, .unwinder = u, .setting = test},
					 err))
				return false;
		}
	}
	return true;
}

static void print_step(FILE *out, const struct story_step *step)
{
	static const char *const words[] = {
		[ACT_BEGIN] = "the tracker begins",
		[ACT_BEGIN_THREADED] = "the tracker begins, for several threads",
		[ACT_END] = "the tracker ends",
		[ACT_INSTALL] = "gets new files",
		[ACT_REWRITE] = "has its files overwritten",
		[ACT_DELETE] = "loses its files",
		[ACT_START] = "starts",
		[ACT_START_IN_ROOT] = "starts, and knows its files by the names of folder 0",
		[ACT_EXIT] = "exits",
		[ACT_SAMPLE] = "is sampled",
		[ACT_SAMPLE_DECOY] = "is sampled, and any answer will do",
		[ACT_SAMPLE_NOT_ELF] = "is sampled in a mapped file that is not ELF",
		[ACT_TOGETHER] = "and the next three are sampled at once",
		[ACT_MARK] = "descriptors and the heap are counted",
		[ACT_EXPECT_CLOSED] = "descriptors are counted again",
		[ACT_EXPECT_FREED] = "the heap is counted again",
	};
	const bool writes = step->act == ACT_INSTALL || step->act == ACT_REWRITE;

	if (writes || step->act == ACT_DELETE)
		fprintf(out, "folder %u ", step->folder);
	else if (step->act >= ACT_START && step->act <= ACT_TOGETHER)
		fprintf(out, "pid %u ", FIRST_STORY_PID + step->process);
	fputs(words[step->act], out);
	if (writes)
		fprintf(out, ": %s, with the mtime T+%u ms",
			step->content == CONTENT_REAL ? "the modules" : "decoys",
			step->milliseconds);
	if (step->act == ACT_START || step->act == ACT_START_IN_ROOT)
		fprintf(out, "; it maps folder %u", step->folder);
	fputc('\n', out);
}

static void print_ending(FILE *out, const struct question *question,
			 const struct playback *playback, const GArray *story,
			 const struct ending *ending)
{
	enum {
		SHOWN_STEPS = 16
	};
	const enum verdict verdict = ending->judgement.verdict;
	const struct requirement *rule = rule_broken(question->test, verdict);

	fprintf(out, "Case %s, %" PRIu64 " inputs: %s\nRule %s (%s): %s\n%s\n\n",
		question->test->name, ending->inputs, verdict_names[verdict], rule->name,
		rule_source_name(rule), rule->text, story_summary(question->test));
	for (guint i = MAX(ending->step + 1, SHOWN_STEPS) - SHOWN_STEPS; i <= ending->step; i++) {
		fprintf(out, "%s %4u  ", i == ending->step && verdict != VERDICT_PASS ? "=>" : "  ",
			i + 1);
		print_step(out, &g_array_index(story, struct story_step, i));
	}
	explain_detail(out, ending->detail);
	if (!ending->answer)
		return;
	struct trial shown = playback->plain;

	shown.answer = ending->answer;
	judge_answer(shown.sample, &shown.evidence, &shown.checker, shown.support, shown.answer,
		     &shown.judgement, NULL);
	fputc('\n', out);
	explain(out, &shown, question->reg, question->subject->unwinder, question->recording->path);
}

static bool explain_story(FILE *out, const struct question *question, struct fc_error *err)
{
	g_autoptr(GArray) story = story_of(question->test);
	__attribute__((cleanup(ending_deinit))) struct ending ending = {0};
	AUTO(playback) playback = playback_answer(question, story, &ending, err);

	if (playback)
		print_ending(out, question, playback, story, &ending);
	return playback;
}

const struct suite tracker_suite = {.traits = &tracker_traits,
				    .settings = tracker_cases,
				    .setting_count = STORY_COUNT,
				    .judge_block = judge_block,
				    .explain = explain_story,
				    .reproduce = story_reproduce};

/*
 * Holds an unwinder's answers against the truth alone, with no verdict, evidence or expectation, so
 * that `make mutants` can tell a worse answer without asking the gate that it measures.
 *
 * Each line of input is four fields between tabs: an unwinder, a layout or "all", a recording, and
 * a file of grades. If that file is missing it is written. Otherwise the reply compares with it:
 * `same`, `changed`, or `worse` and how.
 */
#include <inttypes.h>
#include <stdio.h>

#include "harness/format/reader.h"
#include "harness/subject/trial.h"

enum {
	BATCH_SAMPLES = 256,
	/* A real answer takes milliseconds, and many mutants never give one. */
	TIMEOUT_SECONDS = 3,
	/* Crashes in a row after which the unmutated unwinder is asked no more of a batch. */
	PATIENCE = 4,
};

struct grade {
	uint32_t answered;
	uint32_t true_frames;		    /* from the innermost on */
	uint32_t true_values, false_values; /* in those frames */
	uint32_t false_frame;		    /* one follows them */
	uint32_t false_end;		    /* it said that the stack ends where it does not */
	uint32_t true_end;
	uint32_t false_marks; /* of frames as interrupted or not */
};

struct job {
	struct subject *subject;
	FILE *grades;
	bool writing, changed;
	char *worse; /* the first worse answer, with one of complete evidence preferred */
	bool settled;
};

static struct grade grade_of(const struct trial *trial)
{
	const struct answer *answer = trial->answer;
	const struct sample *sample = trial->sample;
	struct grade grade = {.answered = answer && answer->kind == ANSWER_FRAMES};

	if (!grade.answered)
		return grade;
	for (size_t i = 0; i < MIN(answer->frame_count, sample->frame_count); i++) {
		const struct true_frame *truth = sample->frames[i];
		struct regset wrong = {0};
		struct regs said;

		answer_frame_regs(&answer->frames[i], trial->how.arch, &said);
		const struct regset compared = regset_minus(
			regset_and(regset_and(said.known, trial->support->regs), truth->regs.known),
			truth->violated);
		uint32_t counts[2] = {0};

		regset_each (reg, compared) {
			const bool is_false = (said.value[reg] ^ truth->regs.value[reg]) &
					      trial->support->masks[reg];

			counts[is_false]++;
			if (is_false)
				regset_add(&wrong, reg);
		}
		if (regset_any(regset_and(wrong, REGSET_PC_SP)))
			break;
		/* No call leads to a trampoline, so either mark is true of its frame. */
		grade.false_marks += trial->support->marks_interrupted &&
				     answer->frames[i].interrupted != truth->interrupted &&
				     !(truth->caller && truth->caller->interrupted);
		grade.true_frames++;
		grade.true_values += counts[false];
		grade.false_values += counts[true];
	}
	const bool whole = grade.true_frames == sample->frame_count;

	/* Past a partial truth, anything may be right. */
	if (whole && sample->truth != TRUTH_KNOWN)
		return grade;
	grade.false_frame = answer->frame_count > grade.true_frames;
	if (answer->stop == STOP_END_OF_STACK && !grade.false_frame)
		*(whole ? &grade.true_end : &grade.false_end) = true;
	return grade;
}

/* NULL if NOW is no worse. */
static const char *how_worse(const struct grade *before, const struct grade *now)
{
	if (!now->answered)
		return "no-answer";
	if (now->true_frames != before->true_frames)
		return now->true_frames < before->true_frames ? "fewer-true-frames" : NULL;
	if (now->false_values > before->false_values)
		return "false-register";
	if (now->true_values < before->true_values)
		return "lost-register";
	if (now->false_marks > before->false_marks)
		return "interrupted-mark";
	if (now->false_frame > before->false_frame)
		return "false-frame";
	/* An unwinder that gave a false frame before had no right end either. */
	if (!before->false_frame &&
	    (now->false_end > before->false_end || now->true_end < before->true_end))
		return "stop-reason";
	return NULL;
}

/* The evidence only labels what has been found. */
static void note_worse(struct job *job, struct trial *trial, const char *how)
{
	struct input input;

	trial->examined = trial->survival_only = false;
	trial_present(trial, &input, NULL);
	job->settled = trial->evidence.kind == EVIDENCE_COMPLETE || !grade_of(trial).answered;
	if (job->worse && !job->settled)
		return;
	g_free(job->worse);
	job->worse = g_strdup_printf("%s %s %s %" PRIu64, how, evidence_names[trial->evidence.kind],
				     layout_names[trial->how.layout], trial->sample->number);
}

static bool run_batch(struct job *job, const GPtrArray *samples, const struct presentation *how,
		      struct fc_error *err)
{
	g_autoptr(GArray) array = trials_create(0);
	struct grade before[BATCH_SAMPLES];

	if (!job->writing &&
	    fread(before, sizeof(*before), samples->len, job->grades) != samples->len)
		return error_set(err, "the file of grades is of another recording; remove it");
	for (guint i = 0; i < samples->len; i++) {
		struct trial trial = trial_of(samples->pdata[i], how);

		trial.survival_only = true;
		trial.skipped = !job->writing && !before[i].answered;
		g_array_append_val(array, trial);
	}
	struct trial *trials = &g_array_index(array, struct trial, 0);
	const struct trial_policy policy = {
		.patience = job->writing ? PATIENCE : 1, .forgives = true, .keeps_answers = true};

	/* A mutant that cannot even start has no answers, which is worse like any other. */
	if (!trials_run(job->subject, trials, array->len, &policy, err) && job->writing)
		return false;
	for (guint i = 0; i < array->len && !job->settled; i++) {
		const struct grade now = grade_of(&trials[i]);

		if (job->writing) {
			fwrite(&now, sizeof(now), 1, job->grades);
		} else if (before[i].answered && memcmp(&now, &before[i], sizeof(now)) != 0) {
			const char *worse = how_worse(&before[i], &now);

			job->changed = true;
			if (worse)
				note_worse(job, &trials[i], worse);
		}
	}
	return true;
}

static bool run_recording(struct job *job, const char *path, unsigned layouts, struct fc_error *err)
{
	AUTO(reader) reader = reader_open(path, err);

	if (!reader)
		return false;
	const struct recording recording = recording_of(path, reader_summary(reader));
	g_autoptr(GPtrArray) batch = g_ptr_array_new_with_free_func((GDestroyNotify)sample_destroy);
	struct sample *sample;

	do {
		if (!reader_next(reader, &sample, err))
			return false;
		if (sample)
			g_ptr_array_add(batch, sample);
		if (sample && batch->len < BATCH_SAMPLES)
			continue;
		for (enum layout layout = 0; layout < LAYOUT_COUNT && batch->len && !job->settled;
		     layout++) {
			const struct presentation how =
				replay_presentation(job->subject->options, &recording, layout);

			if (layouts >> layout & 1 && layout_exists_on(layout, recording.arch) &&
			    !run_batch(job, batch, &how, err))
				return false;
		}
		g_ptr_array_set_size(batch, 0);
	} while (sample && !job->settled);
	return true;
}

static bool serve(const GPtrArray *unwinders, const char *line, struct fc_error *err)
{
	static const struct replay_options options = {.stack_bytes = SIZE_MAX,
						      .timeout = TIMEOUT_SECONDS};
	g_auto(GStrv) fields = g_strsplit(line, "\t", 0);
	unsigned layouts = 0;
	guint chosen = 0;

	while (fields[0] && chosen < unwinders->len &&
	       strcmp(((struct unwinder *)unwinders->pdata[chosen])->argument, fields[0]) != 0)
		chosen++;
	if (g_strv_length(fields) != 4 || chosen == unwinders->len)
		return error_set(err, "a request needs four fields; begin with an unwinder's name");
	if (!layout_set_add(&layouts, fields[1], err))
		return false;
	/* A new process each time, so that nothing of one mutant is left for the next. */
	AUTO(subject) subject = subject_create(unwinders->pdata[chosen], &options);
	struct job job = {.subject = subject,
			  .writing = !g_file_test(fields[3], G_FILE_TEST_EXISTS)};

	job.grades = fopen(fields[3], job.writing ? "wbe" : "rbe");
	if (!job.grades)
		return error_set(err, "cannot open %s; check its folder", fields[3]);
	const bool ran = run_recording(&job, fields[2], layouts, err);
	g_autofree char *worse = job.worse;

	if (fclose(job.grades) != 0 && ran)
		return error_set(err, "cannot write %s; free some space", fields[3]);
	if (ran)
		printf("%s%s\n", worse ? "worse " : job.changed ? "changed" : "same", worse ?: "");
	return ran && fflush(stdout) == 0;
}

int main(int argc, char **argv)
{
	g_autoptr(GPtrArray) arguments = g_ptr_array_new();
	g_autofree char *line = NULL;
	struct fc_error err = {0};
	size_t room = 0;

	signal(SIGPIPE, SIG_IGN);
	for (int i = 1; i < argc; i++)
		g_ptr_array_add(arguments, argv[i]);
	g_autoptr(GPtrArray) unwinders = unwinders_open(arguments, &err);
	bool ok = unwinders;

	while (ok && getline(&line, &room, stdin) > 0)
		ok = serve(unwinders, g_strchomp(line), &err);
	if (!ok)
		fprintf(stderr, "grade: %s\n", err.message);
	return ok ? 0 : 2;
}

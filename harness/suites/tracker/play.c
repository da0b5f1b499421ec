#include "harness/suites/tracker/play.h"

#include "harness/suites/comparison.h"

struct player {
	struct playback *playback;
	struct link *link;
	struct ending *ending;
	GArray *frames; /* of the latest answer */
	enum content contents[STORY_FOLDERS];
	uint32_t next_id;
	struct holdings mark;
	unsigned heap_runs;
	uint64_t least_growth; /* bytes for each repeat, of the runs so far */
	bool uncounted;	       /* the adapter cannot count its heap */
};

/* Without a second frame, a decoy could not be told from the real file. */
static bool is_telling(const struct trial *plain)
{
	const struct judgement *judgement = &plain->judgement;

	return plain->answer->kind == ANSWER_FRAMES && plain->answer->frame_count > 1 &&
	       plain->sample->frame_count > 1 && plain->evidence.first_obstructed > 1 &&
	       (judgement->verdict != VERDICT_WRONG_FRAME || judgement->frame > 1);
}

struct playback *playback_create(struct subject *subject, const struct recording *recording,
				 const struct sample *sample, struct fc_error *err)
{
	const enum layout layout = description_first_layout(&subject->unwinder->description);
	const bool exists = layout_exists_on(layout, recording->arch);
	const struct presentation how =
		replay_presentation(subject->options, recording, exists ? layout : LAYOUT_FULL);
	AUTO(playback) playback = g_new0(struct playback, 1);

	playback->subject = subject;
	playback->plain = trial_of(sample, &how);
	input_build(&playback->input, sample, &how);
	playback->input.message.flags = SAMPLE_MAY_WARM_UP;
	playback->plain.input = &playback->input;
	playback->plain.skipped = !subject->unwinder->description.has_tracker || !exists;
	if (!trial_run(subject, &playback->plain, err))
		return NULL;
	if (is_telling(&playback->plain) &&
	    !(playback->files = story_files_create(sample->space, err)))
		return NULL;
	return g_steal_pointer(&playback);
}

void playback_destroy(struct playback *playback)
{
	if (!playback)
		return;
	story_files_destroy(playback->files);
	trial_deinit(&playback->plain);
	g_free(playback);
}

void ending_deinit(struct ending *ending)
{
	g_free(ending->detail);
	g_free(ending->answer);
}

uint64_t playback_free_page(const struct playback *playback)
{
	const struct space *space = playback->plain.sample->space;
	uint64_t lowest = UINT64_MAX, highest = 0;

	for (size_t i = 0; i < space->count; i++) {
		const struct mapping *m = &space->mappings[i];

		for (size_t k = 0; m->module && k < m->module->image->segment_count; k++) {
			const GElf_Phdr *segment = &m->module->image->segments[k];

			if (segment->p_type != PT_LOAD)
				continue;
			lowest = MIN(lowest, m->bias + (segment->p_vaddr & -segment->p_align));
			highest = MAX(highest, m->bias + segment->p_vaddr + segment->p_memsz);
		}
	}
	return lowest >= 2 * (uint64_t)FREE_PAGE_BYTES ? FREE_PAGE_BYTES
						       : (highest | (FREE_PAGE_BYTES - 1)) + 1;
}

struct sample_message playback_sample(const struct playback *playback,
				      const struct story_step *step,
				      uint64_t storage[MAX_INPUT_REGS])
{
	enum {
		TID_STRIDE = 100000 /* above every pid of a story */
	};
	struct sample_message message = playback->input.message;

	message.pid = FIRST_STORY_PID + step->process;
	message.tid = message.pid + step->thread * TID_STRIDE;
	for (size_t i = 0; i < message.n_regs; i++)
		storage[i] = step->act == ACT_SAMPLE_NOT_ELF &&
					     message.regs_mapping[i] == message.pc_number
				     ? playback_free_page(playback)
				     : message.regs[i];
	message.regs = storage;
	return message;
}

static bool has_failed(const struct player *p)
{
	return p->ending->judgement.verdict != VERDICT_PASS;
}

/* Takes DETAIL. */
static void fail(struct player *p, enum verdict verdict, size_t frame, int reg, char *detail)
{
	judgement_add_fault(&p->ending->judgement, verdict, frame, reg);
	p->ending->detail = detail;
}

static void fail_fatally(struct player *p, enum link_event event, const struct fc_error *garbage)
{
	fail(p,
	     event == LINK_CLOSED    ? VERDICT_CRASH
	     : event == LINK_TIMEOUT ? VERDICT_HANG
				     : VERDICT_PROTOCOL_ERROR,
	     0, REG_PC, subject_stop_after(p->playback->subject, event, garbage));
}

static bool await(struct player *p, enum message_type type, struct cursor *payload)
{
	struct fc_error garbage;
	const enum link_event event = link_exchange(
		p->link, type, false, subject_deadline(p->playback->subject), payload, &garbage);

	if (event != LINK_MESSAGE)
		fail_fatally(p, event, &garbage);
	return event == LINK_MESSAGE;
}

/* The reply also shows that the adapter has dealt with every earlier request. */
static bool command(struct player *p, enum tracker_command what, bool threaded,
		    struct holdings *holdings)
{
	const size_t start = message_begin(&p->link->out, MESSAGE_TRACKER);
	struct cursor payload;

	buffer_put_uint(&p->link->out, 4, what);
	buffer_put_uint(&p->link->out, 4, threaded);
	message_end(&p->link->out, start);
	if (!await(p, MESSAGE_HOLDINGS, &payload))
		return false;
	holdings->heap_bytes = cursor_u64(&payload);
	holdings->descriptors = cursor_u32(&payload);
	holdings->bad_closes = cursor_u32(&payload);
	if (!cursor_ok(&payload))
		fail_fatally(p, LINK_GARBAGE,
			     &(struct fc_error){"HOLDINGS has fewer than 16 bytes"});
	return cursor_ok(&payload);
}

static void start_process(struct player *p, const struct story_step *step)
{
	const struct space *space = p->playback->plain.sample->space;
	const bool is_decoy = p->contents[step->folder] == CONTENT_DECOY;

	for (const struct mapping *m = space->mappings; m < space->mappings + space->count; m++) {
		struct map_message map = {.pid = FIRST_STORY_PID + step->process,
					  .start = m->start,
					  .end = m->end,
					  .offset = m->offset,
					  .name = m->name};

		if (m->module) {
			map.path = story_file_path(p->playback->files, step->folder, m->module);
			map.name = step->act == ACT_START_IN_ROOT
					   ? story_file_path(p->playback->files, 0, m->module)
					   : map.path;
			map.debug_path = is_decoy ? NULL : m->module->debug_path;
		}
		message_put_map(&p->link->out, &map);
	}
}

/* An answer that equals the plain one has been held to the truth already. */
static void judge_frames(struct player *p, const struct answer *answer)
{
	const struct trial *plain = &p->playback->plain;
	struct difference difference;
	struct judgement judgement;

	p->ending->inputs++;
	if (!answers_differ(plain->answer, answer, plain->support, SIZE_MAX, &difference))
		return;
	judge_answer(plain->sample, &plain->evidence, &plain->checker, plain->support, answer,
		     &judgement, NULL);
	char *detail = g_strdup_printf(
		"%zu frames, where a process alone gets %zu; they part at frame %zu%s%s",
		answer->frame_count, plain->answer->frame_count, difference.frame,
		*answer->detail ? ": " : "", answer->detail);

	if (judgement.verdict < MIN(plain->judgement.verdict, VERDICT_CHANGED_ANSWER))
		fail(p, judgement.verdict, judgement.frame, judgement.reg, detail);
	else
		fail(p, VERDICT_CHANGED_ANSWER, difference.frame, REG_PC, detail);
	p->ending->answer = answer_copy(answer);
}

static void take_samples(struct player *p, struct story_step step)
{
	const bool together = step.act == ACT_TOGETHER;
	const unsigned count = together ? TRACKER_THREADS : 1;
	struct buffer *out = &p->link->out;
	uint64_t regs[MAX_INPUT_REGS];
	struct fc_error garbage;
	struct cursor payload;
	struct answer answer;

	if (step.act == ACT_SAMPLE_NOT_ELF)
		message_put_map(
			out, &(struct map_message){
				     .pid = FIRST_STORY_PID + step.process,
				     .start = playback_free_page(p->playback),
				     .end = playback_free_page(p->playback) + FREE_PAGE_BYTES,
				     .name = step.folder ? "/elsewhere"
							 : story_not_elf_path(p->playback->files),
				     .path = story_not_elf_path(p->playback->files)});
	const size_t start = together ? message_begin(out, MESSAGE_TOGETHER) : 0;

	for (unsigned i = 0; i < count; i++, step.process++) {
		struct sample_message message = playback_sample(p->playback, &step, regs);

		message.id = p->next_id + i;
		message_put_sample(out, &message);
	}
	if (together)
		message_end(out, start);
	for (unsigned i = 0; i < count && !has_failed(p) && await(p, MESSAGE_FRAMES, &payload);
	     i++) {
		if (!answer_read(&answer, payload, p->next_id++,
				 p->playback->input.message.frame_limit, p->frames, &garbage))
			fail_fatally(p, LINK_GARBAGE, &garbage);
		else if (step.act == ACT_SAMPLE || together)
			judge_frames(p, &answer);
	}
}

static void judge_descriptors(struct player *p, const struct holdings *now, unsigned spare)
{
	if (now->bad_closes > p->mark.bad_closes)
		fail(p, VERDICT_BAD_CLOSE, 0, REG_PC,
		     g_strdup_printf("calls of close() on a descriptor that was not open: %u",
				     now->bad_closes - p->mark.bad_closes));
	else if (now->descriptors > p->mark.descriptors + spare)
		fail(p, VERDICT_LEAK, 0, REG_PC,
		     g_strdup_printf("descriptors left open: %u",
				     now->descriptors - p->mark.descriptors));
}

static void note_heap(struct player *p, const struct holdings *now, unsigned repeats)
{
	const uint64_t growth =
		(MAX(now->heap_bytes, p->mark.heap_bytes) - p->mark.heap_bytes) / repeats;

	p->uncounted |= !now->heap_bytes;
	p->least_growth = p->heap_runs++ ? MIN(p->least_growth, growth) : growth;
}

static bool play_step(struct player *p, const struct story_step *step, struct fc_error *err)
{
	struct holdings now;

	switch (step->act) {
	case ACT_BEGIN:
	case ACT_BEGIN_THREADED:
	case ACT_END:
		command(p, step->act == ACT_END ? TRACKER_END : TRACKER_BEGIN,
			step->act == ACT_BEGIN_THREADED, &now);
		break;
	case ACT_INSTALL:
	case ACT_REWRITE:
	case ACT_DELETE:
		p->contents[step->folder] = step->content;
		return !command(p, TRACKER_COUNT, false, &now) ||
		       story_files_change(p->playback->files, step, err);
	case ACT_START:
	case ACT_START_IN_ROOT:
		start_process(p, step);
		break;
	case ACT_EXIT:
		message_put_exit(&p->link->out, FIRST_STORY_PID + step->process);
		break;
	case ACT_MARK:
		command(p, TRACKER_COUNT, false, &p->mark);
		break;
	case ACT_EXPECT_CLOSED:
	case ACT_EXPECT_FREED:
		if (!command(p, TRACKER_COUNT, false, &now))
			break;
		p->ending->inputs++;
		if (step->act == ACT_EXPECT_CLOSED)
			judge_descriptors(p, &now, step->spare);
		else
			note_heap(p, &now, step->repeats);
		break;
	default:
		take_samples(p, *step);
	}
	return true;
}

bool playback_play(struct playback *playback, const GArray *story, struct ending *ending,
		   struct fc_error *err)
{
	__attribute__((cleanup(description_deinit))) struct description again = {0};
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct answer_frame));
	struct player p = {.playback = playback,
			   .link = &playback->subject->link,
			   .ending = ending,
			   .frames = frames};
	bool played = true;

	*ending = (struct ending){.judgement.verdict =
					  playback->files ? VERDICT_PASS : VERDICT_NOT_RUN};
	if (!playback->files)
		return true;
	subject_stop(playback->subject);
	if (!subject_start(playback->subject, &again, err))
		return error_prefix(err, "unwinder '%s'", playback->subject->unwinder->argument);
	for (guint i = 0; played && !has_failed(&p) && i < story->len; i++) {
		ending->step = i;
		played = play_step(&p, &g_array_index(story, struct story_step, i), err);
	}
	subject_stop(playback->subject);
	if (!has_failed(&p) && p.uncounted)
		ending->judgement.verdict = VERDICT_NOT_RUN;
	else if (!has_failed(&p) && p.least_growth >= LEAK_BYTES_A_REPEAT)
		fail(&p, VERDICT_LEAK, 0, REG_PC,
		     g_strdup_printf("the heap grew by at least %d bytes for each repeat, in each "
				     "of %u runs",
				     LEAK_BYTES_A_REPEAT, p.heap_runs));
	return played;
}

struct playback *playback_answer(const struct question *question, const GArray *story,
				 struct ending *ending, struct fc_error *err)
{
	AUTO(playback)
	playback = playback_create(question->subject, question->recording, question->sample, err);

	if (!playback || !playback_play(playback, story, ending, err))
		return NULL;
	if (ending->judgement.verdict != VERDICT_NOT_RUN)
		return g_steal_pointer(&playback);
	error_format(err,
		     "case %s does not apply to %s on this sample; copy a finding's command from "
		     "'check'",
		     question->test->name, question->subject->unwinder->name);
	return NULL;
}

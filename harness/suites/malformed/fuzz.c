#include "harness/suites/malformed/fuzz.h"

#include <inttypes.h>

#include "harness/format/reader.h"
#include "harness/format/writer.h"
#include "harness/scoring/ledger.h"
#include "harness/suites/malformed/cases.h"

enum {
	SAMPLES_A_VISIT = 4,
	INPUTS_A_SAMPLE = 24
};

struct known {
	struct finding finding;
	uint64_t kinds; /* of the operations that it needs */
	char *signature;
};

struct fuzzer {
	const struct fuzz_options *options;
	struct results *results;
	struct subject *subject;
	struct experiment *experiment; /* of the sample at hand */
	GRand *random;
	GArray *known;
	uint64_t inputs;
	gint64 deadline;
};

static uint64_t below(const struct fuzzer *f, uint64_t bound)
{
	return bound ? g_rand_int(f->random) % bound : 0;
}

/* Takes PLACES. */
static uint64_t one_of(const struct fuzzer *f, GArray *places)
{
	const uint64_t place =
		places->len ? g_array_index(places, guint64, below(f, places->len)) : 0;

	g_array_unref(places);
	return place;
}

/* Operands aim at what unwinding reads: save slots, the FDEs in use, and the edges of ranges. */
static struct op random_op(const struct fuzzer *f)
{
	const struct experiment *experiment = f->experiment;
	const struct arch *arch = experiment->how.arch;
	const enum op_kind kind = below(f, 6) ? OP_MASK + below(f, OP_KINDS - OP_MASK) : OP_STACK;
	const uint64_t frame = below(f, experiment->sample->frame_count);
	const uint64_t reg = below(f, below(f, 3) ? (uint64_t)arch->reg_count : 2);
	const uint64_t near =
		below(f, 2) ? experiment->sample->frames[frame]->regs.value[below(f, 2)] : 0;
	const uint64_t value =
		(near + (below(f, 2) ? below(f, 33) - 16 : 0)) & arch_word_mask(arch);

	switch (kind) {
	case OP_MASK:
	case OP_CLAIM_MASK:
		return (struct op){
			kind,
			plain_perf_mask(arch) |
				UINT64_C(1) << below(f, below(f, 4) ? (uint64_t)arch->perf_reg_count
								    : 64)};
	case OP_STACK:
		return (struct op){kind, below(f, 4) ? one_of(f, slots_read(experiment)) +
							       below(f, arch->word_size + 1U)
						     : below(f, experiment_stack_size(experiment))};
	case OP_FLIP:
	case OP_CFI: {
		const uint64_t place = kind == OP_CFI ? one_of(f, cfi_bytes_read(experiment))
						      : one_of(f, slots_read(experiment));
		const uint64_t byte = kind == OP_CFI ? 0 : below(f, arch->word_size);

		return (struct op){kind, place + byte, 1 + below(f, 255)};
	}
	case OP_INSERT:
		return (struct op){kind, reg, g_rand_int(f->random) | 1U << 20};
	case OP_REPEAT:
	case OP_DROP:
	case OP_SET:
	case OP_CONFLICT:
		return (struct op){kind, reg, value};
	case OP_FILL:
	case OP_HIGH:
		return (struct op){kind, value};
	case OP_CYCLE:
		return (struct op){kind, frame};
	default:
		return (struct op){kind, below(f, kind == OP_FOREIGN ? arch_count
						  : kind == OP_ABI   ? 4
								     : (uint64_t)arch->reg_count)};
	}
}

/*
 * What makes two findings the same: the verdict, pc or sp or another, and
 * the adapter's last words.
 */
static bool attempt(struct fuzzer *f, const struct mutation *mutation, struct judgement *judgement,
		    char **signature, struct fc_error *err)
{
	struct outcome outcome;

	outcome_init(&outcome, -1);
	const bool ran = experiment_try(f->experiment, mutation,
					experiment_takes(f->experiment, mutation), &outcome, err);
	const char *detail = outcome.answer && outcome.answer->kind != ANSWER_FRAMES
				     ? outcome.answer->detail
				     : "";

	*judgement = outcome.judgement;
	*signature = g_strdup_printf("%s %d %s", verdict_names[judgement->verdict],
				     MIN(judgement->reg, REG_SP + 1), detail);
	g_strdelimit(*signature, G_CSET_DIGITS, '0');
	outcome_deinit(&outcome);
	return ran;
}

/* Adopts CANDIDATE if it has the same fault. */
static bool adopt(struct fuzzer *f, struct mutation *mutation, struct mutation candidate,
		  const char *wanted)
{
	g_autofree char *signature = NULL;
	struct judgement judgement;
	struct fc_error err; /* an adapter that no longer starts is noticed at the next input */

	if (!attempt(f, &candidate, &judgement, &signature, &err) || strcmp(signature, wanted) != 0)
		return false;
	*mutation = candidate;
	return true;
}

/* Leaves out operations, then moves each cut to the first place where it still does harm. */
static void shrink(struct fuzzer *f, struct mutation *mutation, const char *signature)
{
	for (unsigned i = mutation->count; i-- > 0;) {
		struct mutation shorter = *mutation;

		mutation_remove(&shorter, i);
		adopt(f, mutation, shorter, signature);
	}
	for (unsigned i = 0; i < mutation->count; i++) {
		struct mutation smaller = *mutation;
		const uint64_t size = smaller.ops[i].a, word = f->experiment->how.arch->word_size;

		for (uint64_t cut = size % word ? 1 : word;
		     smaller.ops[i].kind == OP_STACK && cut < MIN(size, 1024); cut += word) {
			smaller.ops[i].a = cut;
			if (adopt(f, mutation, smaller, signature))
				break;
		}
	}
}

static void gather(void *buffer, const uint8_t *record, size_t size)
{
	buffer_put(buffer, record, size);
}

static void encode_sample(struct buffer *records, const struct sample *sample)
{
	struct encoder *encoder = encoder_create(gather, records);
	const size_t count = sample->frame_count - 1;
	g_autofree struct encoder_frame *frames = g_new0(struct encoder_frame, count);
	g_autofree struct encoder_frame **outermost_first = g_new(struct encoder_frame *, count);
	struct encoder_sample copy = {.tid = 1,
				      .truth = TRUTH_KNOWN,
				      .regs = &sample->sampled.regs,
				      .frames = outermost_first,
				      .frame_count = count,
				      .segment_count = sample->segment_count};

	for (size_t i = 0; i < sample->space->count; i++) {
		const struct mapping *m = &sample->space->mappings[i];

		encoder_map(encoder, m->start, m->end, m->offset, m->name,
			    m->module ? m->module->path : NULL,
			    m->module ? m->module->debug_path : NULL);
		if (m->code)
			encoder_code(encoder, m->start, g_bytes_get_data(m->code, NULL),
				     g_bytes_get_size(m->code));
	}
	for (size_t i = 0; i < count; i++) {
		frames[i].regs = sample->frames[i + 1]->regs;
		frames[i].interrupted = sample->frames[i + 1]->interrupted;
		outermost_first[count - 1 - i] = &frames[i];
	}
	memcpy(copy.segments, sample->segments, sizeof(copy.segments));
	encoder_sample(encoder, &copy);
	for (size_t i = 0; i < count; i++) {
		if (regset_any(sample->frames[i + 1]->violated))
			encoder_amend_frame(encoder, frames[i].id, sample->frames[i + 1]->violated);
	}
	encoder_destroy(encoder);
}

/* The file's name holds a digest of its contents, so that no other run's finding is overwritten. */
static bool save(const struct fuzzer *f, struct finding *finding, struct fc_error *err)
{
	struct buffer records = {0};

	encode_sample(&records, f->experiment->sample);
	g_autofree char *digest = g_compute_hmac_for_data(
		G_CHECKSUM_SHA256, (const guchar *)finding->mutation, strlen(finding->mutation),
		f->experiment->sample->segments[0].bytes, f->experiment->sample->segments[0].size);
	g_autofree char *path = g_strdup_printf(
		"%s/%s-%s-%s-%.8s-%" PRIx64 ".fcr", f->options->folder, finding->cell.arch->name,
		finding->cell.setting->name, verdict_names[finding->verdict], digest,
		f->experiment->sample->sampled.regs.value[REG_PC]);
	AUTO(writer)
	writer = writer_create(path, finding->cell.arch, f->experiment->how.signature_mask, false,
			       err);

	if (writer)
		writer_property(writer, "mutation", finding->mutation);
	const bool saved = writer && writer_feed(writer, records.bytes, records.size, err) &&
			   writer_finish(writer, 0, err);

	buffer_deinit(&records);
	finding->example = (struct example){g_intern_string(path), 0};
	return saved;
}

/* Counts the input with a known finding whose operations it includes. */
static bool is_duplicate(const struct fuzzer *f, const struct mutation *mutation,
			 const char *signature)
{
	for (guint i = 0; i < f->known->len; i++) {
		const struct known *known = &g_array_index(f->known, struct known, i);

		if (known->finding.cell.arch == f->experiment->how.arch &&
		    strcmp(known->signature, signature) == 0 &&
		    !(known->kinds & ~mutation_kinds(mutation))) {
			results_add_charged_finding(
				f->results, &known->finding,
				rule_broken(known->finding.cell.setting, known->finding.verdict));
			return true;
		}
	}
	return false;
}

static struct cell mutation_cell(const struct experiment *experiment,
				 const struct mutation *mutation)
{
	return cell_of(experiment->unwinder, experiment->how.arch,
		       mutation_find(mutation, OP_MASK) ? LAYOUT_PERF : experiment->how.layout,
		       mutation_case(mutation, experiment->how.arch));
}

static bool report(struct fuzzer *f, struct mutation mutation, struct judgement judgement,
		   const char *signature, struct fc_error *err)
{
	g_autofree char *last = NULL;

	subject_stop(f->experiment->subject);
	const bool repeats = adopt(f, &mutation, mutation, signature);

	/* Each try of a hang would cost the whole timeout. */
	if (repeats && judgement.verdict != VERDICT_HANG) {
		shrink(f, &mutation, signature);
		if (!attempt(f, &mutation, &judgement, &last, err))
			return false;
	}
	if (judgement.verdict >= VERDICT_BAD_GUESS)
		return true;
	g_autofree char *text = mutation_text(&mutation, f->experiment->how.arch);
	const char *words = strchr(signature, '\n');
	g_autofree char *detail = g_strconcat(
		"mutation ", text, repeats ? "" : " (only after earlier inputs; repeat the seed)",
		words, NULL);
	struct known known = {{mutation_cell(f->experiment, &mutation), judgement.verdict,
			       verdict_names_register(judgement.verdict) ? judgement.reg : REG_PC,
			       .count = 1, .new_count = 1, .detail = g_intern_string(detail),
			       .mutation = g_intern_string(text)},
			      mutation_kinds(&mutation)};

	if (!save(f, &known.finding, err))
		return false;
	known.signature = g_strdup(signature);
	g_array_append_val(f->known, known);
	results_add_charged_finding(f->results, &known.finding,
				    rule_broken(known.finding.cell.setting, known.finding.verdict));
	return true;
}

static bool has_time(const struct fuzzer *f)
{
	return g_get_monotonic_time() < f->deadline &&
	       (!f->options->inputs || f->inputs < f->options->inputs);
}

static bool fuzz_sample(struct fuzzer *f, struct fc_error *err)
{
	for (int turn = 0; turn < INPUTS_A_SAMPLE && has_time(f); turn++) {
		struct mutation mutation = {0};
		struct judgement judgement;
		g_autofree char *signature = NULL;

		/* The first is the undamaged sample. Its lesser faults are left to the replay
		 * suite. */
		for (uint64_t count = turn ? 1 + below(f, 3) : 0; mutation.count < count;)
			mutation.ops[mutation.count++] = random_op(f);
		f->inputs++;
		if (!attempt(f, &mutation, &judgement, &signature, err))
			return false;
		if (judgement.verdict == VERDICT_NOT_RUN ||
		    (!turn && judgement.verdict > VERDICT_PROTOCOL_ERROR))
			continue;
		struct trial whole = experiment_whole(f->experiment);
		struct tally tally = {
			.cell = mutation_cell(f->experiment, &mutation), .samples = 1, .inputs = 1};

		tally.evidence[whole.evidence.kind] = tally.verdicts[judgement.verdict] = 1;
		trial_deinit(&whole);
		results_add_tally(f->results, &tally);
		if (judgement.verdict < VERDICT_BAD_GUESS &&
		    !is_duplicate(f, &mutation, signature) &&
		    !report(f, mutation, judgement, signature, err))
			return false;
	}
	return true;
}

static bool visit(struct fuzzer *f, const struct recording *recording, struct fc_error *err)
{
	const uint64_t stride = recording->sample_count / SAMPLES_A_VISIT + 1;
	AUTO(reader) reader = reader_open(recording->path, err);

	f->inputs += !recording->sample_count; /* so that --inputs ends a run of empty recordings */
	for (uint64_t n = below(f, stride); reader && n < recording->sample_count && has_time(f);
	     n += stride) {
		AUTO(sample) sample = reader_seek(reader, n, err);

		if (!sample)
			return false;
		AUTO(experiment)
		experiment = f->experiment = experiment_create(f->subject, recording, sample);

		if (!fuzz_sample(f, err))
			return false;
	}
	return reader;
}

static void known_clear(void *known)
{
	g_free(((struct known *)known)->signature);
}

struct results *fuzz_run(const struct run_options *run, const struct fuzz_options *options,
			 struct fc_error *err)
{
	AUTO(results) results = run_results_create(run);
	AUTO(subject) subject = subject_create(run->unwinders->pdata[0], &run->replay);
	g_autoptr(GRand) random = g_rand_new_with_seed(options->seed);
	g_autoptr(GArray) known = g_array_new(FALSE, FALSE, sizeof(struct known));
	struct fuzzer f = {.options = options,
			   .results = results,
			   .subject = subject,
			   .random = random,
			   .known = known,
			   .deadline = g_get_monotonic_time() +
				       (gint64)(options->seconds * G_USEC_PER_SEC)};

	g_array_set_clear_func(known, known_clear);
	while (has_time(&f)) {
		if (!visit(&f, run->recordings->pdata[below(&f, run->recordings->len)], err))
			return NULL;
	}
	results_sort(results);
	return g_steal_pointer(&results);
}

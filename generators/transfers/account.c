/*
 * account RECORDING REPORT holds the truth in a recording against the report that the guest wrote
 * of its own frames; transfers.inc describes that. It prints how many samples have each truth, or
 * the first difference, and then exits with 1.
 */
#include <inttypes.h>
#include <stdio.h>

#include "harness/format/reader.h"

enum {
	WORD = 8,
	OUTERMOST = 0,
	NO_TRUTH = 1,
};

/* The words of the report's header, and of a record. */
enum {
	ACCOUNT_COLUMN,
	NEXT_COLUMN,
	FP_COLUMN,
	KEPT_COLUMN,
	TEXT_START,
	TEXT_END,
	REPORT_ADDRESS,
	ARRIVALS_END,
	HEADER_WORDS
};

enum {
	CALLER,
	PC,
	AT_SP,
	AT_FP,
	AT_KEPT,
	INTERRUPTED,
};

struct report {
	const struct arch *arch;
	const uint8_t *bytes;
	size_t size;
	uint64_t header[HEADER_WORDS];
	GHashTable *arrivals;
};

/* Word INDEX at the guest's ADDRESS. What the report does not hold equals nothing. */
static uint64_t word_at(const struct report *report, uint64_t address, unsigned index)
{
	const uint64_t offset = address + (uint64_t)index * WORD - report->header[REPORT_ADDRESS];

	return offset <= report->size - WORD
		       ? load_uint(report->bytes + offset, WORD, report->arch->big_endian)
		       : UINT64_MAX;
}

static int register_of(const struct report *report, unsigned column)
{
	return arch_reg_by_dwarf(report->arch, (int64_t)report->header[column]);
}

static uint64_t account_of(const struct report *report, const struct regs *regs)
{
	const uint64_t pc = regs->value[REG_PC];
	const bool arrives = pc < report->header[TEXT_START] || pc >= report->header[TEXT_END] ||
			     g_hash_table_contains(report->arrivals, &pc);

	return regs->value[register_of(report, arrives ? NEXT_COLUMN : ACCOUNT_COLUMN)];
}

/* What is wrong with FRAME, which the caller frees; or NULL. */
static char *compare_frame(const struct report *report, const struct true_frame *frame,
			   uint64_t record)
{
	const struct {
		int reg;
		unsigned field;
	} fields[] = {{REG_PC, PC},
		      {REG_SP, AT_SP},
		      {register_of(report, FP_COLUMN), AT_FP},
		      {register_of(report, KEPT_COLUMN), AT_KEPT}};

	if (record == OUTERMOST || record == NO_TRUTH)
		return g_strdup("the program has no such frame");
	for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
		const uint64_t recorded = frame->regs.value[fields[i].reg];
		const uint64_t own = word_at(report, record, fields[i].field);

		if (recorded != own && !regset_has(frame->violated, fields[i].reg))
			return g_strdup_printf(
				"%s is 0x%" PRIx64 ", and the program says 0x%" PRIx64,
				report->arch->regs[fields[i].reg].name, recorded, own);
	}
	return frame->interrupted == (word_at(report, record, INTERRUPTED) != 0)
		       ? NULL
		       : g_strdup("the program does not agree on whether it was interrupted");
}

static bool agrees(const struct report *report, const struct sample *sample)
{
	uint64_t record = account_of(report, &sample->sampled.regs);
	g_autofree char *wrong = NULL;
	size_t i = 1;

	for (;
	     i < sample->frame_count && !(wrong = compare_frame(report, sample->frames[i], record));
	     i++)
		record = word_at(report, record, CALLER);
	if (!wrong && sample->truth == TRUTH_KNOWN && record != OUTERMOST)
		wrong = g_strdup("it is missing");
	if (wrong)
		printf("sample %" PRIu64 " (%s), frame %zu: %s\n", sample->number,
		       truth_names[sample->truth], i, wrong);
	return !wrong;
}

static void read_header(struct report *report)
{
	for (unsigned i = 0; i < HEADER_WORDS; i++)
		report->header[i] =
			load_uint(report->bytes + (size_t)i * WORD, WORD, report->arch->big_endian);
	for (uint64_t at = report->header[REPORT_ADDRESS] + sizeof(report->header);
	     at < report->header[ARRIVALS_END] && word_at(report, at, 0) != UINT64_MAX; at += WORD)
		g_hash_table_add(report->arrivals,
				 g_memdup2(&(uint64_t){word_at(report, at, 0)}, sizeof(uint64_t)));
}

static int fail(const char *message)
{
	fprintf(stderr, "account: %s\n", message);
	return 2;
}

static int compare(const struct report *report, struct reader *reader)
{
	uint64_t counts[TRUTH_COUNT] = {0};
	struct fc_error err;

	for (;;) {
		AUTO(sample) sample = NULL;

		if (!reader_next(reader, &sample, &err))
			return fail(err.message);
		if (!sample)
			break;
		if (sample_has_truth(sample) && !agrees(report, sample))
			return 1;
		counts[sample->truth]++;
	}
	if (reader_violations(reader)->len) {
		printf("a violation of the ABI is recorded before sample %" PRIu64 "\n",
		       g_array_index(reader_violations(reader), struct placed_violation, 0)
			       .next_sample);
		return 1;
	}
	for (int truth = 0; truth < TRUTH_COUNT; truth++)
		printf("%s %" PRIu64 "\n", truth_names[truth], counts[truth]);
	return 0;
}

int main(int argc, char **argv)
{
	g_autofree char *bytes = NULL;
	struct fc_error err;
	gsize size;

	if (argc != 3)
		return fail("give a recording and its program's report");
	if (!g_file_get_contents(argv[2], &bytes, &size, NULL) || size < (gsize)HEADER_WORDS * WORD)
		return fail("the program's report cannot be read, or is cut short");
	AUTO(reader) reader = reader_open(argv[1], &err);

	if (!reader)
		return fail(err.message);
	g_autoptr(GHashTable) arrivals =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	struct report report = {.arch = reader_summary(reader)->arch,
				.bytes = (const uint8_t *)bytes,
				.size = size,
				.arrivals = arrivals};

	read_header(&report);
	return compare(&report, reader);
}

/*
 * The recording reader, and what `check` does with each sample before it asks an unwinder. A plain
 * input gets its container and its module hashes here, so that no checksum shields the records.
 */
#include <zstd.h>

#include "harness/base/io.h"
#include "harness/checker/evidence.h"
#include "harness/format/blob.h"
#include "harness/format/reader.h"
#include "harness/libfuzzer/target.h"
#include "harness/subject/layout.h"

enum {
	SAMPLES_EXAMINED = 24
};

static ZSTD_CCtx *zstd;

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
	zstd = ZSTD_createCCtx();
	return 0;
}

static void repair_hashes(uint8_t *records, size_t size)
{
	g_autoptr(GByteArray) contents = g_byte_array_new();
	uint8_t *hash = NULL;
	uint64_t type;

	for (struct cursor c = cursor_over(records, size, false); c.left;) {
		const struct cursor payload = record_take(&c, &type);

		if (type == RECORD_BLOB && payload.left >= FCR_HASH_SIZE) {
			hash = records + (payload.at - records);
			g_byte_array_set_size(contents, 0);
		} else if (type == RECORD_BLOB_DATA && hash && payload.left) {
			g_byte_array_append(contents, payload.at, (guint)payload.left);
			blob_hash(contents->data, contents->len, hash);
		}
	}
}

static void put_chunk(struct buffer *file, const uint8_t *records, size_t size)
{
	const size_t start = file->size, bound = ZSTD_compressBound(size);
	uint8_t *chunk = buffer_extend(file, 4 + bound);
	const size_t packed =
		ZSTD_compressCCtx(zstd, chunk + 4, bound, records, size, ZSTD_minCLevel());

	REQUIRE(!ZSTD_isError(packed));
	store_uint(chunk, 4, false, packed);
	file->size = start + 4 + packed;
}

static int wrap_records(struct cursor c)
{
	const struct cursor summary = cursor_take(&c, cursor_uint(&c, 2));
	g_autofree uint8_t *body = g_memdup2(c.at, c.left);
	struct buffer file = {0};

	repair_hashes(body, c.left);
	buffer_put(&file, FCR_MAGIC, FCR_MAGIC_SIZE);
	buffer_put_uint(&file, 4, FCR_VERSION);
	put_chunk(&file, body, c.left);
	const size_t summary_offset = file.size;

	put_chunk(&file, summary.at, summary.left);
	buffer_put_uint(&file, 8, summary_offset);
	buffer_put(&file, FCR_END_MAGIC, FCR_MAGIC_SIZE);
	const int fd = target_file(file.bytes, file.size);

	buffer_deinit(&file);
	return fd;
}

static void examine(const struct summary *summary, const struct sample *sample)
{
	const struct arch *arch = summary->arch;
	const enum layout layout = (enum layout)(sample->number % LAYOUT_COUNT);
	const struct presentation how = {arch, summary->signature_mask,
					 layout_exists_on(layout, arch) ? layout : LAYOUT_FULL,
					 SIZE_MAX, arch->regs[REG_PC].dwarf};
	const uint64_t pc = sample->sampled.regs.value[REG_PC];
	struct checker checker;
	struct evidence evidence;
	struct input input;

	for (size_t i = 0; i < sample->frame_count; i++)
		REQUIRE(!regset_any(regset_minus(REGSET_PC_SP, sample->frames[i]->regs.known)));
	g_free(space_describe(sample->space, pc, pc));
	input_build(&input, sample, &how);
	target_touch(input.message.stack, input.message.stack_size);
	checker_init(&checker, arch, summary->signature_mask);
	evidence_init(&evidence, NULL, &checker, sample, &input.view);
	evidence_deinit(&evidence);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor c = cursor_over(data, size, false);
	const enum recording_form form = cursor_u8(&c) % FORM_COUNT;
	AUTO_CLOSE int fd = form == FORM_PLAIN ? wrap_records(c) : target_file(c.at, c.left);
	g_autofree char *path = target_path(fd);
	struct fc_error err = {""};
	AUTO(reader) reader = reader_open(path, &err);
	struct sample *sample;

	while (reader && reader_next(reader, &sample, &err)) {
		if (!sample)
			return 0;
		if (sample->number < SAMPLES_EXAMINED)
			examine(reader_summary(reader), sample);
		sample_destroy(sample);
	}
	REQUIRE(g_str_has_prefix(err.message, path));
	return 0;
}

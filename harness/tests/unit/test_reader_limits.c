/* A small recording cannot claim all memory. The records are made here: no recorder writes them. */
#include <glib/gstdio.h>

#include "harness/format/blob.h"
#include "harness/format/container.h"
#include "harness/format/reader.h"
#include "harness/tests/unit/unit.h"

static char *path;
static struct fc_error err;

static void put_numbers(struct buffer *out, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		buffer_put_uleb(out, numbers[i]);
}
#define PUT(out, ...) \
	put_numbers(out, (uint64_t[]){__VA_ARGS__}, ARRAY_LEN(((uint64_t[]){__VA_ARGS__})))

static void end_record(struct buffer *out, enum record_type type, struct buffer *payload)
{
	record_put(out, type, payload->bytes, payload->size);
	buffer_deinit(payload);
	*payload = (struct buffer){0};
}

/* Whether a recording of BODY, which is freed, can be read to its end. It claims no samples. */
static bool reads_whole(struct buffer *body)
{
	struct buffer summary = {0}, target = {0};
	struct container_out out;
	struct sample *sample = NULL;

	buffer_put_string(&target, arches[0]->name);
	PUT(&target, 0, 2, DWARF_PC, (uint64_t)arches[0]->regs[REG_SP].dwarf);
	end_record(&summary, RECORD_TARGET, &target);
	assert_true(container_out_open(&out, path, &err) && container_out_chunk(&out, body, &err) &&
		    container_out_finish(&out, &summary, &err));
	container_out_close(&out);
	buffer_deinit(&summary);
	buffer_deinit(body);
	AUTO(reader) reader = reader_open(path, &err);

	assert_non_null(reader);
	const bool read = reader_next(reader, &sample, &err);

	assert_null(sample);
	return read;
}

static void assert_refused(struct buffer *body, const char *cause)
{
	assert_false(reads_whole(body));
	assert_true(g_str_has_prefix(err.message, path));
	assert_non_null(strstr(err.message, "the chunk at byte 12: it has more than"));
	assert_non_null(strstr(err.message, cause));
}

/* Thread 1, a known truth, and a pc and sp of 0. */
static void begin_sample(struct buffer *payload)
{
	PUT(payload, 1, TRUTH_KNOWN, 0, 1, 0, 2, 0, 0);
}

TEST(too_many_frames_are_refused)
{
	struct buffer body = {0}, payload = {0};

	begin_sample(&payload);
	PUT(&payload, 0, FCR_MAX_FRAMES + 1);
	for (int i = 0; i <= FCR_MAX_FRAMES; i++)
		PUT(&payload, 0, 0, 0, 0);
	end_record(&body, RECORD_SAMPLE, &payload);
	assert_refused(&body, "frames at once");
}

TEST(too_much_stack_is_refused)
{
	struct buffer body = {0}, payload = {0};

	begin_sample(&payload);
	PUT(&payload, 0, 0, FCR_MAX_SEGMENTS);
	for (int i = 0; i < FCR_MAX_SEGMENTS; i++) {
		buffer_put_sleb(&payload, FCR_MAX_SEGMENT);
		PUT(&payload, FCR_MAX_SEGMENT, 0);
	}
	end_record(&body, RECORD_SAMPLE, &payload);
	assert_refused(&body, "bytes of stack at once");
}

TEST(a_huge_module_is_refused)
{
	struct buffer body = {0}, payload = {0};

	memset(buffer_extend(&payload, FCR_HASH_SIZE), 0, FCR_HASH_SIZE);
	PUT(&payload, UINT64_C(1) << 40, BLOB_INSIDE);
	end_record(&body, RECORD_BLOB, &payload);
	assert_refused(&body, "bytes in one module");
}

static struct buffer many_threads(bool each_ends)
{
	struct buffer body = {0}, payload = {0};

	for (uint64_t tid = 1; tid <= FCR_MAX_THREADS + 1; tid++) {
		PUT(&payload, tid, 0);
		end_record(&body, RECORD_THREAD_NAME, &payload);
		if (each_ends) {
			PUT(&payload, tid);
			end_record(&body, RECORD_THREAD_END, &payload);
		}
	}
	return body;
}

TEST(only_living_threads_count)
{
	struct buffer living = many_threads(false), ended = many_threads(true);

	assert_refused(&living, "threads at once");
	assert_true(reads_whole(&ended));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(too_many_frames_are_refused),
		cmocka_unit_test(too_much_stack_is_refused),
		cmocka_unit_test(a_huge_module_is_refused),
		cmocka_unit_test(only_living_threads_count),
	};
	g_autofree char *folder = g_dir_make_tmp(NULL, NULL);

	path = g_build_filename(folder, "test.fcr", NULL);
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	return g_remove(path) || g_rmdir(folder) || failed;
}

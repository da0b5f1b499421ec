/* `seeds FOLDER RECORDING...` writes the first inputs of each kind to FOLDER/KIND/. */
#include <stdio.h>

#include "harness/format/container.h"
#include "harness/format/reader.h"
#include "harness/libfuzzer/scene.h"
#include "harness/subject/layout.h"

enum {
	SEED_MAX_SIZE = 24 << 10,
	SAMPLES_KEPT = 12
};

static const char *folder;

/* Empties SEED. A large one would only slow the fuzzer down, and is left out. */
static void save(const char *kind, struct buffer *seed)
{
	static unsigned count;
	g_autofree char *parent = g_build_filename(folder, kind, NULL);
	g_autofree char *path = g_strdup_printf("%s/%u", parent, count++);

	REQUIRE(g_mkdir_with_parents(parent, 0777) == 0);
	REQUIRE(seed->size > SEED_MAX_SIZE ||
		g_file_set_contents_full(path, (char *)seed->bytes, (gssize)seed->size,
					 G_FILE_SET_CONTENTS_NONE, 0666, NULL));
	buffer_deinit(seed);
	*seed = (struct buffer){0};
}

static void save_recording(const char *path, bool whole)
{
	struct container_in in;
	struct buffer seed = {0};
	struct fc_error err;
	size_t samples = 0;
	uint64_t type;

	REQUIRE(container_in_open(&in, path, &err));
	buffer_put_uint(&seed, 1, FORM_PLAIN);
	buffer_put_uint(&seed, 2, in.records.size);
	buffer_put(&seed, in.records.bytes, in.records.size);
	while (!container_in_at_end(&in)) {
		REQUIRE(container_in_chunk(&in, &err));
		for (struct cursor c = cursor_over(in.records.bytes, in.records.size, false);
		     c.left;) {
			const struct cursor payload = record_take(&c, &type);

			if (whole || type != RECORD_SAMPLE || samples++ < SAMPLES_KEPT)
				record_put(&seed, (enum record_type)type, payload.at, payload.left);
		}
	}
	container_in_close(&in);
	save("recording", &seed);
}

static void save_file(const char *path)
{
	g_autofree char *bytes = NULL;
	struct buffer seed = {0};
	gsize size;

	REQUIRE(g_file_get_contents(path, &bytes, &size, NULL));
	buffer_put_uint(&seed, 1, FORM_FILE);
	buffer_put(&seed, bytes, size);
	save("recording", &seed);
}

static void present(struct input *input, const struct specimen *specimen, enum layout layout)
{
	const struct arch *arch = specimen->arch;

	input_build(input, specimen->sample,
		    &(struct presentation){arch, specimen->signature_mask,
					   layout_exists_on(layout, arch) ? layout : LAYOUT_MINIMAL,
					   4096, arch->regs[REG_PC].dwarf});
}

static void save_sframe(const struct image *image)
{
	const struct cfi_section *section = &image->tables[TABLE_SFRAME];
	struct buffer seed = {0};
	size_t index = 0;

	if (!section->size)
		return;
	while (arches[index] != image->arch)
		index++;
	buffer_put_uint(&seed, 1, index);
	buffer_put(&seed, section->bytes, section->size);
	save("sframe", &seed);
}

static void save_scene(const char *path, enum layout layout)
{
	struct fc_error err;
	AUTO(reader) reader = reader_open(path, &err);

	REQUIRE(reader);
	const struct summary *summary = reader_summary(reader);
	AUTO(sample) sample = reader_seek(reader, summary->sample_count / 2, &err);

	REQUIRE(sample);
	const struct mapping *mapping =
		space_find(sample->space, sample->sampled.regs.value[REG_PC]);
	struct buffer seed = {0};
	struct input input;

	if (!mapping || !mapping->module)
		return;
	present(&input, &(struct specimen){summary->arch, summary->signature_mask, sample}, layout);
	scene_put(&seed, mapping, &input.message);
	save("scene", &seed);
	save_sframe(mapping->module->image);
}

static void save_requests(const struct specimen *specimen)
{
	struct buffer seed = {0};
	struct input input;
	const size_t hello = message_begin(&seed, MESSAGE_HELLO);

	buffer_put_uint(&seed, 4, PROTOCOL_VERSION);
	message_end(&seed, hello);
	message_put_map(&seed, &(struct map_message){REPLAY_PID, 4096, 8192, 0, "a", "/a", "/b"});
	present(&input, specimen, LAYOUT_MINIMAL);
	message_put_sample(&seed, &input.message);
	message_put_unmap(&seed, REPLAY_PID, 4096, 8192);
	message_put_exit(&seed, REPLAY_PID);
	save("requests", &seed);
}

static void put_description(struct buffer *out, const struct arch *arch, struct regset regs)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const size_t start = message_begin(out, MESSAGE_DESCRIPTION);

	g_string_printf(text,
			"protocol=%d\nname=a\nversion=1\nhost=b\nlayouts=full perf\n"
			"stop-reasons=yes\nloaded=/c\narch=%s",
			PROTOCOL_VERSION, arch->name);
	regset_each (index, regs)
		g_string_append_printf(text, index % 4 ? " %d" : " %d:4", arch->regs[index].dwarf);
	buffer_put(out, text->str, text->len);
	message_end(out, start);
}

static void save_true_replies(const struct specimen *specimen, guint number)
{
	const struct arch *arch = specimen->arch;
	const struct sample *sample = specimen->sample;
	const struct regset regs = regset_minus(arch_frame_regs(arch), regset_of(REG_PC));
	struct buffer seed = {0};

	buffer_put_uint(&seed, 1, number);
	put_description(&seed, arch, regs);
	const size_t start = message_begin(&seed, MESSAGE_FRAMES);

	buffer_put_uint(&seed, 4, 0);
	buffer_put_uint(&seed, 4, sample->frame_count);
	for (size_t i = 0; i < sample->frame_count; i++) {
		buffer_put_uint(&seed, 8, sample->frames[i]->regs.value[REG_PC]);
		buffer_put_uint(&seed, 4, METHOD_CFI);
		buffer_put_uint(&seed, 4, regset_count(regs));
		regset_each (index, regs) {
			buffer_put_uint(&seed, 4, (uint32_t)arch->regs[index].dwarf);
			buffer_put_uint(&seed, 8, sample->frames[i]->regs.value[index]);
		}
	}
	buffer_put_uint(&seed, 4, STOP_END_OF_STACK);
	buffer_put_string(&seed, "");
	message_end(&seed, start);
	save("replies", &seed);
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		fputs("usage: seeds FOLDER RECORDING...\n", stderr);
		return 2;
	}
	folder = argv[1];
	save_file(argv[2]);
	for (int i = 2; i < argc; i++) {
		save_recording(argv[i], i == 2);
		save_scene(argv[i], i % 3 ? LAYOUT_FULL : LAYOUT_PERF);
	}
	for (guint i = 0; i < specimens()->len; i++) {
		save_requests(&g_array_index(specimens(), struct specimen, i));
		save_true_replies(&g_array_index(specimens(), struct specimen, i), i);
	}
	return 0;
}

/* The format is in Linux's tools/perf/Documentation/perf.data-file-format.txt. */
#include "harness/export/perf_data.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/modules/fields.h"
#include "harness/subject/layout.h"

enum {
	FILE_HEADER_SIZE = 104,
	ATTR_ENTRY_SIZE = PERF_ATTR_SIZE_VER3 + 16, /* with the place of its ids */
	DATA_OFFSET = FILE_HEADER_SIZE + ATTR_ENTRY_SIZE,
	FEATURE_ARCH = 6,
};

struct perf_data {
	struct outfile file;
	struct saved_modules *saved;
	struct presentation how;
	struct fields pending;
	uint64_t data_size;
	struct space *space;	  /* as perf knows it */
	GHashTable *thread_names; /* the same, by tid */
};

struct perf_data *perf_data_create(const struct arch *arch, struct saved_modules *saved,
				   size_t stack_bytes, struct fc_error *err)
{
	static const uint8_t room_for_header[DATA_OFFSET];
	g_autofree char *path = g_build_filename(saved->folder, "perf.data", NULL);
	AUTO(perf_data) data = g_new0(struct perf_data, 1);

	data->saved = saved;
	data->how = (struct presentation){.arch = arch,
					  .layout = LAYOUT_PERF,
					  .stack_bytes = MIN(stack_bytes, PERF_MAX_STACK_BYTES),
					  .pc_number = arch->regs[REG_PC].dwarf};
	data->pending.arch = arch;
	data->thread_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return outfile_open(&data->file, path, err) &&
			       outfile_write(&data->file, room_for_header, DATA_OFFSET, err)
		       ? g_steal_pointer(&data)
		       : NULL;
}

void perf_data_destroy(struct perf_data *data)
{
	if (!data)
		return;
	outfile_close(&data->file);
	fields_deinit(&data->pending);
	g_clear_pointer(&data->space, space_unref);
	g_hash_table_unref(data->thread_names);
	g_free(data);
}

static size_t record_begin(struct fields *f, enum perf_event_type type)
{
	const size_t start = f->buffer.size;

	fields_put(f, 4, type);
	fields_put(f, 2, PERF_RECORD_MISC_USER);
	fields_put(f, 2, 0);
	return start;
}

static void record_end(struct fields *f, size_t start)
{
	fields_align(f, 8);
	fields_set(f, start + 6, 2, f->buffer.size - start);
}

/* perf asks /proc about a pid, and enters its mount namespace, so no process may have these. */
static void put_ids(struct fields *f, uint32_t tid)
{
	enum {
		PID_MAX_LIMIT = 1 << 22
	};

	fields_put(f, 4, PID_MAX_LIMIT + REPLAY_PID);
	fields_put(f, 4, PID_MAX_LIMIT + tid);
}

/* perf forgets a mapping only when another covers it, as with the kernel's events. */
static void put_mappings(struct perf_data *data, const struct space *space)
{
	g_autoptr(GArray) regions = space_regions(space);
	struct fields *f = &data->pending;

	for (guint i = 0; i < regions->len; i++) {
		const struct region *region = &g_array_index(regions, struct region, i);
		const size_t start = record_begin(f, PERF_RECORD_MMAP2);

		put_ids(f, REPLAY_PID);
		fields_put(f, 8, region->start);
		fields_put(f, 8, region->end - region->start);
		fields_put(f, 8, region->offset);
		fields_put_zeros(f, 24); /* the device and the inode */
		fields_put(f, 4,
			   PROT_READ | (region->flags & PF_W ? PROT_WRITE : 0) |
				   (region->flags & PF_X ? PROT_EXEC : 0));
		fields_put(f, 4, MAP_PRIVATE);
		buffer_put_string(&f->buffer,
				  saved_module_path(data->saved, region->mapping->module));
		record_end(f, start);
	}
}

static void put_thread_name(struct perf_data *data, uint32_t tid, const char *name)
{
	enum {
		COMM_LENGTH = 15
	};
	g_autofree char *comm = g_strndup(name && *name ? name : "guest", COMM_LENGTH);

	if (g_strcmp0(g_hash_table_lookup(data->thread_names, GUINT_TO_POINTER(tid)), comm) == 0)
		return;
	const size_t start = record_begin(&data->pending, PERF_RECORD_COMM);

	put_ids(&data->pending, tid);
	buffer_put_string(&data->pending.buffer, comm);
	record_end(&data->pending, start);
	g_hash_table_insert(data->thread_names, GUINT_TO_POINTER(tid), g_steal_pointer(&comm));
}

static void put_sample(struct fields *f, const struct sample *sample, const struct input *input)
{
	const struct sample_message *message = &input->message;
	const size_t start = record_begin(f, PERF_RECORD_SAMPLE);
	/* perf does not read the last word of a stack, so that one is padding. */
	const size_t padded = (message->stack_size + 15) / 8 * 8;

	fields_put(f, 8, sample->sampled.regs.value[REG_PC]);
	put_ids(f, message->tid);
	fields_put(f, 8, (sample->number + 1) * 1000);
	fields_put(f, 8, 1); /* the period */
	fields_put(f, 8, 0); /* the length of the kernel's call chain */
	fields_put(f, 8, message->perf_abi);
	for (size_t i = 0; i < message->n_regs; i++)
		fields_put(f, 8, input->mapping[i] == DWARF_NONE ? 0 : message->regs[i]);
	fields_put(f, 8, padded);
	buffer_put(&f->buffer, message->stack, message->stack_size);
	fields_put_zeros(f, padded - message->stack_size);
	fields_put(f, 8, padded);
	record_end(f, start);
}

static bool flush(struct perf_data *data, struct fc_error *err)
{
	const size_t size = data->pending.buffer.size;

	data->pending.buffer.size = 0;
	return outfile_write(&data->file, data->pending.buffer.bytes, size, err);
}

bool perf_data_add(struct perf_data *data, const struct sample *sample, const char *thread_name,
		   struct fc_error *err)
{
	struct input input;

	input_build(&input, sample, &data->how);
	put_thread_name(data, input.message.tid, thread_name);
	if (data->space != sample->space) {
		if (!saved_modules_add(data->saved, sample->space, err))
			return false;
		put_mappings(data, sample->space);
		g_clear_pointer(&data->space, space_unref);
		data->space = space_ref(sample->space);
	}
	put_sample(&data->pending, sample, &input);
	data->data_size += data->pending.buffer.size;
	return flush(data, err);
}

/* A struct perf_event_attr of the first version that has user stacks, and no ids. */
static void put_attr(struct fields *f, const struct presentation *how)
{
	const size_t start = f->buffer.size;

	fields_put_zeros(f, ATTR_ENTRY_SIZE);
#define SET(field, value)                                              \
	fields_set(f, start + offsetof(struct perf_event_attr, field), \
		   sizeof(((struct perf_event_attr *)NULL)->field), value)
	SET(type, PERF_TYPE_SOFTWARE);
	SET(size, PERF_ATTR_SIZE_VER3);
	SET(config, PERF_COUNT_SW_CPU_CLOCK);
	SET(sample_period, 1);
	SET(sample_type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
				 PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
				 PERF_SAMPLE_STACK_USER);
	SET(sample_regs_user, arch_perf_mask(how->arch));
	SET(sample_stack_user, (how->stack_bytes + 15) / 8 * 8);
#undef SET
}

static void put_header(struct fields *f, const struct perf_data *data)
{
	const uint64_t magic = load_uint((const uint8_t *)"PERFILE2", 8, false);
	/* After the sizes: the place of the attributes, of the data, and of an unused section. */
	const uint64_t words[] = {magic,
				  FILE_HEADER_SIZE,
				  ATTR_ENTRY_SIZE,
				  FILE_HEADER_SIZE,
				  ATTR_ENTRY_SIZE,
				  DATA_OFFSET,
				  data->data_size,
				  0,
				  0};

	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		fields_put(f, 8, words[i]);
	fields_put_word(f, 1U << FEATURE_ARCH); /* a bitmap of longs */
	fields_put_zeros(f, FILE_HEADER_SIZE - f->buffer.size);
	put_attr(f, &data->how);
}

/* The table of features, and the only one. */
static void put_arch_feature(struct fields *f, uint64_t offset)
{
	enum {
		TABLE_SIZE = 16,
		NAME_SIZE = 64
	};

	fields_put(f, 8, offset + TABLE_SIZE);
	fields_put(f, 8, 4 + NAME_SIZE);
	fields_put(f, 4, NAME_SIZE);
	buffer_put_string(&f->buffer, f->arch->name);
	fields_put_zeros(f, NAME_SIZE - strlen(f->arch->name) - 1);
}

bool perf_data_finish(struct perf_data *data, struct fc_error *err)
{
	put_arch_feature(&data->pending, DATA_OFFSET + data->data_size);
	if (!flush(data, err))
		return false;
	if (lseek(data->file.fd, 0, SEEK_SET) != 0)
		return error_set(err, "%s: %s; it must be a regular file", data->file.path,
				 g_strerror(errno));
	put_header(&data->pending, data);
	return flush(data, err) && outfile_commit(&data->file, err);
}

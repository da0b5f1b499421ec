/*
 * The adapter for perf: `perf PROGRAM`. Each batch becomes one perf.data for `perf script`, which
 * prints only pcs: as file offsets in some releases, and less 1 where they are return addresses.
 */
#include <inttypes.h>
#include <sys/resource.h>

#include "harness/export/perf_data.h"
#include "harness/modules/jit_elf.h"
#include "harness/replicas/replica.h"
#include "harness/replicas/tool.h"
#include "harness/subject/layout.h"

struct batch {
	const struct arch *arch;
	GPtrArray *samples;
	uint32_t frame_limit; /* the highest */
	bool is_timed;
	/* Once perf has run. */
	uint64_t frame_nanoseconds; /* its mean for the batch, or 0 */
	GPtrArray *chains; /* an array of pcs for each sample, up to the one that ends perf */
	int status;	   /* how that did */
	guint answered;
};

static const char *program;
static struct batch batch;

static bool write_data(guint count, struct saved_modules *saved, struct fc_error *err)
{
	AUTO(perf_data) data = perf_data_create(batch.arch, saved, SIZE_MAX, err);

	for (guint i = 0; data && i < count; i++) {
		if (!perf_data_add(data, batch.samples->pdata[i], NULL, err))
			return false;
	}
	return data && perf_data_finish(data, err);
}

/*
 * PLACE is what follows the number: "(FILE)". A number in no file is an address. Where two regions
 * share a page of the file, it is in the one whose segment has that byte.
 */
static uint64_t address_of(const GArray *regions, const struct saved_modules *saved,
			   uint64_t offset, const char *place)
{
	uint64_t address = offset;

	for (guint i = 0; i < regions->len; i++) {
		const struct region *region = &g_array_index(regions, struct region, i);
		const char *path = saved_module_path(saved, region->mapping->module);
		const char *named = strstr(place, path);

		if (!(region->flags & PF_X) || !named || named[strlen(path)] != ')' ||
		    offset - region->offset >= region->end - region->start)
			continue;
		address = region->start + offset - region->offset;
		if (image_bytes_at(region->mapping->module->image, address - region->mapping->bias)
			    .left)
			break;
	}
	return address;
}

/* A sample is a line with its time, and then a line for each frame, which begins with a tab. */
static void read_chains(FILE *text, const struct saved_modules *saved, GPtrArray *chains)
{
	g_autoptr(GArray) regions = NULL;
	g_autofree char *line = NULL;
	const struct sample *sample = NULL;
	bool has_offsets = false;

	for (size_t room = 0; getline(&line, &room, text) > 0;) {
		char *rest;

		if (*line != '\t') {
			const guint index = (guint)(g_ascii_strtod(line, &rest) * 1e6 + 0.5) - 1;

			sample = *rest == ':' && index < chains->len ? batch.samples->pdata[index]
								     : NULL;
			g_clear_pointer(&regions, g_array_unref);
			continue;
		}
		if (!sample)
			continue;
		GArray *pcs = chains->pdata[sample->number];
		uint64_t pc = g_ascii_strtoull(line, &rest, 16);

		regions = regions ?: space_regions(sample->space);
		has_offsets |= !pcs->len && pc != sample->sampled.regs.value[REG_PC];
		pc = has_offsets ? address_of(regions, saved, pc, rest) : pc;
		g_array_append_val(pcs, pc);
	}
}

static uint64_t children_nanoseconds(void)
{
	struct rusage usage;

	getrusage(RUSAGE_CHILDREN, &usage);
	return 1000 * ((uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * G_USEC_PER_SEC +
		       (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec));
}

static bool start_script(struct tool *perf, const char *folder, const char *option,
			 struct fc_error *err)
{
	g_autofree char *path = g_build_filename(folder, "perf.data", NULL);

	g_setenv("HOME", folder, TRUE); /* it has neither settings nor a cache of files */
	return tool_start(perf,
			  (const char *[]){program, "script", "--force", "--no-inline", option,
					   "-F", "time,ip,dso", "-i", path, NULL},
			  err);
}

/* Of the NANOSECONDS that perf took, what it does not take for the same file without unwinding. */
static bool time_frames(uint64_t nanoseconds, const char *folder, struct fc_error *err)
{
	const uint64_t start = children_nanoseconds();
	uint64_t frames = 0;
	struct tool perf;

	if (!start_script(&perf, folder, "--hide-call-graph", err))
		return false;
	tool_finish(&perf);
	const uint64_t rest = children_nanoseconds() - start;

	for (guint i = 0; i < batch.chains->len; i++)
		frames += ((GArray *)batch.chains->pdata[i])->len;
	batch.frame_nanoseconds = frames && nanoseconds > rest ? (nanoseconds - rest) / frames : 0;
	return true;
}

/* On the first COUNT samples. The batch gets their chains if perf ends well, and else its status.
 */
static bool run_perf(guint count, struct fc_error *err)
{
	struct saved_modules *saved = replica_folder(err);

	if (!saved || !write_data(count, saved, err))
		return false;
	const uint64_t start = children_nanoseconds();
	g_autofree char *limit = g_strdup_printf("--max-stack=%" PRIu32, batch.frame_limit);
	g_autoptr(GPtrArray) chains = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	struct tool perf;

	if (!start_script(&perf, saved->folder, limit, err))
		return false;
	while (chains->len < count)
		g_ptr_array_add(chains, g_array_new(FALSE, FALSE, sizeof(uint64_t)));
	read_chains(perf.out, saved, chains);
	const int status = tool_finish(&perf);

	if (status) {
		batch.status = status;
		return true;
	}
	g_ptr_array_unref(batch.chains);
	batch.chains = g_steal_pointer(&chains);
	return !batch.is_timed || time_frames(children_nanoseconds() - start, saved->folder, err);
}

/* A crash loses what perf has buffered, so its sample is sought by halves. */
static bool run_batch(struct fc_error *err)
{
	batch.chains = g_ptr_array_new();
	for (guint failing = batch.samples->len + 1, count = failing - 1; count > batch.chains->len;
	     count = (batch.chains->len + failing) / 2) {
		if (!run_perf(count, err))
			return false;
		failing = batch.chains->len == count ? failing : count;
	}
	return true;
}

static void add_sample(const struct sample_message *message)
{
	struct sample *sample;

	batch.arch = arch_by_name(message->arch);
	batch.samples =
		batch.samples ?: g_ptr_array_new_with_free_func((GDestroyNotify)sample_destroy);
	batch.frame_limit = MAX(batch.frame_limit, message->frame_limit);
	batch.is_timed |= message->flags & SAMPLE_WANTS_TIME;
	g_ptr_array_add(batch.samples, sample = replica_sample(message, batch.arch));
	sample->number = batch.samples->len - 1;
}

static void end_batch(void)
{
	g_ptr_array_unref(batch.samples);
	g_ptr_array_unref(batch.chains);
	batch = (struct batch){0};
}

static void unwind(UNUSED const struct sample_message *message, struct kit_reply *reply)
{
	static struct fc_error err;

	if (!batch.chains)
		run_batch(&err);
	if (*err.message) {
		replica_unable(reply, &err);
		return;
	}
	if (batch.answered == batch.chains->len)
		replica_follow(batch.status);
	const GArray *pcs = batch.chains->pdata[batch.answered++];

	kit_time_add(reply, batch.frame_nanoseconds * pcs->len);
	for (guint i = 0;
	     i < pcs->len && kit_frame(reply, g_array_index(pcs, uint64_t, i), METHOD_UNSTATED);)
		i++;
	if (batch.answered == batch.samples->len)
		end_batch();
}

/* Which targets it unwinds depends on its release and its build, so it is given one frame of each.
 */
static bool unwinds(const struct arch *arch, struct fc_error *err)
{
	enum {
		PLACE = 0x11000,
		SIZE = 64
	};
	static const uint8_t zeros[SIZE];
	const uint64_t values[] = {PLACE, 2 * PLACE};
	const int numbers[] = {DWARF_PC, arch->regs[REG_SP].dwarf};
	struct jit_code code = {.start = PLACE, .end = PLACE + SIZE};

	/* perf 7 wants a module to begin where its file's first byte would be mapped. */
	jit_elf_write(&code, &(struct jit_source){.arch = arch, .alignment = 0x10000},
		      &(struct buffer){.bytes = (uint8_t *)zeros, .size = SIZE},
		      &(struct cfi_section){.bytes = zeros, .size = SIZE}, NULL);
	const int fd = module_file_create(code.file.bytes, code.file.size, err);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	buffer_deinit(&code.file);
	replica_map(&(struct map_message){.pid = REPLAY_PID,
					  .start = code.start,
					  .end = code.end,
					  .offset = code.offset,
					  .name = "probe",
					  .path = path,
					  .debug_path = ""});
	close(fd);
	add_sample(&(struct sample_message){.pid = REPLAY_PID,
					    .tid = REPLAY_PID,
					    .frame_limit = 2,
					    .pc_number = DWARF_PC,
					    .arch = arch->name,
					    .n_regs = 2,
					    .n_regs_mapping = 2,
					    .regs = values,
					    .regs_mapping = numbers,
					    .stack = zeros,
					    .stack_size = SIZE});
	((struct sample *)batch.samples->pdata[0])->sampled.regs.known = arch_all_regs(arch);
	const bool has_frame =
		run_batch(err) && batch.chains->len && ((GArray *)batch.chains->pdata[0])->len;

	end_batch();
	replica_exit(REPLAY_PID);
	return has_frame;
}

static void describe(struct kit_reply *reply)
{
	struct fc_error err = {""};
	g_autofree char *line = child_output((const char *[]){program, "version", NULL}, &err);
	g_autoptr(GRegex) pattern = g_regex_new("\\d+\\.\\d+", 0, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	g_regex_match(pattern, line ?: "", 0, &match);
	g_autofree char *version = g_match_info_fetch(match, 0);

	kit_declare(reply, "name", "perf");
	kit_declare(reply, "version", version && *version ? version : "unknown");
	kit_declare(reply, "loaded", program);
	kit_declare(reply, "layouts", "perf");
	kit_declare(reply, "batches", "yes");
	kit_declare(reply, "lookup-pcs", "yes");
	kit_declare(reply, "stack-bytes", "");
	kit_declare_more(reply, "%d", PERF_MAX_STACK_BYTES);
	declare_host(reply);
	for (size_t i = 0; !*err.message && i < arch_count; i++) {
		if (arches[i]->perf_regs && unwinds(arches[i], &err))
			declare_arch(reply, arches[i], (struct regset){0});
	}
	if (*err.message) {
		fprintf(stderr, "%s\n", err.message);
		exit(2);
	}
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fprintf(stderr, "usage: %s PERF\n", argv[0]);
		return 2;
	}
	program = argv[1];
	return replica_serve(
		(struct kit_adapter){.describe = describe, .unwind = unwind, .gather = add_sample});
}

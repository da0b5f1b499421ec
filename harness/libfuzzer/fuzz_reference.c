/* libframecheck, with the ELF and CFI readers under it. The input is a scene. */
#include "harness/base/io.h"
#include "harness/libfuzzer/scene.h"
#include "harness/unwind/framecheck.h"

enum {
	PID = 1,
	FRAME_LIMIT = 48,
	SMALLEST_CACHE = 16 << 10,
	OTHER_PCS = 16,
	PC_STRIDE = 44
};

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	return scene_mutate(data, size, max_size, seed);
}

static void set(struct fc_tracker *tracker, enum fc_attribute key, uint64_t value)
{
	REQUIRE(fc_tracker_set(tracker, key, &value, sizeof(value)) == FC_OK);
}

static void require_same_frame(const struct fc_frame *a, const struct fc_frame *b)
{
	int known[MAX_REGS];
	const size_t count = fc_frame_known_regs(a, known, ARRAY_LEN(known));
	uint64_t in_a, in_b;

	REQUIRE(b && fc_frame_pc(a) == fc_frame_pc(b) && fc_frame_method(a) == fc_frame_method(b));
	REQUIRE(count <= ARRAY_LEN(known) && count == fc_frame_known_regs(b, NULL, 0));
	for (size_t i = 0; i < count; i++)
		REQUIRE(fc_frame_reg(a, known[i], &in_a) && fc_frame_reg(b, known[i], &in_b) &&
			in_a == in_b);
}

/* The first walk fills the cache, and the second must give the same frames out of it. */
static void unwind_cold_and_warm(struct fc_tracker *tracker, const struct fc_sample *sample)
{
	struct fc_trace *cold = fc_trace_create(), *warm = fc_trace_create();
	const enum fc_status status = fc_unwind_trace(tracker, sample, cold);

	REQUIRE(fc_unwind_trace(tracker, sample, warm) == status);
	REQUIRE(fc_trace_stop(cold) == fc_trace_stop(warm));
	REQUIRE(fc_trace_count(cold) == fc_trace_count(warm) &&
		fc_trace_count(cold) <= FRAME_LIMIT);
	for (size_t i = 0; i < fc_trace_count(cold); i++)
		require_same_frame(fc_trace_frame(cold, i), fc_trace_frame(warm, i));
	fc_trace_destroy(cold);
	fc_trace_destroy(warm);
}

static bool want_few_frames(UNUSED const struct fc_frame *frame, void *count)
{
	return ++*(int *)count < 2;
}

/* A mutation of the CFI is more likely to matter when more of the module's rows are used. */
static void unwind_from_other_pcs(struct fc_tracker *tracker, const struct scene *scene,
				  const struct fc_sample *sample)
{
	for (size_t i = 0; i < MIN(sample->n_regs, sample->n_regs_mapping); i++) {
		if (arch_reg_by_dwarf(scene->arch, sample->regs_mapping[i]) != REG_PC)
			continue;
		uint64_t *pc = (uint64_t *)&sample->regs[i];

		*pc -= PC_STRIDE * OTHER_PCS / 2;
		for (int tried = 0; tried < OTHER_PCS; tried++, *pc += PC_STRIDE)
			fc_unwind(tracker, sample, want_few_frames, &(int){0}, NULL);
		return;
	}
}

static void run(const struct scene *scene)
{
	const struct sample_message *message = &scene->sample;
	AUTO_CLOSE int fd = target_file(scene->module.at, scene->module.left);
	g_autofree char *path = target_path(fd);
	struct fc_tracker *tracker = fc_tracker_create();
	const struct fc_sample sample = {
		.size = sizeof(sample),
		.arch = message->id % 2 ? NULL : message->arch,
		.pid = PID,
		.stack = message->stack,
		.stack_size = message->stack_size,
		.regs = message->regs,
		.n_regs = message->n_regs,
		.regs_mapping = message->perf_abi ? NULL : message->regs_mapping,
		.n_regs_mapping = message->perf_abi ? 0 : message->n_regs_mapping,
		.perf_mask = message->perf_mask,
		.perf_abi = message->perf_abi,
		.signature_mask = message->signature_mask,
	};

	set(tracker, FC_ATTR_FRAME_LIMIT, FRAME_LIMIT);
	set(tracker, FC_ATTR_CACHE_SIZE, SMALLEST_CACHE);
	set(tracker, FC_ATTR_FALLBACKS,
	    FC_FALLBACK_SIGNAL_TRAMPOLINE | FC_FALLBACK_PLT | FC_FALLBACK_FRAME_POINTER);
	/* A file that cannot be used is still mapped, and the fallbacks get their turn. */
	fc_process_map(tracker, PID,
		       &(struct fc_mapping){.size = sizeof(struct fc_mapping),
					    .start = scene->map.start,
					    .end = scene->map.end,
					    .offset = scene->map.offset,
					    .path = path});
	unwind_cold_and_warm(tracker, &sample);
	unwind_from_other_pcs(tracker, scene, &sample);
	fc_tracker_destroy(tracker);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct scene scene;

	if (scene_init(&scene, data, size))
		run(&scene);
	scene_deinit(&scene);
	return 0;
}

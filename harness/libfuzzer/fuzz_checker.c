/* The evidence checker, with the ELF and CFI readers under it. The input is a scene. */
#include "harness/base/io.h"
#include "harness/checker/step.h"
#include "harness/libfuzzer/scene.h"

enum {
	FUNCTIONS_TRIED = 16
};

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	return scene_mutate(data, size, max_size, seed);
}

static struct regs sampled_regs(const struct scene *scene)
{
	const struct sample_message *message = &scene->sample;
	struct regs regs = {.known = REGSET_PC_SP};

	for (size_t i = 0; i < MIN(message->n_regs, message->n_regs_mapping); i++) {
		const int index = arch_reg_by_dwarf(scene->arch, message->regs_mapping[i]);

		if (index >= 0)
			regs_set(&regs, index, message->regs[i]);
	}
	return regs;
}

/* Steps through the sampled frame and a caller with the same registers, stopped at PC. */
static void step_at(const struct checker *checker, const struct sample *draft, uint64_t pc)
{
	struct stepper stepper;
	size_t steps = 0;

	draft->sampled.caller->regs.value[REG_PC] = pc;
	AUTO(sample) sample = sample_create(draft);

	for (stepper_init(&stepper, checker, sample); stepper_next(&stepper);)
		steps++;
	REQUIRE(steps == sample->frame_count);
}

/* The last row of a function is the one that takes all its instructions to reach. */
static void step_each_function(const struct checker *checker, const struct sample *draft,
			       const struct cfi_section *section, uint64_t bias)
{
	size_t offset = 0;
	struct cfi_entry fde;

	for (int i = 0; section->bytes && i < FUNCTIONS_TRIED; i++) {
		const enum entry_status entry = cfi_read_entry(section, &offset, &fde);

		if (entry == CFI_END)
			break;
		if (entry == CFI_ENTRY)
			step_at(checker, draft, fde.end + bias);
	}
}

static void check(const struct scene *scene, const struct mapping *mapping)
{
	const struct image *image = mapping->module->image;
	const struct regs regs = sampled_regs(scene);
	struct space *empty = space_create();
	const struct sample draft = {
		.space = space_change(empty, mapping->start, mapping->end, mapping),
		.segments = {{regs.value[REG_SP], scene->sample.stack_size, scene->sample.stack}},
		.segment_count = 1,
		.sampled = {.regs = regs, .interrupted = true, .caller = true_frame_create(NULL)},
	};
	struct checker checker;

	draft.sampled.caller->regs = regs;
	checker_init(&checker, scene->arch, scene->sample.signature_mask);
	step_at(&checker, &draft, regs.value[REG_PC]);
	for (int kind = 0; kind < TABLE_KINDS; kind++)
		step_each_function(&checker, &draft, &image->tables[kind], mapping->bias);
	g_free(space_describe(draft.space, regs.value[REG_PC], regs.value[REG_PC]));
	true_frame_unref(draft.sampled.caller);
	space_unref(draft.space);
	space_unref(empty);
}

static void open_and_check(const struct scene *scene)
{
	AUTO_CLOSE int fd = target_file(scene->module.at, scene->module.left);
	struct fc_error err;
	struct mapping mapping = {scene->map.start, scene->map.end, scene->map.offset,
				  .module = module_create("module", fd, -1, &err),
				  .name = (char *)"module"};

	if (!mapping.module)
		return;
	/* The recording reader admits nothing else. */
	if (mapping.start < mapping.end && mapping.module->image->arch == scene->arch &&
	    image_bias(mapping.module->image, mapping.start, mapping.end, mapping.offset,
		       &mapping.bias))
		check(scene, &mapping);
	module_unref(mapping.module);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct scene scene;

	if (scene_init(&scene, data, size))
		open_and_check(&scene);
	scene_deinit(&scene);
	return 0;
}

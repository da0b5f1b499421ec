/*
 * dwflst_sample_getframes and dwflst_perf_sample_getframes, in a libdw that is built with the
 * fuzzer's instrumentation. The input is a scene whose module is sound; one with a perf abi goes to
 * the perf entry point.
 *
 * Faults that most inputs would hit are stepped around; `check` is what reports those.
 */
#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/base/io.h"
#include "harness/libfuzzer/scene.h"
#include "harness/subject/layout.h"

/* Newer than the headers that we build with. */
void *dwflst_tracker_begin(const Dwfl_Callbacks *callbacks);
void dwflst_tracker_end(void *tracker);
Dwfl *dwflst_tracker_dwfl_begin(void *tracker);
int dwflst_sample_getframes(Dwfl *dwfl, Elf *elf, pid_t pid, pid_t tid, const void *stack,
			    size_t stack_size, const Dwarf_Word *regs, uint32_t n_regs,
			    const int *regs_mapping, size_t n_regs_mapping,
			    int (*callback)(Dwfl_Frame *, void *), void *arg);
int dwflst_perf_sample_getframes(Dwfl *dwfl, Elf *elf, pid_t pid, pid_t tid, const void *stack,
				 size_t stack_size, const Dwarf_Word *regs, uint32_t n_regs,
				 uint64_t perf_regs_mask, uint32_t abi,
				 int (*callback)(Dwfl_Frame *, void *), void *arg);

enum {
	FRAME_LIMIT = 64,
	REGISTERS_READ = 40
};

static bool pads_stack;
static GPtrArray *working; /* the targets on which an undamaged sample does not kill libdw */

static int find_no_debuginfo(UNUSED Dwfl_Module *module, UNUSED void **userdata,
			     UNUSED const char *name, UNUSED Dwarf_Addr base,
			     UNUSED const char *file_name, UNUSED const char *link,
			     UNUSED GElf_Word crc, UNUSED char **found)
{
	return -1;
}

static int read_frame(Dwfl_Frame *frame, void *count)
{
	Dwarf_Word value;
	bool is_activation;

	if (!dwfl_frame_pc(frame, &value, &is_activation))
		return DWARF_CB_ABORT;
	for (unsigned dwarf = 0; dwarf < REGISTERS_READ; dwarf++)
		dwfl_frame_reg(frame, dwarf, &value);
	return ++*(int *)count < FRAME_LIMIT ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static void unwind(int module_fd, uint64_t bias, const struct sample_message *s)
{
	static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_debuginfo};
	void *tracker = dwflst_tracker_begin(&callbacks);
	Dwfl *dwfl = dwflst_tracker_dwfl_begin(tracker);
	Dwfl_Module *module = dwfl_report_elf(dwfl, "module", "module", dup(module_fd), bias, true);
	int count = 0;

	REQUIRE(module && dwfl_report_end(dwfl, NULL, NULL) == 0);
	Elf *elf = dwfl_module_getelf(module, &bias);

	if (s->perf_abi)
		dwflst_perf_sample_getframes(dwfl, elf, REPLAY_PID, (pid_t)s->tid, s->stack,
					     s->stack_size, s->regs, (uint32_t)s->n_regs,
					     s->perf_mask, s->perf_abi, read_frame, &count);
	else
		dwflst_sample_getframes(dwfl, elf, REPLAY_PID, (pid_t)s->tid, s->stack,
					s->stack_size, s->regs, (uint32_t)s->n_regs,
					s->regs_mapping, s->n_regs_mapping, read_frame, &count);
	dwfl_end(dwfl);
	dwflst_tracker_end(tracker);
}

/* A backend without sample hooks fails an assertion or calls a null pointer. */
static bool survives(const struct specimen *specimen)
{
	const struct presentation how = {specimen->arch, specimen->signature_mask, LAYOUT_FULL,
					 SIZE_MAX, specimen->arch->regs[REG_PC].dwarf};
	const struct mapping *mapping = &specimen->sample->space->mappings[0];
	const pid_t child = fork();
	struct input input;
	int status;

	if (child == 0) {
		close(STDERR_FILENO);
		input_build(&input, specimen->sample, &how);
		unwind(mapping->module->fd, mapping->bias, &input.message);
		_exit(0);
	}
	REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
	return status == 0;
}

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
	const struct arch *tried = NULL;

	pads_stack = !getenv("FUZZ_EXACT_STACK");
	working = g_ptr_array_new();
	for (guint i = 0; i < specimens()->len; i++) {
		const struct specimen *specimen = &g_array_index(specimens(), struct specimen, i);

		if (specimen->arch == tried)
			continue;
		tried = specimen->arch;
		if (survives(specimen))
			g_ptr_array_add(working, (void *)tried);
		else
			fprintf(stderr, "left out: %s, where an undamaged sample kills libdw\n",
				tried->name);
	}
	REQUIRE(working->len);
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, UNUSED size_t max_size, unsigned seed)
{
	return scene_mutate_sample(data, size, seed);
}

/* libdw reads a whole word wherever the word's first byte lies inside the stack. */
static void pad_stack(struct sample_message *sample)
{
	uint8_t *padded = calloc(sample->stack_size + sizeof(Dwarf_Word), 1);

	REQUIRE(padded);
	memcpy(padded, sample->stack, sample->stack_size);
	free((void *)sample->stack);
	sample->stack = padded;
}

static void run(struct scene *scene)
{
	AUTO_CLOSE int fd = target_file(scene->module.at, scene->module.left);
	struct fc_error err;
	struct image *image = image_open(fd, -1, &err);
	uint64_t bias;

	if (!image)
		return;
	if (pads_stack)
		pad_stack(&scene->sample);
	if (g_ptr_array_find(working, image->arch, NULL) &&
	    image_bias(image, scene->map.start, scene->map.end, scene->map.offset, &bias))
		unwind(fd, bias, &scene->sample);
	image_close(image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct scene scene;

	if (scene_init(&scene, data, size))
		run(&scene);
	scene_deinit(&scene);
	return 0;
}

#include "generators/recorder/engines/stub_canaries.h"

struct stub_canaries {
	struct visitor visitor;
	struct chooser *chooser;
	struct chosen chosen;
	GArray *searched;    /* a struct chosen_range for each mapping in which code has run */
	unsigned generation; /* the tracer's, for which both hold */
};

struct stub_canaries *stub_canaries_create(const struct record_options *options,
					   struct stub_guest *guest, struct traced_thread *thread)
{
	struct stub_canaries *canaries = g_new(struct stub_canaries, 1);

	*canaries = (struct stub_canaries){
		.visitor = {.thread = thread,
			    .guest = &guest->guest,
			    .machine = guest->machine,
			    .write_regs = stub_guest_write_regs},
		.chooser = chooser_create(options, guest->machine->arch),
		.searched = g_array_new(FALSE, FALSE, sizeof(struct chosen_range))};
	visitor_init(&canaries->visitor, NULL);
	chosen_init(&canaries->chosen, NULL);
	return canaries;
}

void stub_canaries_destroy(struct stub_canaries *canaries)
{
	if (!canaries)
		return;
	visitor_deinit(&canaries->visitor);
	chooser_destroy(canaries->chooser);
	chosen_deinit(&canaries->chosen);
	g_array_unref(canaries->searched);
	g_free(canaries);
}

static void search_around(struct stub_canaries *canaries, uint64_t pc)
{
	const struct tracer *tracer = canaries->visitor.thread->tracer;

	if (canaries->generation != tracer->context.generation) {
		canaries->generation = tracer->context.generation;
		g_array_set_size(canaries->searched, 0);
		chosen_forget(&canaries->chosen, 0, UINT64_MAX);
	}
	for (guint i = 0; i < canaries->searched->len; i++) {
		const struct chosen_range *range =
			&g_array_index(canaries->searched, struct chosen_range, i);

		if (pc >= range->start && pc < range->end)
			return;
	}
	g_autoptr(GArray) maps = hostmaps_read(&tracer->context.host);
	const struct host_map *map = hostmaps_find(maps, pc);

	if (!map)
		return;
	const struct chosen_range range = {.start = map->start, .end = map->end};

	g_array_append_val(canaries->searched, range);
	chosen_add(&canaries->chosen, canaries->chooser,
		   &(struct chosen_mapping){.start = map->start,
					    .end = map->end,
					    .offset = map->offset,
					    .inode = map->inode,
					    .name = map->path,
					    .file = map->inode ? map->path : NULL},
		   CHOOSE_FUNCTIONS);
}

static bool is_entry(struct stub_canaries *canaries, uint64_t pc)
{
	const struct native *native = native_of(canaries->visitor.machine->arch);
	const struct chosen_range *function = chosen_find(canaries->chosen.functions, pc);
	uint8_t code[MAX_INSN_SIZE];

	if (!function || function->start == pc)
		return function;
	if (!native->second_entry || pc - function->start > MAX_INSN_SIZE)
		return false;
	stub_guest_read_code(canaries->visitor.guest, function->start, code);
	return function->start + native->second_entry(code) == pc;
}

void stub_canaries_arrive(struct stub_canaries *canaries, struct block *block)
{
	const struct block *previous = canaries->visitor.thread->previous;

	/* A transfer has not led anywhere before its delay slot has run. */
	if (previous && previous->last.delayed &&
	    block->start - previous->last_pc <= previous->last.size / 2U)
		return;
	canaries->visitor.is_visiting = true;
	visitor_arrive(&canaries->visitor, block->start, block);
	search_around(canaries, block->start);
	if (is_entry(canaries, block->start))
		visitor_give_canaries(&canaries->visitor, block->start);
}

/* The adapter for Android's libunwindstack, which Debian builds into libbacktrace. */
#include <stdio.h>

#include "harness/adapters/declare.h"
#include "harness/adapters/mappings.h"
#include "harness/adapters/sample_regs.h"
#include "harness/adapters/unwindstack/walk.h"

struct walk {
	const struct sample_message *sample;
	const struct arch *arch;
	struct regs regs;
	struct kit_reply *reply;
	size_t frame_count;
};

static const char *version;

/* It has no others. */
static struct regset integer_regs(const struct arch *arch, struct regset regs)
{
	regset_each (index, regs) {
		const int dwarf = arch->regs[index].dwarf;

		if (index == REG_PC || dwarf >= WALK_MOST_REGS ||
		    (arch->first_float && dwarf >= arch->first_float))
			regset_remove(&regs, index);
	}
	return regs;
}

static bool is_known(const struct arch *arch)
{
	return arch && !arch->big_endian && walk_knows(arch->elf_machine, arch->word_size);
}

static void describe(struct kit_reply *reply)
{
	kit_declare(reply, "name", "libunwindstack");
	kit_declare(reply, "version", version);
	/* It cannot be told that a register is absent. */
	kit_declare(reply, "layouts", "full");
	kit_declare(reply, "tables", "debug_frame eh_frame exidx");
	for (size_t i = 0; i < arch_count; i++) {
		if (is_known(arches[i]))
			declare_arch(reply, arches[i],
				     integer_regs(arches[i], arch_frame_regs(arches[i])));
	}
}

static struct cursor memory_at(const struct walk *walk, uint64_t address)
{
	const struct sample_message *sample = walk->sample;
	const uint64_t depth = address - walk->regs.value[REG_SP];

	if (depth < sample->stack_size)
		return cursor_over(sample->stack + depth, sample->stack_size - depth, false);
	for (const GList *link = mappings_all(); link; link = link->next) {
		const struct mapped_file *file = link->data;
		const struct cursor bytes = image_bytes_at(file->image, address - file->bias);

		if (file->pid == sample->pid && bytes.left)
			return bytes;
	}
	return mappings_code_at(sample->pid, address);
}

static size_t read_memory(void *walk, uint64_t address, void *bytes, size_t size)
{
	const struct cursor memory = memory_at(walk, address);

	if (memory.left)
		memcpy(bytes, memory.at, MIN(size, memory.left));
	return MIN(size, memory.left);
}

static void report_frame(void *context, const struct walk_frame *frame)
{
	static const enum frame_method methods[] = {[WALK_BY_CFI] = METHOD_CFI,
						    [WALK_BY_TRAMPOLINE] = METHOD_KNOWN_CODE,
						    [WALK_BY_RETURN_ADDRESS] = METHOD_GUESS};
	struct walk *walk = context;
	const struct arch *arch = walk->arch;

	kit_frame(walk->reply, frame->pc & ~(uint64_t)arch->mode_bits,
		  walk->frame_count++ ? methods[frame->method] : METHOD_REGISTERS);
	regset_each (index, integer_regs(arch, arch_frame_regs(arch)))
		kit_register(walk->reply, arch->regs[index].dwarf,
			     frame->regs[arch->regs[index].dwarf]);
}

static int compare_files(const void *left, const void *right)
{
	const struct mapped_file *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* It keeps what it has read of a file with the mapping, so they are made anew only on a change. */
static void give_mappings(uint32_t pid)
{
	static uint64_t generation = UINT64_MAX;
	static uint32_t given_pid;

	if (generation == mappings_generation() && given_pid == pid)
		return;
	g_autoptr(GList) files = g_list_sort(g_list_copy((GList *)mappings_all()), compare_files);

	generation = mappings_generation();
	given_pid = pid;
	walk_forget_mappings();
	for (const GList *link = files; link; link = link->next) {
		const struct mapped_file *file = link->data;

		if (file->pid == pid)
			walk_add_mapping(file->start, file->end, file->offset, file->path);
	}
}

static void unwind(const struct sample_message *sample, struct kit_reply *reply)
{
	static char detail[32];
	struct walk walk = {.sample = sample, .arch = arch_by_name(sample->arch), .reply = reply};

	if (!is_known(walk.arch)) {
		kit_stop(reply, STOP_REFUSED, "unknown target");
		return;
	}
	sample_regs(sample, walk.arch, &walk.regs);
	struct walk_request request = {.elf_machine = walk.arch->elf_machine,
				       .first.pc = walk.regs.value[REG_PC],
				       .signature_mask = sample->signature_mask,
				       .frame_limit = sample->frame_limit,
				       .context = &walk,
				       .read = read_memory};

	regset_each (index, integer_regs(walk.arch, walk.regs.known))
		request.first.regs[walk.arch->regs[index].dwarf] = walk.regs.value[index];
	give_mappings(sample->pid);
	if (sample->flags & SAMPLE_WANTS_TIME) {
		kit_time_start(reply);
		walk_stack(&request);
		kit_time_stop(reply);
	}
	request.take = report_frame;
	snprintf(detail, sizeof(detail), "its ErrorCode is %d", walk_stack(&request));
	kit_stop(reply, STOP_UNSTATED, detail);
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fprintf(stderr, "usage: %s VERSION\n", argv[0]);
		return 2;
	}
	version = argv[1]; /* the library has none, so it is its package's */
	return kit_serve(&(struct kit_adapter){describe, mappings_map, mappings_unmap,
					       mappings_exit, unwind});
}

/*
 * The adapter for unwinders that take only their own process: `inside SUBJECT [STEM]`. It
 * lays each recorded process out in a stage, a program for that target with the unwinder in it.
 */
#include <inttypes.h>
#include <sys/wait.h>

#include "arch/peers.h"
#include "generators/recorder/engines/qemu.h"
#include "harness/replicas/staging.h"

enum {
	PAGE = EXPORT_PAGE_SIZE
};

static struct stage stage;

static struct {
	struct space *space; /* NULL if the stage is not running, or must be renewed */
	uint64_t stack_start, stack_size;
	bool has_registered; /* the unwinder has seen a table, and may have died of it */
} held;

static bool is_llvm(void)
{
	return strcmp(stage.subject, "libgcc") != 0;
}

/* Those that both unwinders take a rule for. They give only whole words. */
static struct regset given_regs(const struct arch *arch)
{
	struct regset regs = {0};

	for (int i = REG_SP; i < arch->reg_count; i++) {
		if (arch->regs[i].size == sizeof(uint64_t) && arch->regs[i].role != ROLE_CONSTANT &&
		    arch->regs[i].dwarf <= peers_of(arch)->last_column)
			regset_add(&regs, i);
	}
	return regs;
}

static struct regset reported_regs(const struct arch *arch)
{
	return regset_and(given_regs(arch), arch_frame_regs(arch));
}

static uint64_t page_after(uint64_t address)
{
	return (address + PAGE - 1) / PAGE * PAGE;
}

static bool place(uint64_t start, uint64_t end, uint64_t filler, struct fc_error *err)
{
	const uint64_t own_end =
		(uint64_t)STAGE_START + STAGE_SIZE + (stage_is_emulated(&stage) ? 0 : HEAP_SLIDE);
	uint64_t failure;

	start -= start % PAGE;
	if (start < own_end && end > STAGE_START)
		return error_set(err,
				 "0x%" PRIx64
				 " is where the unwinder itself lies; link the program elsewhere",
				 start);
	stage_put_range(&stage, ORDER_PLACE, start, page_after(end) - start);
	stage_put(&stage, filler);
	if (!stage_get(&stage, &failure, 1)) {
		const int status = tool_finish(&stage.tool);

		if (held.has_registered && WIFSIGNALED(status))
			replica_follow(status);
		return error_set(err,
				 "the program that holds it has ended; run 'make subjects' again");
	}
	return !failure || error_set(err, "nothing can be mapped at 0x%" PRIx64 " on this host: %s",
				     start, g_strerror((int)failure));
}

/* As crtbegin.o does for a static program, or a JIT compiler for its code. */
static void put_registration(const struct mapping *mapping)
{
	const struct cfi_section *frames = &mapping->module->image->tables[TABLE_EH_FRAME];
	const GArray *entries = module_entries(mapping->module, TABLE_EH_FRAME);

	for (guint i = 0; i < (is_llvm() ? entries->len : 1); i++) {
		stage_put(&stage, ORDER_REGISTER);
		stage_put(&stage,
			  mapping->bias + frames->address +
				  (is_llvm() ? g_array_index(entries, struct cfi_entry, i).offset
					     : 0));
	}
	held.has_registered = true;
}

/* Writable data was not recorded, so it keeps the filler. */
static void put_module(const struct mapping *mapping)
{
	const struct image *image = mapping->module->image;
	const struct cfi_section *frames = &image->tables[TABLE_EH_FRAME];

	stage_put_range(&stage, ORDER_MODULE, mapping->bias, image->segment_count);
	for (const GElf_Phdr *s = image->segments; s < image->segments + image->segment_count;
	     s++) {
		stage_put(&stage, s->p_type);
		stage_put(&stage, s->p_flags);
		stage_put(&stage, s->p_vaddr);
		stage_put(&stage, s->p_memsz);
	}
	for (const GElf_Phdr *s = image->segments; s < image->segments + image->segment_count;
	     s++) {
		const struct cursor bytes = image_bytes_at(image, s->p_vaddr);

		if (s->p_type == PT_LOAD && (!(s->p_flags & PF_W) || s->p_flags & PF_X))
			stage_put_bytes(&stage, mapping->bias + s->p_vaddr, bytes.at, bytes.left);
	}
	stage_put_bytes(&stage, mapping->bias + frames->address, frames->bytes, frames->size);
	/*
	 * Both unwinders may scan for the zero that crtend.o adds, and a freestanding program
	 * lacks. gold and mold put .eh_frame_hdr in its place, so that is written again.
	 */
	stage_put_bytes(&stage, mapping->bias + frames->address + frames->size, &(uint32_t){0},
			frames->size ? sizeof(uint32_t) : 0);
	stage_put_bytes(&stage, mapping->bias + image->eh_frame_hdr.address,
			image->eh_frame_hdr.bytes, MIN(image->eh_frame_hdr.size, sizeof(uint32_t)));
	if (frames->size && !image->eh_frame_hdr.size)
		put_registration(mapping);
}

/* All pages come first, since two files may share one. A JIT's table is in no segment. */
static bool put_space(const struct space *space, struct fc_error *err)
{
	g_autoptr(GArray) regions = space_regions(space);
	const struct region *all = (void *)regions->data;

	for (guint i = 0; i < regions->len; i++) {
		const struct cfi_section *frames =
			&all[i].mapping->module->image->tables[TABLE_EH_FRAME];
		const uint64_t table = all[i].mapping->bias + frames->address;

		if (!place(all[i].start, all[i].end, STAGE_FILLER, err) ||
		    (frames->size &&
		     !place(table, table + frames->size + sizeof(uint32_t), STAGE_FILLER, err)))
			return false;
	}
	for (const struct mapping *m = space->mappings; m < space->mappings + space->count; m++) {
		/* An unwinder reads code that has no CFI, to see whether it is a signal trampoline.
		 */
		if (!m->module && !place(m->start, m->end, 0, err))
			return false;
		if (m->code)
			stage_put_bytes(&stage, m->start, g_bytes_get_data(m->code, NULL),
					g_bytes_get_size(m->code));
	}
	for (guint i = 0; i < regions->len; i++) {
		if (!i || all[i].mapping != all[i - 1].mapping)
			put_module(all[i].mapping);
	}
	return true;
}

static void forget_space(void)
{
	g_clear_pointer(&held.space, space_unref);
	held.stack_size = 0;
	held.has_registered = false;
}

static bool renew_stage(struct stage_needs needs, struct fc_error *err)
{
	uint64_t done;

	if (stage_suits(&stage, needs)) {
		stage_put(&stage, ORDER_RENEW);
		if (stage_get(&stage, &done, 1))
			return true;
	}
	return stage_start(&stage, needs, err);
}

static bool is_high(const struct sample *sample)
{
	const struct space *space = sample->space;
	const uint64_t code_end = space->count ? space->mappings[space->count - 1].end : 0;

	return MAX(code_end, sample->sampled.regs.value[REG_SP]) >
	       g_ascii_strtoull(RESERVED_SPACE, NULL, 16);
}

/* Both unwinders keep what they have learnt of code, so other mappings get another process. */
static bool start_stage(struct stage_needs needs, struct space *space, struct fc_error *err)
{
	const struct arch *arch = needs.arch;

	forget_space();
	if (!renew_stage(needs, err))
		return false;
	stage_put_range(&stage, ORDER_COLUMNS, (uint64_t)arch->regs[REG_SP].dwarf, arch->cfa_bias);
	stage_put(&stage, 1 + regset_count(given_regs(arch)));
	stage_put(&stage, (uint64_t)(is_llvm() ? peers_of(arch)->llvm_pc_column
					       : peers_of(arch)->libgcc_pc_column));
	stage_put_columns(&stage, arch, given_regs(arch));
	held.space = put_space(space, err) ? space_ref(space) : NULL;
	return held.space;
}

/* A stack on the heap or in a module's data shares its pages, which only ever hold the filler. */
static bool put_stack(const struct arch *arch, const struct sample *sample, struct fc_error *err)
{
	const struct segment *stack = &sample->segments[0];

	if (held.stack_size)
		stage_put_range(&stage, ORDER_REMOVE, held.stack_start, held.stack_size);
	held.stack_size = 0;
	if (!sample->segment_count)
		return true;
	held.stack_start = (sample->sampled.regs.value[REG_SP] - arch->red_zone) / PAGE * PAGE;
	if (!place(held.stack_start, stack->address + stack->size, STAGE_FILLER, err))
		return false;
	held.stack_size = page_after(stack->address + stack->size) - held.stack_start;
	stage_put_bytes(&stage, stack->address, stack->bytes, stack->size);
	return true;
}

static void report_events(struct kit_reply *reply)
{
	static char detail[100];
	uint64_t event[EVENT_WORDS];

	stage_report(&stage, reply, event);
	snprintf(detail, sizeof(detail),
		 event[0] == EVENT_END ? "_Unwind_Backtrace returned %" PRIu64
				       : "it read 0x%" PRIx64 ", which the sample does not hold",
		 event[1]);
	kit_stop(reply, STOP_UNSTATED, detail);
	if (!event[2])
		replica_unable(reply, &(struct fc_error){"it does not get through the adapter's "
							 "own frames; report this to framecheck"});
	/* It was left in mid-call, perhaps with a lock held. */
	if (event[0] == EVENT_FAULT)
		forget_space();
}

static void unwind(const struct sample_message *message, struct kit_reply *reply)
{
	const struct arch *arch = arch_by_name(message->arch);
	AUTO(sample) sample = replica_sample(message, arch);
	const struct regs *regs = &sample->sampled.regs;
	const struct stage_needs needs = {arch, message->signature_mask, is_high(sample)};
	struct fc_error err;

	if (((held.space != sample->space || !stage_suits(&stage, needs)) &&
	     !start_stage(needs, sample->space, &err)) ||
	    !put_stack(arch, sample, &err)) {
		replica_unable(reply, &err);
		return;
	}
	stage_put_range(&stage, ORDER_UNWIND, message->frame_limit,
			message->flags & SAMPLE_WANTS_TIME);
	stage_put(&stage, regs->value[REG_PC]);
	regset_each (index, given_regs(arch))
		stage_put(&stage,
			  regset_has(regs->known, index) ? regs->value[index] : STAGE_FILLER);
	stage_put(&stage, regset_count(reported_regs(arch)));
	stage_put_columns(&stage, arch, reported_regs(arch));
	report_events(reply);
}

static void describe(struct kit_reply *reply)
{
	stage_describe(&stage, reply);
	kit_declare(reply, "layouts", "full");
	kit_declare(reply, "medium", "process");
	kit_declare(reply, "tables", "eh_frame");
	kit_declare(reply, "interrupted", "yes");
	for (size_t i = 0; i < arch_count; i++) {
		if (stage_exists(&stage, arches[i]))
			declare_arch(reply, arches[i], reported_regs(arches[i]));
	}
}

int main(int argc, char **argv)
{
	if (argc != 2 && argc != 3) {
		fprintf(stderr, "usage: %s libgcc|llvm-libunwind [STEM]\n", argv[0]);
		return 2;
	}
	stage = (struct stage){.subject = argv[1], .stem = argv[2]};
	const int status =
		replica_serve((struct kit_adapter){.describe = describe, .unwind = unwind});

	tool_finish(&stage.tool);
	return status;
}

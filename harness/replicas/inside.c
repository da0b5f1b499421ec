/*
 * The adapter for unwinders that take only their own process: `inside libgcc|llvm-libunwind`. It
 * lays each recorded process out in a stage, a program for that target with the unwinder in it.
 */
#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/peers.h"
#include "generators/recorder/engines/qemu.h"
#include "harness/replicas/replica.h"
#include "harness/replicas/stage/orders.h"
#include "harness/replicas/tool.h"

enum {
	PAGE = EXPORT_PAGE_SIZE
};

static const char *subject;

static struct {
	struct tool tool;
	struct space *space; /* that it holds; NULL if it is not running */
	uint64_t stack_start, stack_size;
	bool has_registered; /* the unwinder has seen a table, and may have died of it */
} stage;

static bool is_llvm(void)
{
	return strcmp(subject, "libgcc") != 0;
}

/* Beside this program. */
static char *stage_path(const struct arch *arch)
{
	g_autofree char *own = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(own ?: ".");

	return g_strdup_printf("%s/%s-on-%s", folder, subject, arch->name);
}

/* With an argument the stage prints its unwinder's version, and ends. */
static GStrv stage_command(const struct arch *arch, bool is_signed, const char *argument,
			   struct fc_error *err)
{
	const struct machine *machine = machine_of(arch);
	/* A real CPU may trap where another process's signature is checked. */
	const bool is_native = arch == declared_host() && !is_signed;
	g_autofree char *path = stage_path(arch), *qemu = is_native ? NULL : qemu_find(machine);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	if (!is_native && !qemu) {
		error_format(err, "there is no %s; run 'make setup ARCHES=%s'", machine->qemu,
			     arch->name);
		return NULL;
	}
	if (qemu)
		g_strv_builder_add(words, qemu);
	/* So that a recorded address is never one of QEMU's own. */
	if (qemu && !machine->refuses_reserved_space)
		g_strv_builder_add_many(words, "-R", RESERVED_SPACE, NULL);
	if (qemu && machine->cpu_without_signatures)
		g_strv_builder_add_many(words, "-cpu", machine->cpu_without_signatures, NULL);
	g_strv_builder_add_many(words, path, argument, NULL);
	return g_strv_builder_end(words);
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

static void put(uint64_t word)
{
	word = htole64(word);
	fwrite(&word, sizeof(word), 1, stage.tool.in);
}

static void put_range(enum order order, uint64_t address, uint64_t size)
{
	put(order);
	put(address);
	put(size);
}

static void put_bytes(uint64_t address, const void *bytes, size_t size)
{
	if (!size)
		return;
	put_range(ORDER_WRITE, address, size);
	fwrite(bytes, 1, size, stage.tool.in);
}

static bool get(uint64_t *words, size_t count)
{
	fflush(stage.tool.in);
	if (fread(words, sizeof(*words), count, stage.tool.out) != count)
		return false;
	for (size_t i = 0; i < count; i++)
		words[i] = le64toh(words[i]);
	return true;
}

static uint64_t page_after(uint64_t address)
{
	return (address + PAGE - 1) / PAGE * PAGE;
}

static bool place(uint64_t start, uint64_t end, uint64_t filler, struct fc_error *err)
{
	uint64_t failure;

	start -= start % PAGE;
	if (start < (uint64_t)STAGE_START + STAGE_SIZE && end > STAGE_START)
		return error_set(err,
				 "0x%" PRIx64
				 " is where the unwinder itself lies; link the program elsewhere",
				 start);
	put_range(ORDER_PLACE, start, page_after(end) - start);
	put(filler);
	if (!get(&failure, 1)) {
		const int status = tool_finish(&stage.tool);

		if (stage.has_registered && WIFSIGNALED(status))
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
		put(ORDER_REGISTER);
		put(mapping->bias + frames->address +
		    (is_llvm() ? g_array_index(entries, struct cfi_entry, i).offset : 0));
	}
	stage.has_registered = true;
}

/* Writable data was not recorded, so it keeps the filler. */
static void put_module(const struct mapping *mapping)
{
	const struct image *image = mapping->module->image;
	const struct cfi_section *frames = &image->tables[TABLE_EH_FRAME];

	put_range(ORDER_MODULE, mapping->bias, image->segment_count);
	for (const GElf_Phdr *s = image->segments; s < image->segments + image->segment_count;
	     s++) {
		put(s->p_type);
		put(s->p_flags);
		put(s->p_vaddr);
		put(s->p_memsz);
	}
	for (const GElf_Phdr *s = image->segments; s < image->segments + image->segment_count;
	     s++) {
		const struct cursor bytes = image_bytes_at(image, s->p_vaddr);

		if (s->p_type == PT_LOAD && (!(s->p_flags & PF_W) || s->p_flags & PF_X))
			put_bytes(mapping->bias + s->p_vaddr, bytes.at, bytes.left);
	}
	put_bytes(mapping->bias + frames->address, frames->bytes, frames->size);
	/* Both unwinders may scan for the zero that crtend.o adds, and a freestanding program
	 * lacks. */
	put_bytes(mapping->bias + frames->address + frames->size, &(uint32_t){0},
		  frames->size ? sizeof(uint32_t) : 0);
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
			put_bytes(m->start, g_bytes_get_data(m->code, NULL),
				  g_bytes_get_size(m->code));
	}
	for (guint i = 0; i < regions->len; i++) {
		if (!i || all[i].mapping != all[i - 1].mapping)
			put_module(all[i].mapping);
	}
	return true;
}

static void put_columns(const struct arch *arch, struct regset regs)
{
	regset_each (index, regs)
		put((uint64_t)arch->regs[index].dwarf);
}

static void stop_stage(void)
{
	tool_finish(&stage.tool);
	g_clear_pointer(&stage.space, space_unref);
	stage.stack_size = 0;
	stage.has_registered = false;
}

/* Both unwinders keep what they have learnt of code, so other mappings get another process. */
static bool start_stage(const struct arch *arch, struct space *space, bool is_signed,
			struct fc_error *err)
{
	g_auto(GStrv) command = stage_command(arch, is_signed, NULL, err);

	stop_stage();
	if (!command || !tool_start(&stage.tool, (const char *const *)command, err))
		return false;
	put_range(ORDER_COLUMNS, (uint64_t)arch->regs[REG_SP].dwarf, arch->cfa_bias);
	put(1 + regset_count(given_regs(arch)));
	put((uint64_t)(is_llvm() ? peers_of(arch)->llvm_pc_column
				 : peers_of(arch)->libgcc_pc_column));
	put_columns(arch, given_regs(arch));
	stage.space = put_space(space, err) ? space_ref(space) : NULL;
	return stage.space;
}

/* A stack on the heap or in a module's data shares its pages, which only ever hold the filler. */
static bool put_stack(const struct arch *arch, const struct sample *sample, struct fc_error *err)
{
	const struct segment *stack = &sample->segments[0];

	if (stage.stack_size)
		put_range(ORDER_REMOVE, stage.stack_start, stage.stack_size);
	stage.stack_size = 0;
	if (!sample->segment_count)
		return true;
	stage.stack_start = (stack->address - arch->red_zone) / PAGE * PAGE;
	if (!place(stage.stack_start, stack->address + stack->size, STAGE_FILLER, err))
		return false;
	stage.stack_size = page_after(stack->address + stack->size) - stage.stack_start;
	put_bytes(stack->address, stack->bytes, stack->size);
	return true;
}

static void report_events(struct kit_reply *reply)
{
	static char detail[100];
	uint64_t event[3];

	for (;;) {
		if (!get(event, ARRAY_LEN(event)))
			replica_follow(tool_finish(&stage.tool));
		if (event[0] == EVENT_REGISTER)
			kit_register(reply, (int)event[1], event[2]);
		else if (event[0] == EVENT_FRAME)
			kit_frame(reply, event[1], METHOD_UNSTATED);
		else
			break;
		if (event[0] == EVENT_FRAME && event[2])
			kit_interrupted(reply);
	}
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
		stop_stage();
}

static void unwind(const struct sample_message *message, struct kit_reply *reply)
{
	const struct arch *arch = arch_by_name(message->arch);
	AUTO(sample) sample = replica_sample(message, arch);
	const struct regs *regs = &sample->sampled.regs;
	struct fc_error err;

	if ((stage.space != sample->space &&
	     !start_stage(arch, sample->space, message->signature_mask, &err)) ||
	    !put_stack(arch, sample, &err)) {
		replica_unable(reply, &err);
		return;
	}
	put_range(ORDER_UNWIND, message->frame_limit, regs->value[REG_PC]);
	regset_each (index, given_regs(arch))
		put(regset_has(regs->known, index) ? regs->value[index] : STAGE_FILLER);
	put(regset_count(reported_regs(arch)));
	put_columns(arch, reported_regs(arch));
	report_events(reply);
}

static void describe(struct kit_reply *reply)
{
	g_autofree char *version = NULL;
	struct fc_error err;

	error_format(&err, "it is built for no target; run 'make setup SUBJECTS=%s'", subject);
	kit_declare(reply, "name", subject);
	kit_declare(reply, "layouts", "full");
	kit_declare(reply, "medium", "process");
	kit_declare(reply, "tables", "eh_frame");
	kit_declare(reply, "interrupted", "yes");
	for (size_t i = 0; i < arch_count; i++) {
		g_autofree char *path = stage_path(arches[i]);

		if (access(path, X_OK) != 0)
			continue;
		g_auto(GStrv) command =
			version ? NULL : stage_command(arches[i], false, "--version", &err);

		version = command ? child_output((const char *const *)command, &err) : version;
		kit_declare(reply, "loaded", path);
		declare_arch(reply, arches[i], reported_regs(arches[i]));
	}
	if (!version) {
		fprintf(stderr, "%s\n", err.message);
		exit(2);
	}
	kit_declare(reply, "version", g_strchomp(version));
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fprintf(stderr, "usage: %s libgcc|llvm-libunwind\n", argv[0]);
		return 2;
	}
	subject = argv[1];
	const int status =
		replica_serve((struct kit_adapter){.describe = describe, .unwind = unwind});

	stop_stage();
	return status;
}

#include "harness/replicas/staging.h"

#include <unistd.h>

#include "arch/peers.h"
#include "generators/recorder/engines/qemu.h"

static char *stage_path(const struct stage *stage, const struct arch *arch)
{
	g_autofree char *own = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(own ?: ".");
	g_autofree char *beside = g_build_filename(folder, stage->subject, NULL);

	return g_strdup_printf("%s-on-%s", stage->stem ?: beside, arch->name);
}

bool stage_exists(const struct stage *stage, const struct arch *arch)
{
	g_autofree char *path = stage_path(stage, arch);

	return access(path, X_OK) == 0;
}

/* A real CPU may trap where another process's signature is checked. */
static bool needs_emulator(struct stage_needs needs)
{
	return needs.arch != declared_host() || needs.is_signed;
}

static GStrv stage_command(const struct stage *stage, struct stage_needs needs, const char *option,
			   struct fc_error *err)
{
	const struct arch *arch = needs.arch;
	const struct machine *machine = machine_of(arch);
	g_autofree char *path = stage_path(stage, arch);
	g_autofree char *qemu = needs_emulator(needs) ? qemu_find(machine) : NULL;
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	if (needs_emulator(needs) && !qemu) {
		error_format(err, "there is no %s; run 'make setup ARCHES=%s'", machine->qemu,
			     arch->name);
		return NULL;
	}
	if (qemu)
		g_strv_builder_add(words, qemu);
	/* So that a recorded address is never one of QEMU's own. */
	if (qemu && arch->word_size == 8 && !needs.is_high && !machine->refuses_reserved_space)
		g_strv_builder_add_many(words, "-R", RESERVED_SPACE, NULL);
	const char *cpu = machine->cpu_without_signatures ?: peers_of(arch)->stage_cpu;

	if (qemu && cpu)
		g_strv_builder_add_many(words, "-cpu", cpu, NULL);
	g_strv_builder_add_many(words, path, option, NULL);
	return g_strv_builder_end(words);
}

static char *version_of(const struct stage *stage, const struct arch *arch, struct fc_error *err)
{
	g_auto(GStrv) command = stage_command(stage, (struct stage_needs){arch}, "--version", err);
	char *text = command ? child_output((const char *const *)command, err) : NULL;

	return text ? g_strchomp(text) : NULL;
}

void stage_describe(const struct stage *stage, struct kit_reply *reply)
{
	const struct arch *host = declared_host();
	struct fc_error err;

	error_format(&err, "it is built for no target; run 'make setup SUBJECTS=%s'",
		     stage->subject);
	/* The host's starts fastest, and an adapter starts again after each crash. */
	g_autofree char *version =
		host && stage_exists(stage, host) ? version_of(stage, host, &err) : NULL;

	kit_declare(reply, "name", stage->subject);
	for (size_t i = 0; i < arch_count; i++) {
		g_autofree char *path = stage_path(stage, arches[i]);

		if (!stage_exists(stage, arches[i]))
			continue;
		version = version ?: version_of(stage, arches[i], &err);
		kit_declare(reply, "loaded", path);
	}
	if (!version) {
		fprintf(stderr, "%s\n", err.message);
		exit(2);
	}
	kit_declare(reply, "version", version);
}

bool stage_is_emulated(const struct stage *stage)
{
	return needs_emulator(stage->needs);
}

bool stage_suits(const struct stage *stage, struct stage_needs needs)
{
	return stage->tool.out && stage->needs.arch == needs.arch &&
	       stage->needs.is_signed == needs.is_signed && stage->needs.is_high == needs.is_high;
}

bool stage_start(struct stage *stage, struct stage_needs needs, struct fc_error *err)
{
	g_auto(GStrv) command = stage_command(stage, needs, NULL, err);

	tool_finish(&stage->tool);
	stage->needs = needs;
	return command && tool_start(&stage->tool, (const char *const *)command, err);
}

void stage_put(struct stage *stage, uint64_t word)
{
	word = htole64(word);
	fwrite(&word, sizeof(word), 1, stage->tool.in);
}

void stage_put_range(struct stage *stage, enum order order, uint64_t address, uint64_t size)
{
	stage_put(stage, order);
	stage_put(stage, address);
	stage_put(stage, size);
}

void stage_put_bytes(struct stage *stage, uint64_t address, const void *bytes, size_t size)
{
	if (!size)
		return;
	stage_put_range(stage, ORDER_WRITE, address, size);
	fwrite(bytes, 1, size, stage->tool.in);
}

void stage_put_columns(struct stage *stage, const struct arch *arch, struct regset regs)
{
	regset_each (index, regs)
		stage_put(stage, (uint64_t)arch->regs[index].dwarf);
}

bool stage_get(struct stage *stage, uint64_t *words, size_t count)
{
	fflush(stage->tool.in);
	if (fread(words, sizeof(*words), count, stage->tool.out) != count)
		return false;
	for (size_t i = 0; i < count; i++)
		words[i] = le64toh(words[i]);
	return true;
}

void stage_report(struct stage *stage, struct kit_reply *reply, uint64_t last[EVENT_WORDS])
{
	kit_time_add(reply, 0); /* none of this process's time is the unwinder's */
	for (;;) {
		if (!stage_get(stage, last, EVENT_WORDS))
			replica_follow(tool_finish(&stage->tool));
		if (last[0] == EVENT_REGISTER)
			kit_register(reply, (int)last[1], last[2]);
		else if (last[0] == EVENT_FRAME)
			kit_frame(reply, last[1] & ~(uint64_t)stage->needs.arch->mode_bits,
				  (enum frame_method)last[2]);
		else if (last[0] == EVENT_INTERRUPTED)
			kit_interrupted(reply);
		else if (last[0] == EVENT_TIME) /* under an emulator it would be the emulator's */
			kit_time_add(reply, stage_is_emulated(stage) ? 0 : last[1]);
		else
			return;
	}
}

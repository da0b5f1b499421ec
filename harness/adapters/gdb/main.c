/*
 * The adapter for gdb: `gdb PROGRAM`. gdb sees each sample as a stopped remote target. Where its
 * registers lie in the `g` packet is learnt by showing gdb a pattern, so no table of that is kept.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/peers.h"
#include "harness/adapters/declare.h"
#include "harness/adapters/gdb/session.h"
#include "harness/adapters/mappings.h"
#include "harness/adapters/sample_regs.h"

struct slot {
	size_t size; /* 0 if gdb has no such register */
	size_t offsets[8];
};

static const char *program;
static struct session session;
static GArray *open_files; /* the descriptors behind the paths that gdb has */

static struct {
	const struct arch *arch;
	uint32_t pid;
	uint64_t generation;
	char *identity;		 /* of the files and their places */
	const char *description; /* interned, or NULL */
	size_t packet_size;
	struct slot slots[MAX_REGS + 1]; /* the signature mask follows the registers */
} loaded;

static json_t *gdb_name(const struct arch *arch, int index)
{
	const struct reg *reg = &arch->regs[index];

	for (const struct gdb_names *run = peers_of(arch)->gdb_names; run && run->count; run++) {
		if (reg->dwarf >= run->dwarf && reg->dwarf < run->dwarf + run->count)
			return json_sprintf(run->name, run->first + reg->dwarf - run->dwarf);
	}
	return json_string(index == REG_PC ? "pc" : index == REG_SP ? "sp" : reg->name);
}

static json_t *gdb_names(const struct arch *arch, struct regset regs)
{
	json_t *names = json_array();

	regset_each (index, regs)
		json_array_append_new(names, gdb_name(arch, index));
	return names;
}

/* Returns what the agent's prepare() does. */
static json_t *start_gdb(void)
{
	struct fc_error err;

	session_stop(&session);
	g_free(loaded.identity);
	loaded = (typeof(loaded)){0};
	if (!session_start(&session, program, &err)) {
		fprintf(stderr, "%s\n", err.message);
		exit(2);
	}
	return session_call(&session, "prepare", json_array());
}

static bool is_listed(const json_t *names, const char *name)
{
	for (size_t i = 0; i < json_array_size(names); i++) {
		if (g_strcmp0(json_string_value(json_array_get(names, i)), name) == 0)
			return true;
	}
	return false;
}

static void describe(struct kit_reply *reply)
{
	json_auto_t *gdb = start_gdb();
	const json_t *known = json_array_get(gdb, 1);

	kit_declare(reply, "name", "gdb");
	kit_declare(reply, "version", json_string_value(json_array_get(gdb, 0)));
	kit_declare(reply, "loaded", program);
	/* The other layouts would test this adapter, and not gdb. */
	kit_declare(reply, "layouts", "full");
	kit_declare(reply, "medium", "debugger");
	for (size_t i = 0; i < arch_count; i++) {
		if (is_listed(known, peers_of(arches[i])->gdb_architecture))
			declare_arch(reply, arches[i], arch_frame_regs(arches[i]));
	}
}

/* Each byte of the packet holds one byte of its own offset, the low one and then the high one. */
static void learn_slots(const struct arch *arch)
{
	json_auto_t *names = gdb_names(arch, arch_all_regs(arch));

	if (peers_of(arch)->gdb_signature_mask)
		json_array_append_new(names, json_string(peers_of(arch)->gdb_signature_mask));
	memset(loaded.slots, 0, sizeof(loaded.slots));
	for (unsigned shift = 0; shift <= 8; shift += 8) {
		g_autoptr(GString) pattern = g_string_new(NULL);

		for (size_t offset = 0; offset < loaded.packet_size; offset++)
			g_string_append_printf(pattern, "%02zx", offset >> shift & 0xff);
		session.remote.registers = pattern->str;
		json_auto_t *values =
			session_call(&session, "read", json_pack("[Ob]", names, arch->big_endian));

		for (int index = 0; index <= arch->reg_count; index++) {
			const json_t *bytes = json_array_get(values, (size_t)index);
			struct slot *slot = &loaded.slots[index];

			slot->size = json_array_size(bytes);
			for (size_t i = 0; i < slot->size; i++) {
				slot->offsets[i] |=
					(size_t)json_integer_value(json_array_get(bytes, i))
					<< shift;
				g_assert(slot->offsets[i] < loaded.packet_size);
			}
		}
	}
}

static void close_descriptor(void *fd)
{
	close(*(int *)fd);
}

/*
 * gdb reads the files of one program again when it leaves it for the next, and by then the paths
 * that we were given may name other modules. So it gets paths to descriptors of our own, added to
 * FILES.
 */
static json_t *modules_of(uint32_t pid, GArray *files)
{
	json_t *modules = json_array();

	for (const GList *link = mappings_all(); link; link = link->next) {
		const struct mapped_file *file = link->data;
		const char *paths[] = {file->path, file->debug_path};

		for (size_t i = 0; file->pid == pid && i < ARRAY_LEN(paths) && *paths[i]; i++) {
			const int fd = open(paths[i], O_RDONLY | O_CLOEXEC);

			g_array_append_val(files, fd);
			json_array_append_new(
				modules,
				json_pack("[oo]", json_sprintf("/proc/%d/fd/%d", getpid(), fd),
					  json_sprintf("0x%" PRIx64, file->bias)));
		}
	}
	return modules;
}

/* gdb's descriptors keep the files that it has, so no other can have their numbers. */
static char *identity_of(uint32_t pid)
{
	GString *identity = g_string_new(NULL);

	for (const GList *link = mappings_all(); link; link = link->next) {
		const struct mapped_file *file = link->data;
		struct stat own = {0}, debug = {0};

		if (file->pid != pid)
			continue;
		stat(file->path, &own);
		stat(file->debug_path, &debug);
		g_string_append_printf(identity, "%ju %ju %ju %" PRIx64 "\n", (uintmax_t)own.st_dev,
				       (uintmax_t)own.st_ino, (uintmax_t)debug.st_ino, file->bias);
	}
	return g_string_free(identity, FALSE);
}

/* The shortest, where the sample has no valid one. */
static unsigned vector_length_of(const struct arch *arch, const struct regs *regs)
{
	const int dwarf = peers_of(arch)->gdb_vector_length;
	const int index = dwarf ? arch_reg_by_dwarf(arch, dwarf) : -1;
	const uint64_t length =
		index >= 0 && regset_has(regs->known, index) ? regs->value[index] : 0;

	return length && length % 2 == 0 && length <= 32 ? (unsigned)length : 2;
}

/* Of a machine that the sample could come from. It is interned; NULL leaves gdb its own. */
static const char *description_of(const struct arch *arch, const struct regs *regs,
				  const struct sample_message *sample)
{
	const struct peers *peers = peers_of(arch);
	const unsigned length = vector_length_of(arch, regs);

	if (!peers->gdb_description)
		return NULL;
	g_autoptr(GString) more = g_string_new(NULL);

	for (const struct gdb_feature *feature = peers->gdb_features; feature && feature->magic;
	     feature++) {
		if (sample->stack_size && memmem(sample->stack, sample->stack_size, feature->magic,
						 strlen(feature->magic)))
			g_string_append(more, feature->description);
	}
	g_autofree char *text =
		g_strdup_printf(peers->gdb_description, length, 64 * length, 8 * length, more->str);

	return g_intern_string(text);
}

/* False if the process has no file from which gdb could tell its architecture. */
static bool load(const struct arch *arch, uint32_t pid, const char *description)
{
	const bool is_alike = loaded.arch == arch && loaded.description == description;

	if (is_alike && loaded.pid == pid && loaded.generation == mappings_generation())
		return true;
	g_autofree char *identity = identity_of(pid);

	/* To load takes a hundred times as long as a sample, and each probe is a new process. */
	if (is_alike && g_strcmp0(identity, loaded.identity) == 0) {
		loaded.pid = pid;
		loaded.generation = mappings_generation();
		return true;
	}
	g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(int));
	json_auto_t *modules = modules_of(pid, files);

	g_array_set_clear_func(files, close_descriptor);
	if (!json_array_size(modules))
		return false;
	/* gdb keeps some state of an architecture, such as its description, for the next. */
	if (loaded.arch && !is_alike)
		json_decref(start_gdb());
	session.remote.stack_size = 0;
	json_auto_t *size =
		session_call(&session, "load", json_pack("[Os?]", modules, description));

	const bool same_packet = loaded.packet_size == (size_t)json_integer_value(size);

	g_clear_pointer(&open_files, g_array_unref);
	open_files = g_steal_pointer(&files);
	g_free(loaded.identity);
	loaded.identity = g_steal_pointer(&identity);
	loaded.arch = arch;
	loaded.pid = pid;
	loaded.description = description;
	loaded.generation = mappings_generation();
	loaded.packet_size = (size_t)json_integer_value(size);
	g_autofree char *zeros = g_strnfill(2 * loaded.packet_size, '0');

	session.remote.registers = zeros;
	json_decref(session_call(&session, "connect", json_pack("[s]", ttyname(session.terminal))));
	if (!same_packet)
		learn_slots(arch);
	return true;
}

/* Fields of one register share a slot, so BYTES gathers what PACKET spells. */
static void fill_slot(const struct slot *slot, uint64_t value, uint8_t *bytes, char *packet)
{
	for (size_t i = 0; i < slot->size; i++) {
		const size_t at = slot->offsets[i];
		const size_t place = loaded.arch->big_endian ? slot->size - 1 - i : i;
		char digits[3];

		bytes[at] |= (uint8_t)(value >> 8 * place);
		snprintf(digits, sizeof(digits), "%02x", bytes[at]);
		memcpy(packet + 2 * at, digits, 2);
	}
}

/* What the sample leaves out is unavailable. What no CFI can name, such as flags, is 0. */
static char *register_packet(const struct arch *arch, const struct regs *regs,
			     uint64_t signature_mask)
{
	g_autofree uint8_t *bytes = g_malloc0(loaded.packet_size);
	char *packet = g_strnfill(2 * loaded.packet_size, '0');
	const struct regset absent = regset_minus(arch_all_regs(arch), regs->known);

	regset_each (index, absent) {
		for (size_t i = 0; i < loaded.slots[index].size; i++)
			memset(packet + 2 * loaded.slots[index].offsets[i], 'x', 2);
	}
	regset_each (index, regs->known)
		fill_slot(&loaded.slots[index], regs->value[index], bytes, packet);
	fill_slot(&loaded.slots[arch->reg_count], signature_mask, bytes, packet);
	return packet;
}

/* gdb reads a register's slot as a whole vector, and a real stack goes on past its last frame. */
static GByteArray *stack_of(const struct sample_message *sample)
{
	static const uint8_t longest_vector[256];
	GByteArray *stack = g_byte_array_new();

	g_byte_array_append(stack, sample->red_zone, (guint)sample->red_zone_size);
	g_byte_array_append(stack, sample->stack, (guint)sample->stack_size);
	return g_byte_array_append(stack, longest_vector, sizeof(longest_vector));
}

static uint64_t number_of(const json_t *text)
{
	return g_ascii_strtoull(json_string_value(text), NULL, 16);
}

static void report_frame(const json_t *frame, const struct arch *arch, struct regset regs,
			 struct kit_reply *reply)
{
	size_t position = 0;

	kit_frame(reply, number_of(json_array_get(frame, 0)) & arch_word_mask(arch),
		  (enum frame_method)json_integer_value(json_array_get(frame, 1)));
	regset_each (index, regs) {
		const json_t *value = json_array_get(json_array_get(frame, 2), position++);

		if (json_is_string(value))
			kit_register(reply, arch->regs[index].dwarf, number_of(value));
	}
}

static void unwind(const struct sample_message *sample, struct kit_reply *reply)
{
	static char detail[512];
	const struct arch *arch = arch_by_name(sample->arch);
	struct regs regs;

	if (arch)
		sample_regs(sample, arch, &regs);
	if (!arch || !load(arch, sample->pid, description_of(arch, &regs, sample))) {
		kit_stop(reply, STOP_REFUSED,
			 arch ? "the process has no module" : "unknown target");
		return;
	}
	const struct regset reported =
		sample->flags & SAMPLE_WANTS_ONLY_SP
			? regset_of(REG_SP)
			: regset_minus(arch_frame_regs(arch), regset_of(REG_PC));
	g_autofree char *packet = register_packet(arch, &regs, sample->signature_mask);
	g_autoptr(GByteArray) stack = stack_of(sample);

	session.remote.registers = packet;
	session.remote.pid = sample->pid;
	session.remote.stack_address = regs.value[REG_SP] - sample->red_zone_size;
	session.remote.stack = stack->data;
	session.remote.stack_size = regset_has(regs.known, REG_SP) ? stack->len : 0;
	json_auto_t *result = session_call(
		&session, "unwind",
		json_pack("[obIb]", gdb_names(arch, reported), arch->big_endian,
			  (json_int_t)sample->frame_limit, sample->flags & SAMPLE_WANTS_TIME));
	const json_t *frames = json_object_get(result, "frames");

	for (size_t i = 0; i < json_array_size(frames); i++)
		report_frame(json_array_get(frames, i), arch, reported, reply);
	kit_time_add(reply, (uint64_t)json_integer_value(json_object_get(result, "nanoseconds")));
	g_strlcpy(detail, json_string_value(json_object_get(result, "stop")), sizeof(detail));
	kit_stop(reply, json_array_size(frames) ? STOP_UNSTATED : STOP_REFUSED, detail);
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fprintf(stderr, "usage: %s GDB\n", argv[0]);
		return 2;
	}
	program = argv[1];
	const int status = kit_serve(&(struct kit_adapter){describe, mappings_map, mappings_unmap,
							   mappings_exit, unwind});

	session_stop(&session);
	return status;
}

#include "generators/recorder/truth/registrations.h"

#include <inttypes.h>

#include "generators/recorder/truth/memory.h"

enum {
	MOST_BYTES = 1 << 28,  /* of a table, a symbol file or its code; more is a wild pointer */
	MOST_TABLES = 1 << 20, /* in one list */
	MOST_DAMAGED = 256,    /* that are reported */
	PIECE_SIZE = 512,      /* below what memory_read() takes at once */
	/* gdb's jit_actions_t. */
	JIT_REGISTER_FN = 1,
	JIT_UNREGISTER_FN = 2,
};

struct registering {
	struct shadow *shadow;
	struct jit_source source;
	code_gone *gone;
	void *context;
};

/* A jit_reader. */
static bool read_guest(void *shadow, uint64_t address, uint64_t size, struct buffer *to)
{
	struct memory memory = {.shadow = shadow};

	for (uint64_t done = 0, piece; size <= MOST_BYTES && done < size; done += piece) {
		piece = MIN(size - done, PIECE_SIZE - (address + done) % PIECE_SIZE);
		if (!memory_read(&memory, address + done, buffer_extend(to, piece), piece))
			return false;
	}
	return size <= MOST_BYTES;
}

/* A static program registers its own table, which its file has too. */
static bool is_wanted(void *data, uint64_t address)
{
	struct shadow_context *context = ((struct shadow *)data)->context;

	g_mutex_lock(&context->lock);
	const bool in_module = codemap_is_in_module(&context->codemap, address);

	g_mutex_unlock(&context->lock);
	return !in_module;
}

static void add_all(const struct registering *r, GPtrArray *codes, uint64_t key)
{
	struct shadow_context *context = r->shadow->context;

	g_mutex_lock(&context->lock);
	for (guint i = 0; i < codes->len; i++) {
		struct jit_code *code = codes->pdata[i];

		code->key = key;
		codemap_register(&context->codemap, code, r->gone, r->context);
	}
	g_mutex_unlock(&context->lock);
	g_ptr_array_unref(codes);
}

static void note_damage(const struct registering *r, uint64_t address, const char *damage)
{
	struct shadow_context *context = r->shadow->context;
	g_autofree char *text = g_strdup_printf("0x%" PRIx64 " %s", address, damage);
	static unsigned count; /* guarded by the lock */

	g_mutex_lock(&context->lock);
	if (count++ < MOST_DAMAGED)
		encoder_property(context->encoder, "damaged_table", text);
	g_mutex_unlock(&context->lock);
}

static void add_table(const struct registering *r, uint64_t table, bool one_fde, uint64_t key)
{
	const char *damage = NULL;

	/* libgcc ignores a null pointer. */
	if (table)
		add_all(r, jit_read_frames(&r->source, table, one_fde, &damage), key);
	if (damage)
		note_damage(r, table, damage);
}

static void add_list(const struct registering *r, uint64_t list)
{
	const uint64_t word = r->source.arch->word_size;
	uint64_t at = list;

	for (uint64_t table; at - list < MOST_TABLES * word && (table = memory_word(r->shadow, at));
	     at += word)
		add_table(r, table, false, list);
	if (list && !memory_is_readable(r->shadow->context, at))
		note_damage(r, list, "its list of tables does not end in a null pointer");
}

static void remove_all(const struct registering *r, uint64_t key)
{
	struct shadow_context *context = r->shadow->context;

	g_mutex_lock(&context->lock);
	codemap_deregister(&context->codemap, key, r->gone, r->context);
	g_mutex_unlock(&context->lock);
}

/* Where calls push on a 32-bit stack, so do arguments. Elsewhere it is as for a system call. */
static uint64_t first_argument(struct shadow *shadow)
{
	const struct machine *machine = shadow->context->machine;

	if (machine->call_push == sizeof(uint32_t))
		return memory_word(shadow, shadow_reg(shadow, REG_SP) + machine->call_push);
	return shadow_reg(
		shadow, arch_reg_by_dwarf(machine->arch, machine->syscalls.argument_registers[0]));
}

static uint64_t read_number(struct shadow *shadow, uint64_t address, size_t size)
{
	uint8_t bytes[sizeof(uint64_t)];

	return memory_read(&(struct memory){.shadow = shadow}, address, bytes, size)
		       ? load_uint(bytes, size, shadow->context->machine->arch->big_endian)
		       : 0;
}

/*
 * From gdb's manual, "JIT Interface". The descriptor: u32 version, u32 action, the entry, the first
 * entry. An entry: the next, the previous, the symbol file, and its size as a u64.
 */
static void follow_gdb(const struct registering *r, uint64_t descriptor)
{
	const struct machine *machine = r->shadow->context->machine;
	const uint64_t word = machine->arch->word_size;
	const uint64_t action = read_number(r->shadow, descriptor + 4, 4);
	const uint64_t entry = memory_word(r->shadow, descriptor + 8);
	/* The 32-bit targets whose calls push do not align a u64 to eight bytes. */
	const uint64_t size_at = word == 4 && !machine->call_push ? 4 * word : 3 * word;

	if (action == JIT_UNREGISTER_FN)
		remove_all(r, entry);
	if (action == JIT_REGISTER_FN)
		add_all(r,
			jit_read_symbol_file(&r->source, memory_word(r->shadow, entry + 2 * word),
					     read_number(r->shadow, entry + size_at, 8)),
			entry);
}

static struct registrar registrar_at(struct shadow_context *context, uint64_t pc)
{
	g_mutex_lock(&context->lock);
	const struct registrar *found = codemap_registrar(&context->codemap, pc);
	const struct registrar copy = found ? *found : (struct registrar){.kind = REGISTRAR_NONE};

	g_mutex_unlock(&context->lock);
	return copy;
}

void registrations_follow(struct shadow *shadow, uint64_t pc, code_gone *gone, void *context)
{
	const struct registrar registrar = registrar_at(shadow->context, pc);
	const struct arch *arch = shadow->context->machine->arch;
	const struct registering r = {.shadow = shadow,
				      .source = {.arch = arch,
						 .elf_flags = registrar.elf_flags,
						 .read = read_guest,
						 .is_wanted = is_wanted,
						 .context = shadow},
				      .gone = gone,
				      .context = context};
	const uint64_t argument = first_argument(shadow);

	if (registrar.kind == REGISTRAR_GDB)
		follow_gdb(&r, registrar.descriptor);
	if (registrar.kind == REGISTRAR_REMOVE)
		remove_all(&r, argument);
	if (registrar.kind == REGISTRAR_ADD || registrar.kind == REGISTRAR_ADD_FDE)
		add_table(&r, argument, registrar.kind == REGISTRAR_ADD_FDE, argument);
	if (registrar.kind == REGISTRAR_ADD_LIST)
		add_list(&r, argument);
}

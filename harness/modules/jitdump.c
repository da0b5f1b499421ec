#include "harness/modules/jitdump.h"

#include <inttypes.h>

#include "harness/base/io.h"
#include "harness/modules/jit_elf.h"

enum {
	JITDUMP_MAGIC = 0x4a695444,
	JIT_CODE_LOAD = 0,
	JIT_CODE_MOVE = 1,
	JIT_CODE_UNWINDING_INFO = 4,
	HEAD_READ = 8,	     /* of the file and of a record, before their sizes are known */
	TABLE_ALIGNMENT = 8, /* perf puts the table behind the code, and its FDEs count on that */
};

struct jitdump {
	const struct arch *arch;
	GPtrArray *files; /* GMappedFile */
	GArray *codes;	  /* struct dumped_code, by address */
};

static void dumped_code_clear(void *data)
{
	module_unref(((struct dumped_code *)data)->module);
}

struct jitdump *jitdump_create(const struct arch *arch)
{
	struct jitdump *dump = g_new(struct jitdump, 1);

	*dump = (struct jitdump){
		.arch = arch,
		.files = g_ptr_array_new_with_free_func((GDestroyNotify)g_mapped_file_unref),
		.codes = g_array_new(FALSE, FALSE, sizeof(struct dumped_code))};
	g_array_set_clear_func(dump->codes, dumped_code_clear);
	return dump;
}

void jitdump_destroy(struct jitdump *dump)
{
	if (!dump)
		return;
	g_array_unref(dump->codes);
	g_ptr_array_unref(dump->files);
	g_free(dump);
}

/* Whatever the specification says, perf and the JITs have the .eh_frame before its header. */
static struct cursor read_table(struct cursor *c)
{
	const uint64_t size = cursor_u64(c), header_size = cursor_u64(c);

	cursor_u64(c); /* how much of it is in memory */
	if (header_size > size)
		cursor_fail(c);
	return cursor_take(c, size - header_size);
}

/* PLACES leads from the JIT's index for a piece of code to its place in CODES, plus 1. */
static void read_code(GArray *codes, GHashTable *places, bool is_move, struct cursor *c,
		      struct cursor table)
{
	cursor_bytes(c,
		     (is_move ? 3 : 2) * sizeof(uint64_t)); /* pid and tid, vma, the old address */
	const uint64_t start = cursor_u64(c), size = cursor_u64(c), index = cursor_u64(c);
	const guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, &index));
	struct dumped_code code = {.table = table};

	if (is_move && place) {
		code = g_array_index(codes, struct dumped_code, place - 1);
	} else if (!is_move) {
		code.name = cursor_string(c);
		code.text = cursor_take(c, size);
	}
	code.start = start;
	code.end = start + size;
	if (code.end < start || (is_move && code.text.left != size))
		cursor_fail(c);
	if (!cursor_ok(c) || !size)
		return;
	g_array_append_val(codes, code);
	g_hash_table_insert(places, g_memdup2(&index, sizeof(index)), GUINT_TO_POINTER(codes->len));
}

static bool read_records(GArray *codes, struct cursor c)
{
	g_autoptr(GHashTable) places =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	struct cursor table = {0};

	while (c.left) {
		const uint32_t id = cursor_u32(&c);
		struct cursor record = cursor_take(&c, (uint64_t)cursor_u32(&c) - HEAD_READ);

		cursor_u64(&record); /* its time */
		if (id == JIT_CODE_UNWINDING_INFO)
			table = read_table(&record);
		if (id == JIT_CODE_LOAD || id == JIT_CODE_MOVE)
			read_code(codes, places, id == JIT_CODE_MOVE, &record, table);
		if (id == JIT_CODE_LOAD)
			table = (struct cursor){0};
		if (!cursor_ok(&c) || !cursor_ok(&record))
			return false;
	}
	return true;
}

static int compare_codes(const void *left, const void *right)
{
	const struct dumped_code *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static bool same_bytes(struct cursor a, struct cursor b)
{
	return a.left == b.left && (!a.left || memcmp(a.at, b.at, a.left) == 0);
}

/* Samples have no times, so codes that overlap become one, of which nothing is known. */
static void join_overlaps(GArray *codes)
{
	struct dumped_code *all = (struct dumped_code *)codes->data;
	guint kept = 0;

	g_array_sort(codes, compare_codes);
	for (guint i = 0; i < codes->len; i++) {
		struct dumped_code *last = kept ? &all[kept - 1] : NULL;

		if (!last || all[i].start >= last->end) {
			all[kept++] = all[i];
			continue;
		}
		last->is_ambiguous |= all[i].is_ambiguous || all[i].start != last->start ||
				      !same_bytes(all[i].text, last->text) ||
				      !same_bytes(all[i].table, last->table);
		last->end = MAX(last->end, all[i].end);
		if (!last->table.left)
			last->table = all[i].table;
	}
	g_array_set_size(codes, kept);
}

bool jitdump_read(struct jitdump *dump, const char *path, struct fc_error *err)
{
	GMappedFile *file = g_file_test(path, G_FILE_TEST_IS_REGULAR)
				    ? g_mapped_file_new(path, FALSE, NULL)
				    : NULL;

	if (!file)
		return error_set(err, "%s cannot be opened", path);
	g_ptr_array_add(dump->files, file);
	struct cursor c = cursor_over(g_mapped_file_get_contents(file) ?: "",
				      g_mapped_file_get_length(file), dump->arch->big_endian);
	const uint32_t magic = cursor_u32(&c);

	cursor_u32(&c); /* its version */
	cursor_bytes(&c, (uint64_t)cursor_u32(&c) - HEAD_READ - sizeof(uint32_t));
	if (magic != JITDUMP_MAGIC || !cursor_ok(&c))
		return error_set(err, "%s does not begin as a jitdump does", path);
	const bool whole = read_records(dump->codes, c);

	join_overlaps(dump->codes);
	return whole || error_set(err, "%s has a record that is damaged or cut short", path);
}

static int compare_with_code(const void *address, const void *data)
{
	const struct dumped_code *code = data;

	return (*(const uint64_t *)address >= code->end) -
	       (*(const uint64_t *)address < code->start);
}

struct dumped_code *jitdump_find(const struct jitdump *dump, uint64_t address)
{
	struct dumped_code *code = dump->codes->len
					   ? bsearch(&address, dump->codes->data, dump->codes->len,
						     sizeof(*code), compare_with_code)
					   : NULL;

	return code && code->table.left ? code : NULL;
}

struct module *jitdump_module(const struct jitdump *dump, struct dumped_code *code,
			      struct fc_error *err)
{
	if (code->module)
		return code->module;
	const uint64_t size = code->end - code->start;
	const struct cfi_section table = {.bytes = code->table.at,
					  .size = code->table.left,
					  .address = code->end + -size % TABLE_ALIGNMENT,
					  .kind = TABLE_EH_FRAME};
	const struct buffer text = {.bytes = (uint8_t *)code->text.at, .size = size};
	g_autoptr(GArray) symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));
	g_autofree char *name = g_strdup_printf("[jit-0x%" PRIx64 "]", code->start);
	struct jit_code made = {.start = code->start, .end = code->end};

	g_array_append_vals(
		symbols, &(struct symbol){.address = code->start, .size = size, .name = code->name},
		1);
	jit_elf_write(&made, &(struct jit_source){.arch = dump->arch}, &text, &table, symbols);
	AUTO_CLOSE int fd = module_file_create(made.file.bytes, made.file.size, err);

	buffer_deinit(&made.file);
	code->module = fd < 0 ? NULL : module_create(name, fd, -1, err);
	if (code->module)
		module_wake(code->module);
	return code->module;
}

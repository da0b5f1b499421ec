#include "harness/audit/code.h"

#include <fcntl.h>
#include <inttypes.h>

#include "harness/base/io.h"
#include "harness/known/names.h"
#include "harness/modules/debugfile.h"

static void instruction_destroy(void *data)
{
	struct instruction *instruction = data;

	g_slist_free_full(instruction->faults, g_free);
	g_free(instruction);
}

static void function_destroy(void *data)
{
	struct function *function = data;

	g_ptr_array_unref(function->instructions);
	g_clear_pointer(&function->proofs, g_array_unref);
	g_clear_pointer(&function->unseen, g_array_unref);
	g_free(function->name);
	g_free(function);
}

static guint function_hash(const void *data)
{
	return g_int64_hash(&((const struct function *)data)->start);
}

static gboolean function_equal(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return a->start == b->start && a->is_gap == b->is_gap;
}

/*
 * Recordings leave out the host's debug files. Their build id or checksum
 * makes them safe to use.
 */
static struct module *with_local_debug_file(struct module *module)
{
	module_wake(module);
	g_autofree char *path = module->debug_fd < 0
					? debugfile_find(module->image->elf, module->name, NULL)
					: NULL;
	AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	struct fc_error ignored;
	struct module *named =
		fd < 0 ? NULL : module_create(module->name, module->fd, fd, &ignored);

	if (named)
		module_wake(named);
	return named ? named : module_ref(module);
}

static const char *why_unreadable(const struct mapping *mapping)
{
	const char *why = mapping->unreadable;

	for (int kind = 0; !why && mapping->module && kind < TABLE_KINDS; kind++)
		why = g_intern_string(mapping->module->image->tables[kind].unreadable);
	return why;
}

struct code *code_create(const struct arch *arch, const struct mapping *mapping,
			 const struct audit_scope *scope)
{
	struct code *code = g_new0(struct code, 1);

	code->arch = arch;
	code->scope = scope;
	code->unreadable = why_unreadable(mapping);
	code->path = g_strdup(mapping->module ? mapping->module->name : mapping->name);
	code->name = strrchr(code->path, '/') ? strrchr(code->path, '/') + 1 : code->path;
	code->module = mapping->module ? with_local_debug_file(mapping->module) : NULL;
	code->selected = !scope->modules->len;
	for (guint i = 0; i < scope->modules->len; i++)
		code->selected |= module_name_matches(scope->modules->pdata[i], code->path);
	if (code->module && code->selected)
		names_learn(module_symbols(code->module));
	code->instructions =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, instruction_destroy, NULL);
	code->function_index = g_hash_table_new(function_hash, function_equal);
	code->functions = g_ptr_array_new_with_free_func(function_destroy);
	return code;
}

void code_destroy(struct code *code)
{
	if (!code)
		return;
	g_hash_table_unref(code->instructions);
	g_hash_table_unref(code->function_index);
	g_ptr_array_unref(code->functions);
	module_unref(code->module);
	g_free(code->path);
	g_free(code);
}

struct code code_key(const struct arch *arch, const struct mapping *mapping)
{
	return (struct code){.arch = arch,
			     .path = mapping->name,
			     .module = mapping->module,
			     .unreadable = why_unreadable(mapping)};
}

guint code_hash(const void *code)
{
	const struct code *key = code;

	if (!key->module)
		return g_str_hash(key->path);
	const struct image *image = key->module->image;
	guint hash = 0;

	/* A word at a time: this reads every module of every recording. */
	for (size_t at = 0, size; (size = MIN(image->size - at, sizeof(hash))); at += size) {
		guint word = 0;

		memcpy(&word, image->bytes + at, size);
		hash = hash * 31 + word;
	}
	return hash;
}

gboolean code_equal(const void *left, const void *right)
{
	const struct code *a = left, *b = right;

	if (a->unreadable != b->unreadable)
		return false;
	if (!a->module || !b->module)
		return !a->module && !b->module && a->arch == b->arch &&
		       strcmp(a->path, b->path) == 0;
	const struct image *x = a->module->image, *y = b->module->image;

	return x->size == y->size && memcmp(x->bytes, y->bytes, x->size) == 0;
}

bool function_matches(const void *data, const char *pattern)
{
	const struct function *function = data;

	if (!function->has_symbol) {
		g_autofree char *start = g_strdup_printf("0x%" PRIx64, function->start);

		return function_name_matches(pattern, function->name) ||
		       (function->section && (function_name_matches(pattern, function->section) ||
					      strcmp(pattern, start) == 0));
	}
	const GArray *symbols = module_symbols(function->code->module);
	const struct symbol *best = module_find_symbol(function->code->module, function->start);

	/* The other names for an address sort just before the best. */
	for (size_t i = (size_t)(best - &g_array_index(symbols, struct symbol, 0)) + 1; i-- > 0;) {
		const struct symbol *alias = &g_array_index(symbols, struct symbol, i);

		if (alias->address != function->start)
			break;
		if (function->runtime ? function_name_matches(pattern, alias->name)
				      : fragment_name_matches(pattern, alias->name))
			return true;
	}
	return false;
}

bool function_is_shared_fragment(const struct function *function)
{
	static const char *const names[] = {
		"OUTLINED_FUNCTION_*", "_savegpr*",	 "_restgpr*",	   "_savefpr*",
		"_restfpr*",	       "_savevr*",	 "_restvr*",	   "__riscv_save_*",
		"__riscv_restore_*",   "__sse_savms64*", "__sse_resms64*", "__avx_savms64*",
		"__avx_resms64*"};

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		if (function_matches(function, names[i]))
			return true;
	}
	return false;
}

struct insn instruction_classify(const struct instruction *instruction)
{
	const struct module *module = instruction->function->code->module;

	return module ? image_classify(module->image, instruction->address) : (struct insn){0};
}

static bool matches_any(const struct function *function, const GPtrArray *patterns)
{
	for (guint i = 0; i < patterns->len; i++) {
		if (function_matches(function, patterns->pdata[i]))
			return true;
	}
	return false;
}

static uint64_t symbol_end(const struct module *module, const struct symbol *symbol)
{
	const GArray *symbols = module_symbols(module);
	const bool is_last = symbol == &g_array_index(symbols, struct symbol, symbols->len - 1);

	return is_last ? symbol->end : MIN(symbol->end, symbol[1].address);
}

/* Fills in its bounds and kind, and returns its name unless that is its address. */
static const char *locate_function(const struct module *module, uint64_t address,
				   struct function *function)
{
	const struct symbol *symbol = module ? module_find_symbol(module, address) : NULL;
	const struct cfi_entry *entry = module ? module_find_entry(module, address) : NULL;
	GElf_Shdr section;

	/* A symbol inside another hides the rest of the outer one. */
	if (!symbol && entry) {
		symbol = module_find_symbol(module, entry->start);
		symbol = symbol && address < symbol->end ? symbol : NULL;
	}
	if (symbol) {
		function->has_symbol = true;
		function->start = symbol->address;
		function->end = symbol_end(module, symbol);
		return symbol->name;
	}
	const char *name = module ? module_code_section(module, address, &section) : NULL;

	if (entry) {
		function->start = entry->start;
		function->end = entry->end;
		/* The linker's one FDE for all of .plt, for example. */
		return name && section.sh_addr == entry->start &&
				       section.sh_size == entry->end - entry->start
			       ? name
			       : NULL;
	}
	function->is_gap = true;
	if (!name)
		return "?";
	function->section = name;
	function->start = function->section_start = section.sh_addr;
	function->end = section.sh_addr + section.sh_size;
	module_narrow_to_gap(module, address, &function->start, &function->end);
	/* The other sections are small, and their names say what the code is for. */
	return g_str_has_prefix(name, ".text") ? NULL : name;
}

struct function *code_function(struct code *code, uint64_t address)
{
	const struct audit_scope *scope = code->scope;
	struct function key = {code};
	const char *name = locate_function(code->module, address, &key);
	struct function *function = g_hash_table_lookup(code->function_index, &key);

	if (function)
		return function;
	function = g_memdup2(&key, sizeof(key));
	function->name = name ? g_strndup(name, strcspn(name, "@"))
			 : key.is_gap
				 ? g_strdup_printf("0x%" PRIx64 "..0x%" PRIx64, key.start, key.end)
				 : g_strdup_printf("0x%" PRIx64, key.start);
	function->runtime = code->runtime
				    ?: code->module ? module_runtime_at(code->module, address)
						    : NULL;
	function->instructions = g_ptr_array_new();
	function->required = code->selected && matches_any(function, scope->required);
	function->selected = function->required ||
			     (code->selected &&
			      (!scope->functions->len || matches_any(function, scope->functions)));
	g_hash_table_add(code->function_index, function);
	g_ptr_array_add(code->functions, function);
	return function;
}

struct instruction *code_instruction(struct code *code, uint64_t address)
{
	struct instruction *instruction = g_hash_table_lookup(code->instructions, &address);

	if (!instruction) {
		instruction = g_new0(struct instruction, 1);
		instruction->address = address;
		instruction->function = code_function(code, address);
		g_hash_table_add(code->instructions, instruction);
		g_ptr_array_add(instruction->function->instructions, instruction);
	}
	return instruction;
}

struct instruction *code_call_at(struct code *code, uint64_t address)
{
	for (uint64_t back = 0; back < MAX_INSN_SIZE; back++) {
		struct instruction *call =
			g_hash_table_lookup(code->instructions, &(uint64_t){address - back});

		if (call && call->ran)
			return call;
	}
	return code_instruction(code, address);
}

static int compare_instructions(const void *left, const void *right)
{
	const struct instruction *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->address > b->address) - (a->address < b->address);
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = *(void *const *)left, *b = *(void *const *)right;

	return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
				    : a->is_gap - b->is_gap;
}

static void add_all_functions(struct code *code)
{
	const GArray *symbols = module_symbols(code->module);

	for (guint i = 0; i < symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);

		if (symbol->address < symbol->end)
			code_function(code, symbol->address);
	}
	for (int kind = 0; kind < TABLE_KINDS; kind++) {
		const GArray *entries = module_entries(code->module, kind);

		for (guint i = 0; i < entries->len; i++)
			code_function(code, g_array_index(entries, struct cfi_entry, i).start);
	}
}

void code_sort(struct code *code)
{
	if (code->module && code->selected)
		add_all_functions(code);
	g_ptr_array_sort(code->functions, compare_functions);
	for (guint i = 0; i < code->functions->len; i++) {
		const struct function *function = code->functions->pdata[i];

		g_ptr_array_sort(function->instructions, compare_instructions);
	}
}

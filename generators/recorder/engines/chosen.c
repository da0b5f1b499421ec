#include "generators/recorder/engines/chosen.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "harness/base/io.h"
#include "harness/modules/debugfile.h"
#include "harness/modules/module.h"

struct chooser {
	const struct record_scope *scope;
	const struct name_matcher *matcher;
	const struct arch *arch;
	char *folder;
	bool has_found;
	GHashTable
		*files; /* by inode and name, their struct chosen_range in file offsets, or NULL */
};

static void ranges_destroy(void *ranges)
{
	if (ranges)
		g_array_unref(ranges);
}

struct chooser *chooser_create(const struct record_options *options, const struct arch *arch)
{
	struct chooser *chooser = g_new(struct chooser, 1);
	g_autofree char *folder = g_file_read_link("/proc/self/cwd", NULL);

	*chooser = (struct chooser){
		.scope = &options->scope,
		.matcher = options->matcher,
		.arch = arch,
		.folder = g_strconcat(folder ? folder : "", "/", NULL),
		.files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, ranges_destroy)};
	return chooser;
}

void chooser_destroy(struct chooser *chooser)
{
	if (!chooser)
		return;
	g_hash_table_unref(chooser->files);
	g_free(chooser->folder);
	g_free(chooser);
}

bool chooser_has_found(const struct chooser *chooser)
{
	return chooser->has_found;
}

static bool matches_any(const GPtrArray *patterns, bool (*matches)(const char *, const char *),
			const char *name)
{
	for (guint i = 0; patterns && i < patterns->len; i++) {
		if (matches(patterns->pdata[i], name))
			return true;
	}
	return false;
}

/* Generated code is named by its address once its CFI has been registered. */
static bool may_name_generated_code(const char *pattern, const char *name)
{
	return g_str_has_prefix(pattern, "[jit") && strcmp(name, "[anon]") == 0;
}

/* A recording names a file below the current folder relative to it. */
static bool is_chosen_module(const struct chooser *chooser, const char *name)
{
	const GPtrArray *patterns = chooser->scope->modules;

	return !patterns || !patterns->len ||
	       matches_any(patterns, chooser->matcher->module, name) ||
	       matches_any(patterns, may_name_generated_code, name) ||
	       (g_str_has_prefix(name, chooser->folder) &&
		matches_any(patterns, chooser->matcher->module, name + strlen(chooser->folder)));
}

/* `audit` calls code without a symbol by its address or its section. */
static bool may_name_bare_code(const char *pattern, UNUSED const char *name)
{
	return g_str_has_prefix(pattern, "0x") || *pattern == '.' ||
	       !pattern[strspn(pattern, "*?")];
}

static bool chooses_whole_modules(const struct record_scope *scope)
{
	return !scope->functions->len || matches_any(scope->functions, may_name_bare_code, NULL);
}

static struct module *open_module(const struct chosen_mapping *mapping)
{
	AUTO_CLOSE int fd = open(mapping->file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct fc_error ignored;
	struct image *image = fd < 0 ? NULL : image_open(fd, -1, &ignored);
	g_autofree char *debug_path =
		image ? debugfile_find(image->elf, mapping->name, NULL) : NULL;
	AUTO_CLOSE int debug_fd = debug_path ? open(debug_path, O_RDONLY | O_CLOEXEC) : -1;
	struct module *module = image ? module_create(mapping->name, fd, debug_fd, &ignored) : NULL;

	image_close(image);
	return module;
}

static void add_typed(GHashTable *typed, Elf *elf)
{
	GElf_Shdr header;
	GElf_Sym sym;

	for (Elf_Scn *scn = NULL; elf && (scn = elf_nextscn(elf, scn));) {
		if (!gelf_getshdr(scn, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		Elf_Data *symbols = elf_getdata(scn, NULL);

		for (int i = 0; gelf_getsym(symbols, i, &sym); i++) {
			if (GELF_ST_TYPE(sym.st_info) == STT_FUNC ||
			    GELF_ST_TYPE(sym.st_info) == STT_GNU_IFUNC)
				g_hash_table_add(typed, g_memdup2(&sym.st_value, sizeof(uint64_t)));
		}
	}
}

static bool is_same_name(const char *pattern, const char *name)
{
	return strcmp(pattern, name) == 0;
}

static void add_symbol(GArray *ranges, const struct image *image, const struct symbol *symbol,
		       uint64_t end, bool may_be_data)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const GElf_Phdr *segment = &image->segments[i];
		const uint64_t at = symbol->address - segment->p_vaddr;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
		    at >= segment->p_filesz)
			continue;
		g_autofree char *name = g_strndup(symbol->name, strcspn(symbol->name, "@"));
		const struct chosen_range range = {.start = segment->p_offset + at,
						   .end = segment->p_offset + at +
							  (end - symbol->address),
						   .name = g_intern_string(name),
						   .may_be_data = may_be_data};

		g_array_append_val(ranges, range);
	}
}

/* NULL if the file is no module of the target. */
static GArray *read_functions(const struct chooser *chooser, const struct chosen_mapping *mapping)
{
	const struct record_scope *scope = chooser->scope;
	struct module *module = open_module(mapping);

	if (!module || module->image->arch != chooser->arch) {
		module_unref(module);
		return NULL;
	}
	const GArray *symbols = module_symbols(module);
	GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct chosen_range));
	g_autoptr(GHashTable) typed =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	bool is_chosen = false;

	chooser->matcher->learn(symbols);
	for (guint i = 0; i < symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);
		const uint64_t next = i + 1 < symbols->len ? symbol[1].address : UINT64_MAX;

		is_chosen =
			is_chosen || !scope->functions->len ||
			matches_any(scope->functions, chooser->matcher->function, symbol->name) ||
			matches_any(scope->required, chooser->matcher->function, symbol->name);
		/* Of the names for one address, the best comes last. */
		if (next == symbol->address)
			continue;
		if (is_chosen && !g_hash_table_size(typed)) {
			add_typed(typed, module->image->elf);
			add_typed(typed, module->image->debug_elf);
		}
		if (is_chosen && symbol->end > symbol->address)
			add_symbol(
				ranges, module->image, symbol, MIN(symbol->end, next),
				!g_hash_table_contains(typed, &symbol->address) &&
					!matches_any(scope->functions, is_same_name, symbol->name));
		is_chosen = false;
	}
	module_unref(module);
	return ranges;
}

static const GArray *functions_of(struct chooser *chooser, const struct chosen_mapping *mapping)
{
	g_autofree char *key = g_strdup_printf("%" PRIu64 " %s", mapping->inode, mapping->name);
	GArray *ranges;

	if (!g_hash_table_lookup_extended(chooser->files, key, NULL, (void **)&ranges)) {
		ranges = read_functions(chooser, mapping);
		g_hash_table_insert(chooser->files, g_steal_pointer(&key), ranges);
	}
	return ranges;
}

void chosen_init(struct chosen *chosen, const struct chosen *copied)
{
	chosen->functions = copied ? g_array_copy(copied->functions)
				   : g_array_new(FALSE, FALSE, sizeof(struct chosen_range));
	chosen->areas = copied ? g_array_copy(copied->areas)
			       : g_array_new(FALSE, FALSE, sizeof(struct chosen_range));
}

void chosen_deinit(struct chosen *chosen)
{
	g_array_unref(chosen->functions);
	g_array_unref(chosen->areas);
}

/* The index of the first range that ends above ADDRESS. */
static guint first_above(const GArray *ranges, uint64_t address)
{
	guint low = 0;

	for (guint high = ranges->len; low < high;) {
		const guint middle = (low + high) / 2;

		if (g_array_index(ranges, struct chosen_range, middle).end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct chosen_range *chosen_find(const GArray *ranges, uint64_t pc)
{
	const guint index = first_above(ranges, pc);
	const struct chosen_range *range =
		index < ranges->len ? &g_array_index(ranges, struct chosen_range, index) : NULL;

	return range && range->start <= pc ? range : NULL;
}

static void insert(GArray *ranges, struct chosen_range range)
{
	if (range.start < range.end)
		g_array_insert_val(ranges, first_above(ranges, range.start), range);
}

/* With KEEPS_ENDS, what a range has outside [START, END) stays. */
static void cut(GArray *ranges, uint64_t start, uint64_t end, bool keeps_ends)
{
	const guint first = first_above(ranges, start);
	guint past = first;

	while (past < ranges->len && g_array_index(ranges, struct chosen_range, past).start < end)
		past++;
	if (past == first)
		return;
	struct chosen_range below = g_array_index(ranges, struct chosen_range, first);
	struct chosen_range above = g_array_index(ranges, struct chosen_range, past - 1);

	g_array_remove_range(ranges, first, past - first);
	below.end = start;
	above.start = end;
	if (keeps_ends) {
		insert(ranges, below);
		insert(ranges, above);
	}
}

void chosen_forget_areas(struct chosen *chosen, uint64_t start, uint64_t end)
{
	cut(chosen->areas, start, end, true);
}

void chosen_forget(struct chosen *chosen, uint64_t start, uint64_t end)
{
	cut(chosen->functions, start, end, false);
	chosen_forget_areas(chosen, start, end);
}

/* A breakpoint would damage a table, so the page is watched instead. */
static void add_first_page(struct chosen *chosen, struct chosen_range range)
{
	const uint64_t size = (uint64_t)getpagesize();

	range.start -= range.start % size;
	range.end = range.start + size;
	chosen_forget_areas(chosen, range.start, range.end);
	insert(chosen->areas, range);
}

void chosen_add(struct chosen *chosen, struct chooser *chooser,
		const struct chosen_mapping *mapping, enum choice choice)
{
	chosen_forget_areas(chosen, mapping->start, mapping->end);
	if (!is_chosen_module(chooser, mapping->name))
		return;
	const bool is_whole = chooses_whole_modules(chooser->scope) && choice != CHOOSE_FUNCTIONS;
	const GArray *functions = mapping->file && (!is_whole || chooser->scope->functions->len)
					  ? functions_of(chooser, mapping)
					  : NULL;
	g_autofree char *name = g_path_get_basename(mapping->name);

	/* A file whose symbols cannot be read may have any function. */
	if (is_whole || (mapping->file && choice != CHOOSE_FUNCTIONS &&
			 (!functions || (functions->len && choice == CHOOSE_WHOLE))))
		insert(chosen->areas, (struct chosen_range){.start = mapping->start,
							    .end = mapping->end,
							    .name = g_intern_string(name)});
	for (guint i = 0; functions && choice != CHOOSE_WHOLE && i < functions->len; i++) {
		struct chosen_range range = g_array_index(functions, struct chosen_range, i);

		if (range.start - mapping->offset >= mapping->end - mapping->start)
			continue;
		range.start += mapping->start - mapping->offset;
		range.end += mapping->start - mapping->offset;
		cut(chosen->functions, range.start, range.end, false);
		insert(chosen->functions, range);
		if (range.may_be_data && choice == CHOOSE_EITHER && !is_whole)
			add_first_page(chosen, range);
	}
	chooser->has_found |= chosen->areas->len || chosen->functions->len;
}

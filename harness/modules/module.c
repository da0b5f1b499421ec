#include "harness/modules/module.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/base/io.h"
#include "harness/modules/parts.h"
#include "harness/tables/dwarf.h"

enum {
	/* With libdw's, each has up to four descriptors. Reports go back and forth among a few. */
	MOST_AWAKE = 8,
};

struct module_tables {
	GArray *entries[TABLE_KINDS]; /* struct cfi_entry, sorted */
	bool unreadable[TABLE_KINDS], has_rare_entry[TABLE_KINDS];
	uint64_t discarded_end[TABLE_KINDS];
	GMutex lock; /* libdw is not thread-safe */
	Dwfl *dwfl;
	Dwfl_Module *dwfl_module;
	GArray *symbols; /* struct symbol, sorted; built on first use */
	GStringChunk *symbol_names;
	GArray *runtime_marks;	 /* sorted; built with the symbols */
	struct parts_span parts; /* built with the symbols */
	bool may_rest;		 /* module_wake() has been called */
};

static GQueue awake = G_QUEUE_INIT; /* the latest last */

static int compare_addresses(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* The last element whose address, FIELD bytes into it, is at or below ADDRESS. */
static const void *last_at_or_below(const GArray *sorted, size_t element_size, size_t field,
				    uint64_t address)
{
	size_t low = 0;

	for (size_t high = sorted->len; low < high;) {
		size_t middle = (low + high) / 2;

		if (*(const uint64_t *)(sorted->data + middle * element_size + field) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? sorted->data + (low - 1) * element_size : NULL;
}

static int compare_entries(const void *left, const void *right)
{
	return compare_addresses(((const struct cfi_entry *)left)->start,
				 ((const struct cfi_entry *)right)->start);
}

static void list_entries(struct module_tables *tables, enum table_kind kind,
			 const struct cfi_section *section)
{
	GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct cfi_entry));
	enum entry_status status;
	struct cfi_entry entry = {0};
	size_t offset = 0;
	uint64_t latest = 0;
	bool is_sorted = true;

	while ((status = cfi_read_entry(section, &offset, &entry)) != CFI_END) {
		tables->unreadable[kind] |= status == CFI_DAMAGED;
		if (status != CFI_ENTRY)
			continue;
		tables->has_rare_entry[kind] |= cie_is_rare(&entry.cie);
		if (cfi_entry_describes_code(&entry)) {
			is_sorted &= latest <= entry.start;
			latest = entry.start;
			g_array_append_val(entries, entry);
		} else if (!entry.start) {
			tables->discarded_end[kind] = MAX(tables->discarded_end[kind], entry.end);
		}
	}
	/* Less than a length is only padding. */
	tables->unreadable[kind] |= section->size - offset >= sizeof(uint32_t);
	if (!is_sorted)
		g_array_sort(entries, compare_entries);
	tables->entries[kind] = entries;
}

static char *path_of_descriptor(int fd)
{
	return fd < 0 ? NULL : g_strdup_printf("/proc/%d/fd/%d", getpid(), fd);
}

int module_file_create(const void *bytes, size_t size, struct fc_error *err)
{
	int fd = memfd_create("framecheck-module", MFD_CLOEXEC);

	if (fd >= 0 && io_write_all(fd, bytes, size))
		return fd;
	error_format(err, "cannot hold a module: %s%s", g_strerror(errno),
		     errno == EMFILE ? "; raise 'ulimit -n'" : "");
	io_close(&fd);
	return -1;
}

static void module_rest(struct module *module)
{
	g_clear_pointer(&module->tables->dwfl, dwfl_end);
	io_close(&module->fd);
	io_close(&module->debug_fd);
	g_clear_pointer(&module->path, g_free);
	g_clear_pointer(&module->debug_path, g_free);
}

/* Another module has just given up its descriptors, so only memory can be short. */
static int file_of(Elf *elf)
{
	size_t size = 0;
	const char *bytes = elf ? elf_rawfile(elf, &size) : NULL;
	struct fc_error err;
	const int fd = elf ? module_file_create(bytes, size, &err) : -1;

	if (elf && fd < 0)
		g_error("%s", err.message);
	return fd;
}

void module_wake(const struct module *module)
{
	struct module *woken = (struct module *)module;

	woken->tables->may_rest = true;
	if (!g_queue_remove(&awake, woken) && awake.length == MOST_AWAKE)
		module_rest(g_queue_pop_head(&awake));
	g_queue_push_tail(&awake, woken);
	if (woken->fd >= 0)
		return;
	woken->fd = file_of(woken->image->elf);
	woken->debug_fd = file_of(woken->image->debug_elf);
	woken->path = path_of_descriptor(woken->fd);
	woken->debug_path = path_of_descriptor(woken->debug_fd);
}

static void module_clear(void *data)
{
	struct module *module = data;
	struct module_tables *tables = module->tables;

	for (int kind = 0; kind < TABLE_KINDS; kind++)
		g_array_unref(tables->entries[kind]);
	g_clear_pointer(&tables->symbols, g_array_unref);
	g_clear_pointer(&tables->symbol_names, g_string_chunk_free);
	g_clear_pointer(&tables->runtime_marks, g_array_unref);
	if (tables->may_rest)
		g_queue_remove(&awake, module);
	module_rest(module);
	g_mutex_clear(&tables->lock);
	g_free(tables);
	image_close(module->image);
	g_free(module->name);
}

struct module *module_create(const char *name, int fd, int debug_fd, struct fc_error *err)
{
	struct image *image = image_open(fd, debug_fd, err);

	if (!image) {
		error_add_context(err, "module %s", name);
		return NULL;
	}
	struct module *module = g_atomic_rc_box_new0(struct module);

	module->name = g_strdup(name);
	module->image = image;
	module->tables = g_new0(struct module_tables, 1);
	for (int kind = 0; kind < TABLE_KINDS; kind++)
		list_entries(module->tables, kind, &image->tables[kind]);
	g_mutex_init(&module->tables->lock);
	module->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	module->debug_fd = debug_fd < 0 ? -1 : fcntl(debug_fd, F_DUPFD_CLOEXEC, 0);
	if (module->fd < 0 || (debug_fd >= 0 && module->debug_fd < 0)) {
		error_format(err, "module %s: %s; raise 'ulimit -n'", name, g_strerror(errno));
		module_unref(module);
		return NULL;
	}
	module->path = path_of_descriptor(module->fd);
	module->debug_path = path_of_descriptor(module->debug_fd);
	return module;
}

struct module *module_ref(struct module *module)
{
	return module ? g_atomic_rc_box_acquire(module) : NULL;
}

void module_unref(struct module *module)
{
	if (module)
		g_atomic_rc_box_release_full(module, module_clear);
}

const char *module_base_name(const struct module *module)
{
	const char *slash = strrchr(module->name, '/');

	return slash ? slash + 1 : module->name;
}

const GArray *module_entries(const struct module *module, enum table_kind kind)
{
	return module->tables->entries[kind];
}

bool module_has_unreadable_entry(const struct module *module, enum table_kind kind)
{
	return module->tables->unreadable[kind];
}

bool module_has_rare_entry(const struct module *module, enum table_kind kind)
{
	return module->tables->has_rare_entry[kind];
}

uint64_t module_discarded_end(const struct module *module, enum table_kind kind)
{
	return module->tables->discarded_end[kind];
}

const struct cfi_entry *module_entry_in(const struct module *module, enum table_kind kind,
					uint64_t address)
{
	const struct cfi_entry *entry =
		last_at_or_below(module->tables->entries[kind], sizeof(*entry),
				 offsetof(struct cfi_entry, start), address);

	return entry && address < entry->end ? entry : NULL;
}

const struct cfi_entry *module_find_entry(const struct module *module, uint64_t address)
{
	const struct cfi_entry *entry = NULL;

	for (int kind = 0; !entry && kind < TABLE_KINDS; kind++)
		entry = module_entry_in(module, kind, address);
	return entry;
}

const char *module_code_section(const struct module *module, uint64_t address, GElf_Shdr *header)
{
	Elf *elf = module->image->elf;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));) {
		if (gelf_getshdr(scn, header) && header->sh_flags & SHF_EXECINSTR &&
		    address - header->sh_addr < header->sh_size)
			return elf_strptr(elf, names, header->sh_name);
	}
	return NULL;
}

/* Only the recording's own debug file: a report must not depend on what this machine has. */
static int find_debug_file(UNUSED Dwfl_Module *mod, void **userdata, UNUSED const char *name,
			   UNUSED Dwarf_Addr base, UNUSED const char *file_name, const char *link,
			   GElf_Word crc, UNUSED char **found)
{
	const struct module *module = *userdata;
	const bool wants_dwz_file = link && !crc;

	return module->debug_fd < 0 || wants_dwz_file ? -1
						      : fcntl(module->debug_fd, F_DUPFD_CLOEXEC, 0);
}

static Dwfl_Module *open_in_libdw(const struct module *module)
{
	static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};
	struct module_tables *tables = module->tables;
	void **userdata;

	if (tables->may_rest)
		module_wake(module);
	if (tables->dwfl)
		return tables->dwfl_module;
	tables->dwfl = dwfl_begin(&callbacks);
	tables->dwfl_module =
		dwfl_report_elf(tables->dwfl, module->name, module->path, -1, 0, true);
	if (dwfl_module_info(tables->dwfl_module, &userdata, NULL, NULL, NULL, NULL, NULL, NULL))
		*userdata = (void *)module;
	dwfl_report_end(tables->dwfl, NULL, NULL);
	return tables->dwfl_module;
}

/* Of the names for one address the best sorts last: one with a size, then the plainest. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	int order = compare_addresses(a->address, b->address);

	if (!order)
		order = (a->size > 0) - (b->size > 0);
	if (!order)
		order = (int)strspn(b->name, "_") - (int)strspn(a->name, "_");
	return order ? order : strcmp(b->name, a->name);
}

/* Assembly often has neither .type nor .size: there a global label in code counts, too. */
static bool names_function(const GElf_Sym *sym, const char *name, bool in_code)
{
	const int type = GELF_ST_TYPE(sym->st_info);

	return type == STT_FUNC || type == STT_GNU_IFUNC ||
	       (type == STT_NOTYPE && (sym->st_size || strcmp(name, "_start") == 0 ||
				       (in_code && GELF_ST_BIND(sym->st_info) != STB_LOCAL)));
}

/* A label inside a function with a size would hide the rest of that function. */
static void drop_inner_labels(GArray *symbols)
{
	struct symbol sized = {0};
	guint kept = 0;

	for (guint i = 0; i < symbols->len; i++) {
		const struct symbol symbol = g_array_index(symbols, struct symbol, i);

		if (symbol.size)
			sized = symbol;
		if (symbol.size || symbol.address >= sized.end)
			g_array_index(symbols, struct symbol, kept++) = symbol;
	}
	g_array_set_size(symbols, kept);
}

/* libdw's own look-up reads the whole table each time. */
static GArray *list_symbols(const struct module *module)
{
	Dwfl_Module *mod = open_in_libdw(module);
	GArray *symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));
	struct module_tables *tables = module->tables;
	struct runtime_search *search = runtime_search_create();

	tables->symbol_names = g_string_chunk_new(4096);
	for (int i = 0, count = dwfl_module_getsymtab(mod); i < count; i++) {
		GElf_Sym sym;
		GElf_Addr address;
		GElf_Shdr section;
		const char *name =
			dwfl_module_getsym_info(mod, i, &sym, &address, NULL, NULL, NULL);

		if (!name || !*name || sym.st_shndx == SHN_UNDEF)
			continue;
		address &= ~(uint64_t)module->image->arch->mode_bits;
		const bool label = !sym.st_size && module_code_section(module, address, &section);

		runtime_search_add(search, name, address, sym.st_size);
		if (!names_function(&sym, name, label))
			continue;
		const struct symbol symbol = {
			.address = address,
			.size = sym.st_size,
			.name = g_string_chunk_insert(tables->symbol_names, name),
			.end = label ? section.sh_addr + section.sh_size : address + sym.st_size};

		g_array_append_val(symbols, symbol);
	}
	tables->runtime_marks = runtime_search_finish(search, module->image);
	g_array_sort(symbols, compare_symbols);
	drop_inner_labels(symbols);
	return symbols;
}

const GArray *module_symbols(const struct module *module)
{
	struct module_tables *tables = module->tables;

	if (g_atomic_pointer_get(&tables->symbols))
		return tables->symbols;
	g_mutex_lock(&tables->lock);
	if (!tables->symbols) {
		GArray *symbols = list_symbols(module);

		tables->parts = parts_span_of(symbols);
		g_atomic_pointer_set(&tables->symbols, symbols);
	}
	g_mutex_unlock(&tables->lock);
	return tables->symbols;
}

bool module_is_among_parts(const struct module *module, uint64_t address)
{
	module_symbols(module);
	return address >= module->tables->parts.start && address < module->tables->parts.end;
}

const struct symbol *module_find_symbol(const struct module *module, uint64_t address)
{
	const struct symbol *symbol = last_at_or_below(module_symbols(module), sizeof(*symbol),
						       offsetof(struct symbol, address), address);

	return symbol && address < symbol->end ? symbol : NULL;
}

const struct runtime *module_runtime_at(const struct module *module, uint64_t address)
{
	module_symbols(module);
	const GArray *marks = module->tables->runtime_marks;
	const struct runtime_mark *mark = last_at_or_below(
		marks, sizeof(*mark), offsetof(struct runtime_mark, address), address);

	return mark ? mark->runtime : NULL;
}

const struct runtime *module_generating_runtime(const struct module *module)
{
	module_symbols(module);
	const GArray *marks = module->tables->runtime_marks;

	for (guint i = 0; i < marks->len; i++) {
		const struct runtime *runtime =
			g_array_index(marks, struct runtime_mark, i).runtime;

		if (runtime_excuses(runtime, EXCUSES_GENERATED_CODE))
			return runtime;
	}
	return NULL;
}

/* Keeps [*START, *END) clear of the SORTED elements, whose bounds are at those offsets in each. */
static void narrow(const GArray *sorted, size_t start_field, size_t end_field, uint64_t address,
		   uint64_t *start, uint64_t *end)
{
	const size_t size = g_array_get_element_size((GArray *)sorted);

	if (!sorted->len)
		return;
	const char *below = last_at_or_below(sorted, size, start_field, address);
	const char *above = below ? below + size : sorted->data;

	if (below)
		*start = MAX(*start, MIN(*(const uint64_t *)(below + end_field), address));
	if (above < sorted->data + sorted->len * size)
		*end = MIN(*end, *(const uint64_t *)(above + start_field));
}

void module_narrow_to_gap(const struct module *module, uint64_t address, uint64_t *start,
			  uint64_t *end)
{
	narrow(module_symbols(module), offsetof(struct symbol, address),
	       offsetof(struct symbol, end), address, start, end);
	narrow(module->tables->runtime_marks, offsetof(struct runtime_mark, address),
	       offsetof(struct runtime_mark, address), address, start, end);
	for (int kind = 0; kind < TABLE_KINDS; kind++)
		narrow(module->tables->entries[kind], offsetof(struct cfi_entry, start),
		       offsetof(struct cfi_entry, end), address, start, end);
}

/* libdw finds a unit through .debug_aranges, which clang and Go do not write. */
static Dwarf_Line *find_line(Dwfl_Module *mod, uint64_t address)
{
	Dwarf_Addr bias;
	Dwarf_Die *unit = dwfl_module_addrdie(mod, address, &bias);

	if (unit && dwarf_haspc(unit, address - bias) > 0)
		return dwarf_getsrc_die(unit, address - bias);
	for (unit = NULL; (unit = dwfl_module_nextcu(mod, unit, &bias));) {
		if (dwarf_haspc(unit, address - bias) > 0)
			return dwarf_getsrc_die(unit, address - bias);
	}
	return NULL;
}

char *module_source_line(const struct module *module, uint64_t address)
{
	int number;

	g_mutex_lock(&module->tables->lock);
	Dwarf_Line *line = find_line(open_in_libdw(module), address);
	const char *file = dwarf_linesrc(line, NULL, NULL);
	char *text = file && dwarf_lineno(line, &number) == 0
			     ? g_strdup_printf("%s:%d", file, number)
			     : NULL;

	g_mutex_unlock(&module->tables->lock);
	return text;
}

#include "generators/recorder/truth/codemap.h"

#include <inttypes.h>

enum code_kind {
	CODE_BARE, /* no tables describe it; it grows and shrinks by pages */
	CODE_MODULE,
	CODE_OTHER, /* unreadable, registered or QEMU's own */
};

struct code_mapping {
	uint64_t start, end;
	uint64_t offset, inode;	       /* in the host's file; both 0 for anonymous memory */
	uint64_t text_start, text_end; /* of a module */
	enum code_kind kind;
	const char *name; /* interned; of bare code only */
};

/* Both kinds of tree hold things that begin with these two, and that do not overlap. */
struct range {
	uint64_t start, end;
};

static int compare_addresses(const void *left, const void *right, UNUSED void *data)
{
	const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static void *last_at_or_below(GTree *tree, uint64_t address)
{
	GTreeNode *above = g_tree_upper_bound(tree, &address);
	GTreeNode *node = above ? g_tree_node_previous(above) : g_tree_node_last(tree);

	return node ? g_tree_node_value(node) : NULL;
}

static void *first_above(GTree *tree, uint64_t address)
{
	GTreeNode *node = g_tree_upper_bound(tree, &address);

	return node ? g_tree_node_value(node) : NULL;
}

/* The highest that overlaps [START, END), or NULL. */
static void *last_in(GTree *tree, uint64_t start, uint64_t end)
{
	struct range *range = start < end ? last_at_or_below(tree, end - 1) : NULL;

	return range && range->end > start ? range : NULL;
}

void codemap_init(struct codemap *map, const struct host_view *host, struct encoder *encoder)
{
	g_autofree char *folder = g_file_read_link("/proc/self/cwd", NULL);

	*map = (struct codemap){
		.host = host,
		.encoder = encoder,
		.folder = g_strconcat(folder ? folder : "", "/", NULL),
		.mappings = g_tree_new_full(compare_addresses, NULL, NULL, g_free),
		.registered = g_tree_new_full(compare_addresses, NULL, NULL,
					      (GDestroyNotify)jit_code_destroy),
		.registrars = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.starts = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
						(GDestroyNotify)g_array_unref),
	};
}

void codemap_deinit(struct codemap *map)
{
	g_free(map->folder);
	g_tree_unref(map->mappings);
	g_tree_unref(map->registered);
	g_hash_table_unref(map->registrars);
	g_hash_table_unref(map->starts);
}

static uint64_t page_down(uint64_t address)
{
	return address & ~(uint64_t)(GUEST_PAGE_SIZE - 1);
}

static char *short_name(const struct codemap *map, const char *path)
{
	static const char deleted[] = " (deleted)";
	const bool below = strlen(map->folder) > 2 && g_str_has_prefix(path, map->folder);
	const char *name = !*path ? "[anon]" : below ? path + strlen(map->folder) : path;

	return g_strndup(name,
			 strlen(name) - (g_str_has_suffix(name, deleted) ? strlen(deleted) : 0));
}

/* The part [START, END) of HOST. */
static struct code_mapping part_of(const struct host_map *host, uint64_t start, uint64_t end,
				   enum code_kind kind)
{
	return (struct code_mapping){.start = start,
				     .end = end,
				     .offset =
					     host->inode ? host->offset + (start - host->start) : 0,
				     .inode = host->inode,
				     .kind = kind};
}

static bool is_backed_by(const struct code_mapping *mapping, const struct host_map *host)
{
	return host && host->inode == mapping->inode &&
	       (!host->inode || host->offset + (mapping->start - host->start) == mapping->offset);
}

static void remember(struct codemap *map, struct code_mapping mapping)
{
	struct code_mapping *copy = g_memdup2(&mapping, sizeof(mapping));

	g_tree_insert(map->mappings, copy, copy);
}

/* Records the part [START, END) of the bare code WHOLE, unless it is empty. */
static void add_bare(struct codemap *map, struct code_mapping whole, uint64_t start, uint64_t end)
{
	if (start >= end)
		return;
	whole.offset += whole.inode ? start - whole.start : 0;
	whole.start = start;
	whole.end = end;
	remember(map, whole);
	encoder_map(map->encoder, start, end, whole.offset, whole.name, NULL, NULL);
}

static struct code_mapping drop(struct codemap *map, const struct code_mapping *known)
{
	const struct code_mapping mapping = *known;

	g_tree_remove(map->mappings, &mapping);
	encoder_unmap(map->encoder, mapping.start, mapping.end);
	return mapping;
}

/* Ends what is recorded in [START, END). Only bare code keeps what lies outside. */
static void clear(struct codemap *map, uint64_t start, uint64_t end, code_gone *gone, void *context)
{
	for (const struct code_mapping *known; (known = last_in(map->mappings, start, end));) {
		struct code_mapping old = drop(map, known);

		if (old.kind == CODE_BARE) {
			add_bare(map, old, old.start, start);
			add_bare(map, old, end, old.end);
			old.start = MAX(old.start, start);
			old.end = MIN(old.end, end);
		}
		gone(context, old.start, old.end);
	}
}

/* Whether NEIGHBOUR, which may be NULL, is bare code in HOST. */
static bool is_bare_in(const struct code_mapping *neighbour, const struct host_map *host)
{
	return neighbour && neighbour->kind == CODE_BARE && neighbour->start >= host->start &&
	       neighbour->end <= host->end && is_backed_by(neighbour, host);
}

/*
 * The page of PC, joined with the bare code next to it in the same mapping of the host: a JIT's
 * thousands of pages are one mapping. The host's own bounds include whatever data lies around.
 */
static void cover_bare(struct codemap *map, const struct host_map *host, uint64_t pc)
{
	const struct code_mapping *below = last_at_or_below(map->mappings, pc);
	const struct code_mapping *above = first_above(map->mappings, pc);
	const struct jit_code *jit_below = last_at_or_below(map->registered, pc);
	const struct jit_code *jit_above = first_above(map->registered, pc);
	const uint64_t floor = jit_below ? jit_below->end : 0;
	const uint64_t ceiling = jit_above ? jit_above->start : UINT64_MAX;
	struct range range = {.start = MAX(MAX(page_down(pc), floor), below ? below->end : 0),
			      .end = MIN(MIN(page_down(pc) + GUEST_PAGE_SIZE, ceiling),
					 above ? above->start : UINT64_MAX)};
	g_autofree char *name = short_name(map, host->path);

	if (is_bare_in(below, host) && below->start >= floor) {
		range.start = drop(map, below).start;
		/* A quarter more than it needs, since each look at the host's mappings is slow. */
		const uint64_t ahead = host->inode ? 0 : page_down((range.end - range.start) / 4);

		range.end = MIN(MIN(range.end + ahead, host->end),
				MIN(ceiling, above ? above->start : UINT64_MAX));
	}
	if (is_bare_in(above, host) && above->end <= ceiling)
		range.end = drop(map, above).end;
	struct code_mapping mapping = part_of(host, range.start, range.end, CODE_BARE);

	mapping.name = g_intern_string(name);
	add_bare(map, mapping, range.start, range.end);
}

static struct cursor ask_about(const struct codemap *map, enum inquiry_kind kind,
			       const struct host_map *host, struct code_mapping mapping,
			       struct buffer *data)
{
	const struct inquiry inquiry = {.kind = kind,
					.pid = map->host->pid,
					.start = mapping.start,
					.end = mapping.end,
					.offset = mapping.offset,
					.host_start = host->start + map->host->guest_base,
					.host_end = host->end + map->host->guest_base,
					.device = host->device,
					.inode = host->inode};
	const struct cursor answer =
		map->host->ask(map->host->ask_context, &inquiry, data->bytes, data->size);

	buffer_deinit(data);
	return answer;
}

static bool send_registered(struct codemap *map, const struct host_map *host,
			    const struct jit_code *code, const char *unreadable)
{
	g_autofree char *name = g_strdup_printf("[jit-0x%" PRIx64 "]", code->start);
	const struct code_mapping mapping = {
		.start = code->start, .end = code->end, .offset = code->offset};
	struct buffer data = {0};

	buffer_put_string(&data, name);
	buffer_put_string(&data, unreadable);
	buffer_put(&data, code->file.bytes, unreadable ? 0 : code->file.size);
	return !ask_about(map, INQUIRY_MAP_BYTES, host, mapping, &data).failed;
}

static void cover_registered(struct codemap *map, const struct host_map *host,
			     const struct jit_code *code)
{
	remember(map, part_of(host, code->start, code->end, CODE_OTHER));
	if (!send_registered(map, host, code, code->unreadable))
		send_registered(map, host, code,
				"the code and CFI that were registered are too large");
}

/* HOST, with its neighbours in MAPS that go on with the same file: protection splits a mapping. */
static struct range run_around(const GArray *maps, const struct host_map *host)
{
	const struct code_mapping whole = part_of(host, host->start, host->end, CODE_OTHER);
	struct range run = {.start = host->start, .end = host->end};

	for (const struct host_map *next;
	     is_backed_by(&whole, next = hostmaps_find(maps, run.start - 1));)
		run.start = next->start;
	for (const struct host_map *next;
	     is_backed_by(&whole, next = hostmaps_find(maps, run.end));)
		run.end = next->end;
	return run;
}

/* False if the file holds only bare code there. */
static bool cover_file(struct codemap *map, const GArray *maps, const struct host_map *host,
		       uint64_t pc)
{
	g_autofree char *name = short_name(map, host->path);
	const struct code_mapping page = part_of(host, page_down(pc), host->end, CODE_OTHER);
	const struct range run = run_around(maps, host);
	struct buffer data = {0};
	struct placement placed;

	buffer_put_uleb(&data, run.start);
	buffer_put_uleb(&data, run.end);
	buffer_put_string(&data, host->path);
	buffer_put_string(&data, name);
	buffer_put_uleb(&data, pc - page_down(pc));
	const struct cursor answer = ask_about(map, INQUIRY_MAP_FILE, host, page, &data);

	if (answer.left != sizeof(placed))
		return false;
	memcpy(&placed, answer.at, sizeof(placed));
	if (placed.kind == PLACED_BARE)
		return false;
	/* A reader, too, forgets all of what a new mapping overlaps. */
	for (const void *old; (old = last_in(map->mappings, placed.start, placed.end));)
		g_tree_remove(map->mappings, old);
	struct code_mapping mapping =
		part_of(host, placed.start, placed.end,
			placed.kind == PLACED_MODULE ? CODE_MODULE : CODE_OTHER);

	mapping.text_start = placed.text_start;
	mapping.text_end = placed.text_end;
	remember(map, mapping);
	for (unsigned i = 0; i < placed.registrar_count; i++)
		g_hash_table_add(map->registrars,
				 g_memdup2(&placed.registrars[i], sizeof(struct registrar)));
	return true;
}

/* The host shows shared memory as a file that nobody can open. */
static bool is_file(const struct host_map *host)
{
	return host->inode && !g_str_has_prefix(host->path, "/dev/zero") &&
	       !g_str_has_prefix(host->path, "/SYSV") &&
	       !g_str_has_prefix(host->path, "/anon_hugepage");
}

bool codemap_cover(struct codemap *map, uint64_t pc)
{
	if (last_in(map->mappings, pc, pc + 1))
		return false;
	g_autoptr(GArray) maps = hostmaps_read(map->host);
	const struct host_map *host = hostmaps_find(maps, pc);
	const struct jit_code *registered = last_in(map->registered, pc, pc + 1);

	if (!host)
		return false;
	if (registered)
		cover_registered(map, host, registered);
	/* Looking for a module in a file costs as much as the part of it below the pc. */
	else if (!is_file(host) ||
		 is_bare_in(last_in(map->mappings, page_down(pc) - 1, pc), host) ||
		 !cover_file(map, maps, host, pc))
		cover_bare(map, host, pc);
	return true;
}

bool codemap_cover_page(struct codemap *map, uint64_t pc)
{
	if (last_in(map->mappings, pc, pc + 1))
		return false;
	g_autoptr(GArray) maps = hostmaps_read(map->host);
	const struct host_map *host = hostmaps_find(maps, pc);

	if (!host || host->inode)
		return codemap_cover(map, pc);
	codemap_add_image(map, page_down(pc), GUEST_PAGE_SIZE, "[anon]", NULL);
	return true;
}

void codemap_add_image(struct codemap *map, uint64_t start, uint64_t size, const char *name,
		       const char *path)
{
	const uint64_t end = page_down(start + size + GUEST_PAGE_SIZE - 1);

	remember(map, (struct code_mapping){.start = start, .end = end, .kind = CODE_OTHER});
	encoder_map(map->encoder, start, end, 0, name, path, NULL);
}

void codemap_hold_file(struct codemap *map, uint64_t address)
{
	g_autoptr(GArray) maps = hostmaps_read(map->host);
	const struct host_map *host = hostmaps_find(maps, address);
	struct buffer data = {0};

	if (!host || !is_file(host))
		return;
	buffer_put_string(&data, host->path);
	ask_about(map, INQUIRY_HOLD_FILE, host, (struct code_mapping){0}, &data);
}

/* The highest run of pages of MAPPING in [START, END) that are gone; empty if there is none. */
static struct range last_hole(const struct code_mapping *mapping, const GArray *maps,
			      uint64_t start, uint64_t end)
{
	start = MAX(start, mapping->start);
	end = MIN(end, mapping->end);
	for (const struct host_map *host;
	     end > start && is_backed_by(mapping, host = hostmaps_find(maps, end - 1));)
		end = MAX(host->start, start);
	struct range hole = {.start = end, .end = end};

	while (hole.start > start && !is_backed_by(mapping, hostmaps_find(maps, hole.start - 1)))
		hole.start = MAX(page_down(hole.start - 1), start);
	return hole;
}

static gboolean is_inside(void *registrar, UNUSED void *value, void *range)
{
	const uint64_t pc = ((const struct registrar *)registrar)->pc;

	return pc >= ((const struct range *)range)->start &&
	       pc < ((const struct range *)range)->end;
}

void codemap_revalidate(struct codemap *map, uint64_t start, uint64_t end, code_gone *gone,
			void *context)
{
	g_autoptr(GArray) maps = NULL;

	end = MAX(end, page_down(end + GUEST_PAGE_SIZE - 1));
	for (const struct code_mapping *known; (known = last_in(map->mappings, start, end));) {
		if (!maps)
			maps = hostmaps_read(map->host);
		const struct range hole = last_hole(known, maps, start, end);

		if (hole.start == hole.end) {
			end = known->start;
			continue;
		}
		if (known->kind == CODE_MODULE)
			g_hash_table_foreach_remove(map->registrars, is_inside, (void *)known);
		/* Its CFI cannot describe whatever comes there next. */
		g_tree_remove(map->registered,
			      known->kind == CODE_BARE ? &hole.start : &known->start);
		clear(map, hole.start, hole.end, gone, context);
		end = hole.start;
	}
}

static bool is_text_of(const struct code_mapping *mapping, uint64_t pc)
{
	return mapping && pc >= mapping->text_start && pc < mapping->text_end;
}

bool codemap_is_in_module(const struct codemap *map, uint64_t pc)
{
	const struct code_mapping *mapping = last_in(map->mappings, pc, pc + 1);

	/* Of a module's several segments of code, some may not have run yet. */
	return mapping ? mapping->kind == CODE_MODULE
		       : is_text_of(last_at_or_below(map->mappings, pc), pc) ||
				 is_text_of(first_above(map->mappings, pc), pc);
}

bool codemap_is_beside_text(const struct codemap *map, uint64_t address)
{
	const struct code_mapping *mapping = last_in(map->mappings, address, address + 1);

	return mapping && mapping->text_end &&
	       (address < mapping->text_start || address > mapping->text_end);
}

const struct registrar *codemap_registrar(const struct codemap *map, uint64_t pc)
{
	return g_hash_table_lookup(map->registrars, &pc);
}

/* One registrar often calls another, and a JIT may use both interfaces. */
static bool is_news(const struct jit_code *code, const struct jit_code *known)
{
	return !known ||
	       (code->unreadable ? known->unreadable != NULL
				 : known->key != code->key || !jit_code_equal(known, code));
}

void codemap_register(struct codemap *map, struct jit_code *code, code_gone *gone, void *context)
{
	if (!is_news(code, last_in(map->registered, code->start, code->end))) {
		jit_code_destroy(code);
		return;
	}
	for (const void *old; (old = last_in(map->registered, code->start, code->end));)
		g_tree_remove(map->registered, old);
	clear(map, code->start, code->end, gone, context);
	g_tree_insert(map->registered, code, code);
	GArray *starts = g_hash_table_lookup(map->starts, &code->key);

	if (!starts) {
		starts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
		g_hash_table_insert(map->starts, g_memdup2(&code->key, sizeof(code->key)), starts);
	}
	g_array_append_val(starts, code->start);
}

void codemap_deregister(struct codemap *map, uint64_t key, code_gone *gone, void *context)
{
	const GArray *starts = g_hash_table_lookup(map->starts, &key);

	for (guint i = 0; starts && i < starts->len; i++) {
		const uint64_t *start = &g_array_index(starts, uint64_t, i);
		const struct jit_code *code = g_tree_lookup(map->registered, start);

		if (code && code->key == key) {
			clear(map, code->start, code->end, gone, context);
			g_tree_remove(map->registered, start);
		}
	}
	g_hash_table_remove(map->starts, &key);
}

#include "harness/subject/description.h"

#include "harness/base/text.h"
#include "harness/subject/layout.h"

const char *const medium_names[MEDIUM_COUNT] = {"sample", "debugger", "core", "process"};

static bool read_register(struct arch_support *support, const char *word, struct fc_error *err)
{
	g_auto(GStrv) parts = g_strsplit(word, ":", 2);
	uint64_t number, width = 8;

	if (!text_to_number(parts[0], INT32_MAX, &number) ||
	    (parts[1] && (!text_to_number(parts[1], 8, &width) || width == 0)))
		return error_set(
			err, "'%s' is not a DWARF number with an optional :WIDTH of 1 to 8 bytes",
			word);
	int index = arch_reg_by_dwarf(support->arch, (int64_t)number);

	if (index > REG_PC) {
		regset_add(&support->regs, index);
		/* A part of sp is no frame. */
		support->masks[index] =
			reg_mask(&support->arch->regs[index]) &
			size_mask(index == REG_SP ? MAX(width, support->arch->word_size) : width);
		if (width < support->arch->word_size &&
		    support->masks[index] != reg_mask(&support->arch->regs[index]))
			regset_add(&support->partial, index);
	}
	return true;
}

/* Targets, layouts and keys of a later release are passed over. */
static bool read_arch(struct description *description, const char *value, struct fc_error *err)
{
	g_auto(GStrv) words = text_split_list(value);
	struct arch_support support = {.arch = words[0] ? arch_by_name(words[0]) : NULL,
				       .regs = regset_of(REG_PC)};

	if (!support.arch)
		return true;
	support.masks[REG_PC] = UINT64_MAX;
	for (size_t i = 1; words[i]; i++) {
		if (!read_register(&support, words[i], err))
			return false;
	}
	g_array_append_val(description->supported, support);
	return true;
}

static bool read_query(struct description *description, const char *value, struct fc_error *err)
{
	g_auto(GStrv) words = text_split_list(value);
	struct query query = {0};

	if (g_strv_length(words) != 4 || !text_to_number(words[2], UINT64_MAX, &query.argument) ||
	    !text_to_number(words[3], UINT64_MAX, &query.result))
		return error_set(
			err, "a query is TARGET NAME ARGUMENT RESULT, with two unsigned numbers");
	query.arch = arch_by_name(words[0]);
	if (query.arch && g_strlcpy(query.name, words[1], sizeof(query.name)) < sizeof(query.name))
		g_array_append_val(description->queries, query);
	return true;
}

/* A table of a later release would decide rows that we cannot see, so it is not passed over. */
static bool read_tables(struct description *description, const char *value, struct fc_error *err)
{
	g_auto(GStrv) words = text_split_list(value);
	g_autofree char *all = tables_text(ALL_TABLES);

	description->tables = 0;
	for (char **word = words; *word; word++) {
		if (!tables_add(&description->tables, *word))
			return error_set(err,
					 "'%s' is no table, or is named twice; the tables are %s",
					 *word, all);
	}
	return description->tables || error_set(err, "it names no table; the tables are %s", all);
}

static bool read_stack_bytes(struct description *description, const char *value,
			     struct fc_error *err)
{
	uint64_t bytes;

	if (!text_to_number(value, INT32_MAX, &bytes) || !bytes)
		return error_set(err, "'%s' is no number of bytes above 0", value);
	description->stack_bytes = bytes;
	return true;
}

/* Words of the form [TARGET:]OFFSET. A target that is named has only the offsets given for it. */
static bool read_lookup_pcs(struct description *description, const char *value,
			    struct fc_error *err)
{
	g_auto(GStrv) words = text_split_list(strcmp(value, "yes") == 0 ? "1" : value);

	description->gives_lookup_pcs = strcmp(value, "yes") == 0 || strpbrk(value, "123456789");
	for (guint i = 0; i < description->supported->len; i++) {
		struct arch_support *support =
			&g_array_index(description->supported, struct arch_support, i);
		unsigned own = 0, common = 0;

		for (char **word = words; description->gives_lookup_pcs && *word; word++) {
			const char *colon = strchr(*word, ':');
			g_autofree char *target = colon ? g_strndup(*word, colon - *word) : NULL;
			uint64_t offset;

			if (!text_to_number(colon ? colon + 1 : *word, MAX_LOOKUP_OFFSET,
					    &offset) ||
			    !offset)
				return error_set(err,
						 "'%s' is not an offset of 1 to %d bytes, with an "
						 "optional TARGET: before it",
						 *word, MAX_LOOKUP_OFFSET);
			if (!target)
				common |= 1U << offset;
			else if (arch_by_name(target) == support->arch)
				own |= 1U << offset;
		}
		support->lookup_offsets = own ?: common;
	}
	return true;
}

/* These go into reports and file names. */
static bool read_name(char **field, const char *value, struct fc_error *err)
{
	if (!*value || *value == '.' ||
	    value[strspn(value, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+-~")])
		return error_set(err, "'%s' may hold only letters, digits and . _ + - ~", value);
	g_free(*field);
	*field = g_strdup(value);
	return true;
}

static bool read_field(struct description *description, const char *key, const char *value,
		       struct fc_error *err)
{
	if (strcmp(key, "name") == 0)
		return read_name(&description->name, value, err);
	if (strcmp(key, "version") == 0)
		return read_name(&description->version, value, err);
	if (strcmp(key, "host") == 0)
		return read_name(&description->host, value, err);
	if (strcmp(key, "arch") == 0)
		return read_arch(description, value, err);
	if (strcmp(key, "query") == 0)
		return read_query(description, value, err);
	if (strcmp(key, "medium") == 0)
		return description_set_medium(description, value) ||
		       error_set(err, "the medium is sample, debugger, core or process, not '%s'",
				 value);
	if (strcmp(key, "tables") == 0)
		return read_tables(description, value, err);
	if (strcmp(key, "stack-bytes") == 0)
		return read_stack_bytes(description, value, err);
	if (strcmp(key, "protocol") == 0 && strcmp(value, "1") != 0)
		return error_set(err, "it speaks protocol %s, and this framecheck speaks %d", value,
				 PROTOCOL_VERSION);
	if (strcmp(key, "stop-reasons") == 0)
		description->gives_stop_reasons = strcmp(value, "yes") == 0;
	if (strcmp(key, "interrupted") == 0)
		description->marks_interrupted = strcmp(value, "yes") == 0;
	if (strcmp(key, "tracker") == 0)
		description->has_tracker = strcmp(value, "yes") == 0;
	if (strcmp(key, "batches") == 0)
		description->takes_batches = strcmp(value, "yes") == 0;
	if (strcmp(key, "loaded") == 0)
		g_ptr_array_add(description->loaded, g_strdup(value));
	if (strcmp(key, "layouts") == 0) {
		g_auto(GStrv) words = text_split_list(value);

		description->layouts = 0;
		for (size_t i = 0; words[i]; i++)
			layout_set_add(&description->layouts, words[i], err);
	}
	return true;
}

bool description_init(struct description *description, struct cursor text, struct fc_error *err)
{
	g_autofree char *copy = g_strndup(text.left ? (const char *)text.at : "", text.left);
	g_auto(GStrv) lines = g_strsplit(copy, "\n", -1);

	*description = (struct description){
		.layouts = ALL_LAYOUTS,
		.tables = USUAL_TABLES,
		.loaded = g_ptr_array_new_with_free_func(g_free),
		.supported = g_array_new(FALSE, FALSE, sizeof(struct arch_support)),
		.queries = g_array_new(FALSE, FALSE, sizeof(struct query)),
	};
	if (!g_str_has_prefix(copy, "protocol="))
		return error_set(err, "DESCRIPTION must start with the line protocol=%d",
				 PROTOCOL_VERSION);
	for (size_t i = 0; lines[i]; i++) {
		g_auto(GStrv) field = g_strsplit(g_strstrip(lines[i]), "=", 2);

		if (field[0] && !field[1])
			return error_set(err, "DESCRIPTION line %zu is not key=value", i + 1);
		if (field[0] && !read_field(description, field[0], field[1], err))
			return error_prefix(err, "DESCRIPTION line %zu", i + 1);
	}
	/* This key is about the targets, which may be declared after it. */
	for (size_t i = 0; lines[i]; i++) {
		if (g_str_has_prefix(lines[i], "lookup-pcs=") &&
		    !read_lookup_pcs(description, strchr(lines[i], '=') + 1, err))
			return error_prefix(err, "DESCRIPTION line %zu", i + 1);
	}
	for (guint i = 0; i < description->supported->len; i++) {
		struct arch_support *support =
			&g_array_index(description->supported, struct arch_support, i);

		support->gives_stop_reasons = description->gives_stop_reasons;
		support->marks_interrupted = description->marks_interrupted;
		support->medium = description->medium;
	}
	return description->name || error_set(err, "DESCRIPTION has no name= line");
}

void description_deinit(struct description *description)
{
	g_free(description->name);
	g_free(description->version);
	g_free(description->host);
	g_clear_pointer(&description->loaded, g_ptr_array_unref);
	g_clear_pointer(&description->supported, g_array_unref);
	g_clear_pointer(&description->queries, g_array_unref);
}

const struct arch_support *description_arch(const struct description *description,
					    const struct arch *arch)
{
	for (guint i = 0; i < description->supported->len; i++) {
		const struct arch_support *support =
			&g_array_index(description->supported, struct arch_support, i);

		if (support->arch == arch)
			return support;
	}
	return NULL;
}

static const char *const ability_names[] = {"stop-reasons", "interrupted", "tracker"};

unsigned description_abilities(const struct description *description)
{
	return description->gives_stop_reasons | description->marks_interrupted << 1 |
	       description->has_tracker << 2;
}

bool description_add_ability(struct description *description, const char *name)
{
	bool *const flags[ARRAY_LEN(ability_names)] = {&description->gives_stop_reasons,
						       &description->marks_interrupted,
						       &description->has_tracker};
	const int index = text_find_name(ability_names, ARRAY_LEN(ability_names), name);

	if (index >= 0)
		*flags[index] = true;
	return index >= 0;
}

char *abilities_text(unsigned abilities)
{
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < ARRAY_LEN(ability_names); i++) {
		if (abilities >> i & 1)
			g_string_append_printf(text, "%s%s", text->len ? " " : "",
					       ability_names[i]);
	}
	return g_string_free(text, FALSE);
}

bool description_set_medium(struct description *description, const char *name)
{
	const int medium = text_find_name(medium_names, MEDIUM_COUNT, name);

	description->medium = MAX(medium, 0);
	return medium >= 0;
}

char *tables_text(table_order order)
{
	GString *text = g_string_new(NULL);

	tables_each (kind, order)
		g_string_append_printf(text, "%s%s", text->len ? " " : "",
				       table_formats[kind]->name);
	return g_string_free(text, FALSE);
}

#include "harness/known/entries.h"

#include "harness/base/inifile.h"
#include "harness/base/text.h"
#include "harness/known/hosts.h"
#include "harness/known/names.h"
#include "harness/results/reglist.h"
#include "harness/subject/crash.h"
#include "harness/tables/table.h"

const char *const known_key_names[KNOWN_KEYS] = {
	"unwinder", "version",	"host",	  "requirement", "arch",      "layout",	 "case",  "verdict",
	"evidence", "table",	"module", "function",	 "register",  "offsets", "frame", "signal",
	"crash-in", "optional", "kind",	  "fixed-in",	 "confirmed", "reason"};

static void entry_destroy(void *data)
{
	struct known_entry *entry = data;

	for (int key = 0; key < KNOWN_KEYS; key++)
		g_ptr_array_unref(entry->words[key]);
	g_ptr_array_unref(entry->settings);
	g_array_unref(entry->causes);
	g_free(entry->regs);
	g_free(entry);
}

GPtrArray *known_create(void)
{
	return g_ptr_array_new_with_free_func(entry_destroy);
}

/* "0x10" or "0x10..0x2c", as reports print them. */
static bool parse_offsets(const char *word, struct address_range *range)
{
	g_auto(GStrv) ends = g_strsplit(word + (*word == '+'), "..", 2);

	return ends[0] && text_to_number(ends[0], UINT64_MAX, &range->first) &&
	       text_to_number(ends[1] ? ends[1] : ends[0], UINT64_MAX, &range->last) &&
	       range->first <= range->last;
}

/* "0", "1-3" or "1-end" */
static bool parse_frames(const char *word, struct address_range *range)
{
	g_auto(GStrv) ends = g_strsplit(word, "-", 2);

	range->last = INT32_MAX;
	return ends[0] && text_to_number(ends[0], INT32_MAX, &range->first) &&
	       ((ends[1] && g_ascii_strcasecmp(ends[1], "end") == 0) ||
		text_to_number(ends[1] ?: ends[0], INT32_MAX, &range->last)) &&
	       range->first <= range->last;
}

/* A name, a range such as r4-r9, or a pattern. False if it names none of ARCH's. */
static bool add_registers(struct regset *regs, const struct arch *arch, const char *word)
{
	bool any = reglist_add(arch, word, regs);

	for (int reg = 0; reg < arch->reg_count; reg++) {
		if (register_name_matches(word, arch, reg)) {
			regset_add(regs, reg);
			any = true;
		}
	}
	return any;
}

static bool take_word(struct known_entry *entry, const struct known_form *form, enum known_key key,
		      const char *word, struct fc_error *err)
{
	g_autofree char *lower = g_ascii_strdown(word, -1);
	g_autofree char *kinds = text_join_names(form->kinds, form->kind_count);
	struct address_range range;
	struct features cause = {0};
	const int kind = text_find_name(form->kinds, form->kind_count, word);
	bool any = false;

	g_ptr_array_add(entry->words[key], g_strdup(word));
	switch (key) {
	case KNOWN_REQUIREMENT:
		if (*word == '+' || g_str_has_suffix(word, "+"))
			return error_set(
				err,
				"join requirements that hold together without blanks, as in a+b");
		return features_parse(&cause, word, err) &&
		       (features_any(&cause) ? !!g_array_append_val(entry->causes, cause)
					     : error_set(err, "a requirement is empty; 'framecheck "
							      "requirements' lists them"));
	case KNOWN_HOST:
		return host_word_check(lower, err);
	case KNOWN_FRAME:
		return parse_frames(word, &range) ||
		       error_set(err, "'%s' is no frame; write 0, 1-3 or 1-end", word);
	case KNOWN_SIGNAL:
		return crash_signal_named(word) ||
		       error_set(err, "unknown signal '%s'; write one such as SIGSEGV", word);
	case KNOWN_KIND:
		return g_strv_contains((const char *[]){"defect", "missing-feature",
							"recommendation", NULL},
				       lower) ||
		       error_set(err,
				 "unknown kind '%s'; use defect, missing-feature or recommendation",
				 word);
	case KNOWN_ARCH:
		return arch_by_name(lower) ||
		       error_set(err, "unknown architecture '%s'; 'framecheck doctor' lists them",
				 word);
	case KNOWN_LAYOUT:
	case KNOWN_CASE:
		return settings_choose(entry->settings, form->settings, word, key == KNOWN_CASE,
				       err);
	case KNOWN_VERDICT:
	case KNOWN_EVIDENCE:
		entry->kinds |= kind >= 0 ? 1U << kind : 0;
		return kind >= 0 || error_set(err, "unknown %s '%s'; use one of %s",
					      known_key_names[key], word, kinds);
	case KNOWN_TABLE:
		return tables_add(&(table_order){0}, word) ||
		       strcmp(lower + (*lower == '.'), "eh_frame_hdr") == 0 ||
		       error_set(err,
				 "unknown table '%s'; use eh_frame, eh_frame_hdr, debug_frame, "
				 "exidx or sframe",
				 word);
	case KNOWN_REGISTER:
		for (size_t i = 0; i < arch_count; i++)
			any |= add_registers(&entry->regs[i], arches[i], word);
		return any ||
		       error_set(err, "no target has a register '%s'; copy the name from a report",
				 word);
	case KNOWN_OFFSETS:
		return parse_offsets(word, &range) ||
		       error_set(err, "'%s' is no range of offsets; write 0x10 or 0x10..0x2c",
				 word);
	case KNOWN_OPTIONAL:
		entry->optional = strcmp(lower, "yes") == 0;
		return entry->optional || strcmp(lower, "no") == 0 ||
		       error_set(err, "'optional' is yes or no, not '%s'; write one of those",
				 word);
	default:
		return true;
	}
}

static bool is_balanced(const char *word, char open, char close)
{
	int depth = 0;

	for (const char *at = word; *at; at++)
		depth += (*at == open) - (*at == close);
	return depth == 0;
}

/* Whether WORD looks like a piece of a C++ name that a blank or a comma has cut up. */
static bool is_piece_of_name(const char *word)
{
	static const char *const keywords[] = {"operator", "const", "void", "bool",
					       "char",	   "int",   "long", "unsigned",
					       "&",	   "&&",    NULL};

	return !is_balanced(word, '(', ')') || g_strv_contains(keywords, word) ||
	       (!is_balanced(word, '<', '>') && !strstr(word, "operator")) ||
	       g_str_has_suffix(word, "::operator");
}

/* A word that was not meant as a pattern can hide any finding, so doubt is an error. */
static bool check_unquoted(enum known_key key, const char *word, const char *value,
			   bool is_only_word, struct fc_error *err)
{
	if (key != KNOWN_MODULE && key != KNOWN_FUNCTION)
		return true;
	if (strchr(word, ';') || g_str_has_prefix(word, "//") || strcmp(word, "/*") == 0)
		return error_set(
			err, "'%s' would be a pattern; start a comment with #, or quote it", word);
	if (strchr(word, '"'))
		return error_set(err, "'%s' has a quote inside it; quote the whole pattern", word);
	if (key == KNOWN_FUNCTION && is_piece_of_name(word))
		return error_set(err, "'%s' would be a pattern of its own; quote the name: \"%s\"",
				 word, value);
	return is_only_word || word[strspn(word, "*")] ||
	       error_set(err, "the lone %s would match every %s; quote the name that it belongs to",
			 word, known_key_names[key]);
}

/* Words are parted by blanks or commas, unless quoted; a # starts a comment. */
static bool take_words(struct known_entry *entry, const struct known_form *form, enum known_key key,
		       const char *value, struct fc_error *err)
{
	static const char separators[] = " \t,";
	const guint before = entry->words[key]->len;

	for (const char *at = value; *(at += strspn(at, separators)) && *at != '#';) {
		const bool quoted = *at == '"' || *at == '\'';
		const char *end = quoted ? strchr(at + 1, *at) : at + strcspn(at, separators);

		if (!end)
			return error_set(err, "the quote is never closed; add a %c", *at);
		g_autofree char *word = g_strndup(at + quoted, (size_t)(end - at - quoted));
		const char *next = end + quoted + strspn(end + quoted, separators);

		if (quoted && next == end + 1 && *next && *next != '#')
			return error_set(err, "'%s' follows a quote; quote the whole pattern",
					 next);
		if (!quoted &&
		    !check_unquoted(key, word, value, at == value && (!*next || *next == '#'), err))
			return false;
		/* People also quote a whole list. Only a C++ name has commas of its own. */
		g_auto(GStrv) parts = g_strsplit(word, ",", strpbrk(word, "(<") ? 1 : -1);

		for (char **part = parts; *part; part++) {
			if (!take_word(entry, form, key, g_strstrip(*part), err))
				return false;
		}
		at = end + quoted;
	}
	return entry->words[key]->len > before ||
	       error_set(err, "'%s' has no value; give one or remove the line",
			 known_key_names[key]);
}

static bool take_field(struct known_entry *entry, const struct known_form *form,
		       const struct ini_field *field, struct fc_error *err)
{
	const char *allowed[KNOWN_KEYS] = {NULL};

	for (int key = 0; key < KNOWN_KEYS; key++)
		allowed[key] =
			key == KNOWN_REASON || form->keys >> key & 1 ? known_key_names[key] : NULL;
	const int key = text_find_name(allowed, KNOWN_KEYS, field->key);
	g_autofree char *names = text_join_names(allowed, KNOWN_KEYS);

	if (key < 0)
		return error_set(err, "unknown key '%s'; use %s", field->key, names);
	if (entry->lines[key] && (key == KNOWN_REASON || !form->keys_repeat))
		return error_set(
			err, "'%s' was already given on line %u; start each entry with a [heading]",
			field->key, entry->lines[key]);
	entry->lines[key] = field->line;
	if (key == KNOWN_REASON)
		entry->reason = g_intern_string(field->value);
	return key >= KNOWN_CONFIRMED || take_words(entry, form, key, field->value, err);
}

static bool read_entry(GPtrArray *entries, const char *path, const struct ini_section *section,
		       const struct known_form *form, struct fc_error *err)
{
	g_autofree char *place = g_strdup_printf("%s:%u", path, section->line);
	struct known_entry *entry = g_new(struct known_entry, 1);

	*entry = (struct known_entry){.title = g_intern_string(section->title),
				      .reason = "",
				      .place = g_intern_string(place),
				      .first_line = section->line,
				      .last_line = section->last_line,
				      .settings = g_ptr_array_new(),
				      .causes = g_array_new(FALSE, FALSE, sizeof(struct features)),
				      .regs = g_new0(struct regset, arch_count)};
	for (int key = 0; key < KNOWN_KEYS; key++)
		entry->words[key] = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(entries, entry);
	for (guint i = 0; i < section->fields->len; i++) {
		const struct ini_field *field =
			&g_array_index(section->fields, struct ini_field, i);

		if (!take_field(entry, form, field, err))
			return error_prefix(err, "%s:%u", path, field->line);
	}
	return *entry->reason ||
	       error_set(err, "%s: this entry has no 'reason'; add reason = ...", place);
}

bool known_read(GPtrArray *entries, const char *path, const struct known_form *form,
		struct fc_error *err)
{
	g_autoptr(GPtrArray) sections = inifile_read(path, err);

	for (guint i = 0; sections && i < sections->len; i++) {
		if (!read_entry(entries, path, sections->pdata[i], form, err))
			return false;
	}
	return sections;
}

static bool word_matches(enum known_key key, const char *word, const struct known_facts *facts)
{
	struct address_range range;

	switch (key) {
	case KNOWN_ARCH:
		return g_ascii_strcasecmp(word, facts->arch->name) == 0;
	case KNOWN_VERDICT:
	case KNOWN_EVIDENCE:
		return g_ascii_strcasecmp(word, facts->kind) == 0;
	case KNOWN_TABLE:
		return facts->table && g_ascii_strcasecmp(word + (*word == '.'), facts->table) == 0;
	case KNOWN_MODULE:
		return module_name_matches(word, facts->module);
	case KNOWN_FUNCTION:
		return facts->function_matches(facts->function, word);
	case KNOWN_OFFSETS:
		return parse_offsets(word, &range) && range.first <= facts->offsets.first &&
		       facts->offsets.last <= range.last;
	default: /* the entry has these as sets */
		return true;
	}
}

static bool key_matches(const struct known_entry *entry, enum known_key key,
			const struct known_facts *facts)
{
	for (guint i = 0; i < entry->words[key]->len; i++) {
		if (word_matches(key, entry->words[key]->pdata[i], facts))
			return true;
	}
	return !entry->words[key]->len;
}

static size_t index_of(const struct arch *arch)
{
	size_t index = 0;

	while (arches[index] != arch)
		index++;
	return index;
}

bool known_applies_to(const struct known_entry *entry, const struct arch *arch)
{
	return !(entry->ruled_out >> index_of(arch) & 1) &&
	       key_matches(entry, KNOWN_ARCH, &(struct known_facts){.arch = arch});
}

struct regset known_regs(const struct known_entry *entry, const struct arch *arch)
{
	return entry->regs[index_of(arch)];
}

bool known_names(const struct known_entry *entry, enum known_key key, const char *name)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);

	for (guint i = 0; i < entry->words[key]->len; i++) {
		g_autofree char *pattern = g_ascii_strdown(entry->words[key]->pdata[i], -1);

		if (g_pattern_match_simple(pattern, lower))
			return true;
	}
	return !entry->words[key]->len;
}

bool known_covers_place(const struct known_entry *entry, const struct known_facts *facts)
{
	return key_matches(entry, KNOWN_MODULE, facts) && key_matches(entry, KNOWN_FUNCTION, facts);
}

static bool event_matches(enum known_key key, const char *word, size_t frame, const char *detail)
{
	struct address_range range;

	if (key == KNOWN_FRAME)
		return parse_frames(word, &range) && range.first <= frame && frame <= range.last;
	return key == KNOWN_SIGNAL ? crash_has_signal(detail, crash_signal_named(word))
				   : crash_lies_in(detail, word);
}

bool known_covers_event(const struct known_entry *entry, size_t frame, const char *detail)
{
	for (enum known_key key = KNOWN_FRAME; key <= KNOWN_CRASH_IN; key++) {
		/* The last two keys say nothing of an entry's other verdicts. */
		bool matches = !entry->words[key]->len || (key != KNOWN_FRAME && !detail);

		for (guint i = 0; !matches && i < entry->words[key]->len; i++)
			matches = event_matches(key, entry->words[key]->pdata[i], frame, detail);
		if (!matches)
			return false;
	}
	return true;
}

bool known_covers(const struct known_entry *entry, const struct known_facts *facts)
{
	for (int key = 0; key < KNOWN_KEYS; key++) {
		if (!key_matches(entry, key, facts))
			return false;
	}
	return (!entry->settings->len || g_ptr_array_find(entry->settings, facts->setting, NULL)) &&
	       (!entry->lines[KNOWN_REGISTER] ||
		(facts->reg >= 0 && regset_has(known_regs(entry, facts->arch), facts->reg)));
}

#include "harness/audit/suppressions.h"

#include "harness/audit/names.h"
#include "harness/base/inifile.h"
#include "harness/base/text.h"

static const char *const key_names[SUPPRESS_KEY_COUNT] = {
	"evidence", "arch", "module", "function", "register", "offsets", "reason"};

static void suppression_destroy(void *data)
{
	struct suppression *suppression = data;

	for (size_t i = 0; i < ARRAY_LEN(suppression->words); i++)
		g_ptr_array_unref(suppression->words[i]);
	g_free(suppression->title);
	g_free(suppression->reason);
	g_free(suppression->place);
	g_free(suppression);
}

GPtrArray *suppressions_create(void)
{
	return g_ptr_array_new_with_free_func(suppression_destroy);
}

/* "0x10" or "0x10..0x2c", as reports print them. */
static bool parse_offsets(const char *word, struct address_range *range)
{
	g_auto(GStrv) ends = g_strsplit(word + (*word == '+'), "..", 2);

	return ends[0] && text_to_number(ends[0], UINT64_MAX, &range->first) &&
	       text_to_number(ends[1] ? ends[1] : ends[0], UINT64_MAX, &range->last) &&
	       range->first <= range->last;
}

static bool names_any_register(const char *word)
{
	for (size_t i = 0; i < arch_count; i++) {
		for (int reg = 0; reg < arches[i]->reg_count; reg++) {
			if (register_name_matches(word, arches[i], reg))
				return true;
		}
	}
	return false;
}

static bool check_word(enum suppression_key key, const char *word, struct fc_error *err)
{
	g_autofree char *lower = g_ascii_strdown(word, -1);
	struct address_range range;

	if (key == SUPPRESS_EVIDENCE && text_find_name(fault_names, FAULT_KIND_COUNT, word) < 0) {
		g_autofree char *names = text_join_names(fault_names, FAULT_KIND_COUNT);

		return error_set(err, "unknown evidence '%s'; use %s", word, names);
	}
	if (key == SUPPRESS_ARCH && !arch_by_name(lower))
		return error_set(err, "unknown architecture '%s'; 'framecheck doctor' lists them",
				 word);
	if (key == SUPPRESS_REGISTER && !names_any_register(word))
		return error_set(err, "no target has a register '%s'; copy the name from a report",
				 word);
	if (key == SUPPRESS_OFFSETS && !parse_offsets(word, &range))
		return error_set(err, "'%s' is no range of offsets; write 0x10 or 0x10..0x2c",
				 word);
	return true;
}

/* People also quote a whole list. Only a C++ name has commas of its own. */
static bool add_word(GPtrArray *words, enum suppression_key key, const char *word,
		     struct fc_error *err)
{
	g_auto(GStrv) parts = g_strsplit(word, ",", strpbrk(word, "(<") ? 1 : -1);

	for (char **part = parts; *part; part++) {
		if (!check_word(key, g_strstrip(*part), err))
			return false;
		g_ptr_array_add(words, g_strdup(*part));
	}
	return true;
}

/* Words are parted by blanks or commas, unless quoted; a # starts a comment. */
static bool add_words(GPtrArray *words, enum suppression_key key, const char *value,
		      struct fc_error *err)
{
	static const char separators[] = " \t,";
	const guint before = words->len;

	for (const char *at = value; *(at += strspn(at, separators)) && *at != '#';) {
		const bool quoted = *at == '"' || *at == '\'';
		const char *end = quoted ? strchr(at + 1, *at) : at + strcspn(at, separators);

		if (!end)
			return error_set(err, "the quote is never closed; add a %c", *at);
		g_autofree char *word = g_strndup(at + quoted, (size_t)(end - at - quoted));

		if (!add_word(words, key, word, err))
			return false;
		at = end + quoted;
	}
	return words->len > before ||
	       error_set(err, "%s has no value; give one or remove the line", key_names[key]);
}

static bool add_field(struct suppression *suppression, const struct ini_field *field,
		      struct fc_error *err)
{
	const int key = text_find_name(key_names, SUPPRESS_KEY_COUNT, field->key);

	if (key < 0) {
		g_autofree char *names = text_join_names(key_names, SUPPRESS_KEY_COUNT);

		return error_set(err, "unknown key '%s'; use %s", field->key, names);
	}
	if (key != SUPPRESS_REASON)
		return add_words(suppression->words[key], key, field->value, err);
	if (suppression->reason)
		return error_set(err, "a second reason; start each entry with a [heading]");
	suppression->reason = g_strdup(field->value);
	return true;
}

static bool add_entry(GPtrArray *suppressions, const char *path, const struct ini_section *section,
		      struct fc_error *err)
{
	struct suppression *suppression = g_new0(struct suppression, 1);

	suppression->title = g_strdup(section->title);
	suppression->place = g_strdup_printf("%s:%u", path, section->line);
	for (size_t i = 0; i < ARRAY_LEN(suppression->words); i++)
		suppression->words[i] = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(suppressions, suppression);
	for (guint i = 0; i < section->fields->len; i++) {
		const struct ini_field *field =
			&g_array_index(section->fields, struct ini_field, i);

		if (!add_field(suppression, field, err))
			return error_prefix(err, "%s:%u", path, field->line);
	}
	if (!suppression->words[SUPPRESS_MODULE]->len &&
	    !suppression->words[SUPPRESS_FUNCTION]->len)
		return error_set(err,
				 "%s: [%s] would hide findings anywhere; add a module or function",
				 suppression->place, section->title);
	if (!suppression->reason || !*suppression->reason)
		return error_set(err, "%s: [%s] gives no reason; add reason = ...",
				 suppression->place, section->title);
	return true;
}

bool suppressions_read(GPtrArray *suppressions, const char *path, struct fc_error *err)
{
	g_autoptr(GPtrArray) sections = inifile_read(path, err);

	for (guint i = 0; sections && i < sections->len; i++) {
		if (!add_entry(suppressions, path, sections->pdata[i], err))
			return false;
	}
	return sections;
}

static bool word_matches(enum suppression_key key, const char *word,
			 const struct audit_finding *finding)
{
	const struct function *function = finding->function;
	struct address_range range;

	switch (key) {
	case SUPPRESS_EVIDENCE:
		return g_ascii_strcasecmp(word, fault_names[finding->fault.kind]) == 0;
	case SUPPRESS_ARCH:
		return g_ascii_strcasecmp(word, function->code->arch->name) == 0;
	case SUPPRESS_MODULE:
		return module_name_matches(word, function->code->path);
	case SUPPRESS_FUNCTION:
		return function_matches(function, word);
	case SUPPRESS_REGISTER:
		return finding->fault.reg != NO_REGISTER &&
		       register_name_matches(word, function->code->arch, finding->fault.reg);
	default:
		return parse_offsets(word, &range) &&
		       range.first <= finding->range.first - function->start &&
		       finding->range.last - function->start <= range.last;
	}
}

static bool covers(const struct suppression *suppression, const struct audit_finding *finding)
{
	/* Accepting a function's faults does not excuse it from running. */
	if (finding->fault.kind == FAULT_NOT_RUN && !suppression->words[SUPPRESS_EVIDENCE]->len)
		return false;
	for (enum suppression_key key = 0; key < SUPPRESS_REASON; key++) {
		const GPtrArray *words = suppression->words[key];
		bool matched = !words->len;

		for (guint i = 0; !matched && i < words->len; i++)
			matched = word_matches(key, words->pdata[i], finding);
		if (!matched)
			return false;
	}
	return true;
}

const struct suppression *suppressions_match(GPtrArray *suppressions,
					     const struct audit_finding *finding)
{
	const struct suppression *first = NULL;

	for (guint i = suppressions->len; i-- > 0;) {
		struct suppression *suppression = suppressions->pdata[i];

		if (covers(suppression, finding)) {
			suppression->used = true;
			first = suppression;
		}
	}
	return first;
}

bool suppression_is_unused(const struct suppression *suppression, const struct audit *audit)
{
	const GPtrArray *names = suppression->words[SUPPRESS_ARCH];
	bool applies = !names->len;

	for (guint i = 0; i < audit->recordings->len; i++) {
		const struct arch *arch =
			g_array_index(audit->recordings, struct audited_recording, i).arch;

		for (guint k = 0; k < names->len; k++)
			applies |= g_ascii_strcasecmp(names->pdata[k], arch->name) == 0;
	}
	return applies && !suppression->used;
}

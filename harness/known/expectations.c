#include "harness/known/expectations.h"

#include "harness/base/text.h"
#include "harness/known/hosts.h"
#include "harness/results/reglist.h"

static bool check_registers(const struct known_entry *entry, struct fc_error *err)
{
	const GPtrArray *words = entry->words[KNOWN_REGISTER];

	const enum verdict verdict = __builtin_ctz(entry->kinds);

	if (!expectation_is_by_cause(entry) && verdict_names_register(verdict) != (words->len > 0))
		return error_set(err, "a %s entry %s 'register'", verdict_names[verdict],
				 words->len ? "takes no" : "needs a");
	for (guint i = 0; i < words->len; i++) {
		bool known = false;

		for (size_t j = 0; j < arch_count; j++)
			known |= known_applies_to(entry, arches[j]) &&
				 reglist_add(arches[j], words->pdata[i], &(struct regset){0});
		if (!known)
			return error_set(err, "no architecture of this entry has a register '%s'",
					 (char *)words->pdata[i]);
	}
	return true;
}

/* *LINE is where the mistake is. */
static bool check_entry(const struct known_entry *entry, bool drafts_allowed, unsigned *line,
			struct fc_error *err)
{
	const bool by_cause = expectation_is_by_cause(entry);
	const char *missing = !by_cause && !entry->lines[KNOWN_ARCH] ? "arch"
			      : !by_cause && !entry->settings->len   ? "layout"
			      : !entry->lines[KNOWN_VERDICT]	     ? "verdict"
								     : NULL;

	*line = entry->first_line;
	if (missing)
		return error_set(err, "this entry has no '%s'", missing);
	*line = entry->lines[KNOWN_VERDICT];
	if (entry->kinds & (1U << VERDICT_UNDECLARED | 1U << VERDICT_REGRESSED))
		return error_set(err, "no entry excuses declaring less, or fewer extras; "
				      "'framecheck expect' pins them as they are now");
	if (!by_cause && entry->words[KNOWN_VERDICT]->len > 1)
		return error_set(err, "an entry has one verdict unless it names a 'requirement'; "
				      "write one for each");
	*line = entry->lines[KNOWN_SIGNAL] ?: entry->lines[KNOWN_CRASH_IN];
	if (*line && !(entry->kinds >> VERDICT_CRASH & 1))
		return error_set(err, "only a crash has a signal and a function; add 'crash' to "
				      "the verdicts, or remove this line");
	*line = entry->lines[KNOWN_REASON];
	if (!drafts_allowed && g_ascii_strcasecmp(entry->reason, UNWRITTEN_REASON) == 0)
		return error_set(err,
				 "the reason is still " UNWRITTEN_REASON
				 "; trace the cause with 'framecheck explain' and write it here");
	*line = entry->lines[KNOWN_REGISTER] ?: entry->first_line;
	return check_registers(entry, err);
}

static bool read_entries(struct expectations *expectations, const GPtrArray *settings,
			 bool drafts_allowed, struct fc_error *err)
{
	const struct known_form form = {.keys = ~(1U << KNOWN_EVIDENCE | 1U << KNOWN_OFFSETS),
					.kinds = verdict_names,
					.kind_count = FAULT_KINDS,
					.settings = settings};
	unsigned line;

	if (!known_read(expectations->all, expectations->path, &form, err))
		return false;
	for (guint i = 0; i < expectations->all->len; i++) {
		if (!check_entry(expectations->all->pdata[i], drafts_allowed, &line, err))
			return error_prefix(err, "%s:%u", expectations->path, line);
	}
	return true;
}

static bool has_file(const char *stem, const char *suffix)
{
	g_autofree char *path = g_strconcat(stem, suffix, NULL);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* NAME.HOST, or plain NAME for a file that holds on every host. */
static char *choose_stem(const char *folder, const struct unwinder *unwinder, const char *suffix)
{
	g_autofree char *any_host = g_build_filename(folder, unwinder->name, NULL);
	g_autofree char *one_host = g_strconcat(any_host, ".", unwinder_host(unwinder), NULL);

	return g_strdup(has_file(one_host, suffix) ||
					(unwinder->is_libdw && !has_file(any_host, suffix))
				? one_host
				: any_host);
}

/* A version, and a host or NULL. */
struct edition {
	char *version;
	const char *host;
};

/* The same host first; then the newest version up to OWN, or else the oldest after it. */
static bool is_nearer(const struct edition *a, const struct edition *b, const struct edition *own)
{
	const bool a_here = !a->host || !strcmp(a->host, own->host),
		   b_here = !b->host || !strcmp(b->host, own->host);
	const bool is_numbered = g_ascii_isdigit(*own->version);
	const bool a_before = !is_numbered || strverscmp(a->version, own->version) <= 0,
		   b_before = !is_numbered || strverscmp(b->version, own->version) <= 0;
	const int order = strverscmp(a->version, b->version) ?: g_strcmp0(a->host, b->host);

	return a_here != b_here	      ? a_here
	       : a_before != b_before ? a_before
	       : a_before	      ? order > 0
				      : order < 0;
}

/* Among the editions of entry point NAME that have pins in FOLDER. Its version is NULL if there is
 * none. */
static struct edition nearest_edition(const char *folder, const char *name,
				      const struct edition *own)
{
	g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
	g_autofree char *prefix = g_strconcat(name, "@", NULL);
	struct edition best = {0};

	for (const char *file; dir && (file = g_dir_read_name(dir));) {
		if (!g_str_has_prefix(file, prefix) || !g_str_has_suffix(file, ".pins"))
			continue;
		g_autofree char *version = g_strndup(
			file + strlen(prefix), strlen(file) - strlen(prefix) - strlen(".pins"));
		char *dot = strrchr(version, '.');
		const struct arch *host = dot ? arch_by_name(dot + 1) : NULL;
		const struct edition edition = {.version = version,
						.host = host ? host->name : NULL};

		if (host)
			*dot = '\0';
		if (best.version && !is_nearer(&edition, &best, own))
			continue;
		g_free(best.version);
		best = (struct edition){.version = g_steal_pointer(&version), .host = edition.host};
	}
	return best;
}

static void choose_files(struct expectations *expectations, const char *folder,
			 const struct unwinder *unwinder)
{
	g_autofree char *own = choose_stem(folder, unwinder, ".expect");
	g_autofree char *subject = g_build_filename(folder, unwinder->subject, NULL);

	expectations->is_catalogue = !has_file(own, ".expect") && has_file(subject, ".expect");
	g_autofree char *pins =
		expectations->is_catalogue ? choose_stem(folder, unwinder, ".pins") : g_strdup(own);

	expectations->path =
		g_strconcat(expectations->is_catalogue ? subject : own, ".expect", NULL);
	expectations->pins_path = g_strconcat(pins, ".pins", NULL);
	expectations->exists = has_file(expectations->path, "");
	expectations->is_listed =
		expectations->is_catalogue ? has_file(pins, ".pins") : expectations->exists;
}

/* Rules out the targets for which the entry is about other hosts. False if that is all of them. */
static bool limit_to_host(struct known_entry *entry, const char *host)
{
	const GPtrArray *words = entry->words[KNOWN_HOST];

	for (size_t a = 0; words->len && a < arch_count; a++) {
		bool holds = false;

		for (guint i = 0; i < words->len; i++)
			holds |= host_word_holds(words->pdata[i], host, arches[a]);
		entry->ruled_out |= (unsigned)!holds << a;
	}
	return (size_t)__builtin_popcount(entry->ruled_out) < arch_count;
}

/* A bug that is said to be fixed must not excuse what looks like it in a later release. */
static bool is_fixed_in(const struct known_entry *entry, const char *version)
{
	const GPtrArray *words = entry->words[KNOWN_FIXED_IN];

	return words->len && g_ascii_isdigit(*version) && strverscmp(version, words->pdata[0]) >= 0;
}

/* Chooses the entries, and unless TO_REWRITE, the pins that stand in for missing ones. */
static void choose_edition(struct expectations *expectations, const char *folder,
			   const struct unwinder *unwinder, bool to_rewrite)
{
	g_auto(GStrv) parts = g_strsplit(unwinder->name, "@", 2);
	const struct edition own = {.version = parts[1] ?: "", .host = unwinder_host(unwinder)};
	const struct edition nearest =
		expectations->is_catalogue && !expectations->is_listed && !to_rewrite
			? nearest_edition(folder, parts[0], &own)
			: (struct edition){0};
	g_autofree char *version = nearest.version;

	if (version) {
		expectations->inherits = g_strjoin(".", version, nearest.host, NULL);
		g_free(expectations->pins_path);
		expectations->pins_path =
			g_strdup_printf("%s/%s@%s.pins", folder, parts[0], expectations->inherits);
		/* What a build does on another host may differ in any sample. */
		expectations->is_from_other_host =
			nearest.host && strcmp(nearest.host, own.host) != 0;
	}
	for (guint i = 0; i < expectations->all->len; i++) {
		struct known_entry *entry = expectations->all->pdata[i];

		if (known_names(entry, KNOWN_UNWINDER, parts[0]) &&
		    known_names(entry, KNOWN_VERSION, version ?: own.version) &&
		    !is_fixed_in(entry, version ?: own.version) && limit_to_host(entry, own.host))
			g_ptr_array_add(expectations->entries, entry);
	}
}

struct expectations *expectations_read(const char *folder, const struct unwinder *unwinder,
				       const GPtrArray *settings, bool to_rewrite,
				       struct fc_error *err)
{
	if (!g_file_test(folder, G_FILE_TEST_IS_DIR)) {
		error_format(err, "%s is not a folder; name the one that holds the .expect files",
			     folder);
		return NULL;
	}
	struct expectations *expectations = g_new0(struct expectations, 1);

	expectations->all = known_create();
	expectations->entries = g_ptr_array_new();
	choose_files(expectations, folder, unwinder);
	if (!expectations->exists || read_entries(expectations, settings, to_rewrite, err)) {
		choose_edition(expectations, folder, unwinder, to_rewrite);
		expectations->pins = expectations->is_from_other_host
					     ? pins_create()
					     : pins_read(expectations->pins_path, settings, err);
	}
	if (!expectations->pins)
		g_clear_pointer(&expectations, expectations_destroy);
	return expectations;
}

void expectations_destroy(struct expectations *expectations)
{
	if (!expectations)
		return;
	g_free(expectations->path);
	g_free(expectations->pins_path);
	g_free(expectations->inherits);
	g_ptr_array_unref(expectations->entries);
	g_ptr_array_unref(expectations->all);
	pins_destroy(expectations->pins);
	g_free(expectations);
}

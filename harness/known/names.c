#include "harness/known/names.h"

#include "harness/base/child.h"

enum {
	/* Well below the kernel's limit on a command line. */
	BATCH_BYTES = 100000
};

/* From a mangled symbol, without its version, to its plain name. It lives as long as we do. */
static GHashTable *plain_names;

/* binutils' c++filt knows both of Rust's manglings, which the C++ runtime does not. */
static void demangle_batch(GPtrArray *symbols)
{
	g_autoptr(GPtrArray) argv = g_ptr_array_new();
	struct fc_error ignored;

	g_ptr_array_add(argv, "c++filt");
	g_ptr_array_add(argv, "--no-verbose");
	g_ptr_array_extend(argv, symbols, NULL, NULL);
	g_ptr_array_add(argv, NULL);
	g_autofree char *output = child_output((const char *const *)argv->pdata, &ignored);
	g_auto(GStrv) lines = g_strsplit(output ? output : "", "\n", -1);
	const bool one_line_each = g_strv_length(lines) == symbols->len + 1;

	if (!plain_names)
		plain_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	for (guint i = 0; one_line_each && i < symbols->len; i++)
		g_hash_table_insert(plain_names, g_strdup(symbols->pdata[i]), g_strdup(lines[i]));
	g_ptr_array_set_size(symbols, 0);
}

void names_learn(const GArray *symbols)
{
	g_autoptr(GPtrArray) batch = g_ptr_array_new_with_free_func(g_free);
	size_t bytes = 0;

	for (guint i = 0; i < symbols->len; i++) {
		const char *name = g_array_index(symbols, struct symbol, i).name;

		if (!g_str_has_prefix(name, "_Z") && !g_str_has_prefix(name, "_R"))
			continue;
		g_ptr_array_add(batch, g_strndup(name, strcspn(name, "@")));
		bytes += strlen(name);
		/* c++filt does not know every tool's suffix, so the name is learnt without it too.
		 */
		if (strpbrk(name, "./") && !strstr(name, "..")) {
			g_ptr_array_add(batch, g_strndup(name, strcspn(name, "./")));
			bytes += strlen(name);
		}
		if (bytes >= BATCH_BYTES) {
			demangle_batch(batch);
			bytes = 0;
		}
	}
	if (batch->len)
		demangle_batch(batch);
}

const char *name_demangled(const char *symbol)
{
	return plain_names ? g_hash_table_lookup(plain_names, symbol) : NULL;
}

bool module_name_matches(const char *pattern, const char *path)
{
	const char *slash = strrchr(path, '/');

	if (g_str_has_prefix(pattern, "./"))
		pattern += 2;
	return g_pattern_match_simple(pattern, path) ||
	       (slash && g_pattern_match_simple(pattern, slash + 1));
}

static void cut_at(char *name, const char *suffix)
{
	char *start = strstr(name, suffix);

	if (start)
		*start = '\0';
}

bool function_name_matches(const char *pattern, const char *symbol)
{
	static const char *const suffixes[] = {".cold",	 ".warm",	".part.",    ".isra.",
					       ".llvm.", ".constprop.", ".lto_priv."};

	if (g_pattern_match_simple(pattern, symbol))
		return true;
	g_autofree char *plain = g_strndup(symbol, strcspn(symbol, "@"));
	g_autofree char *demangled = g_strdup(name_demangled(plain));

	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
		cut_at(plain, suffixes[i]);
	if (g_pattern_match_simple(pattern, plain))
		return true;
	if (!demangled)
		return false;
	if (g_pattern_match_simple(pattern, demangled))
		return true;
	cut_at(demangled, " [clone ");
	if (g_pattern_match_simple(pattern, demangled))
		return true;
	cut_at(demangled, "(");
	return g_pattern_match_simple(pattern, demangled);
}

bool fragment_name_matches(const char *pattern, const char *symbol)
{
	/* BOLT adds "/1" to a local name. Rust's old mangling has ".." for "::". */
	for (const char *at = symbol; *at && (at = strpbrk(at + 1, "./"));) {
		g_autofree char *whole = g_strndup(symbol, (size_t)(at - symbol));

		if (at[-1] != '.' && at[1] != '.' && function_name_matches(pattern, whole))
			return true;
	}
	return function_name_matches(pattern, symbol);
}

bool register_name_matches(const char *pattern, const struct arch *arch, int reg)
{
	g_autofree char *lower = g_ascii_strdown(pattern, -1);

	return g_pattern_match_simple(lower, arch->regs[reg].name) ||
	       (reg == REG_PC && strcmp(lower, "pc") == 0) ||
	       (reg == REG_SP && strcmp(lower, "sp") == 0);
}

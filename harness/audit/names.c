#include "harness/audit/names.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef char *demangler(const char *symbol, char *buffer, size_t *size, int *status);

/* Loaded on demand: without a C++ runtime, names simply stay mangled. */
static demangler *find_demangler(void)
{
	static demangler *found;
	static bool tried;

	if (!tried) {
		void *runtime = dlopen("libstdc++.so.6", RTLD_LAZY);

		found = runtime ? (demangler *)dlsym(runtime, "__cxa_demangle") : NULL;
		tried = true;
	}
	return found;
}

char *name_demangle(const char *symbol)
{
	demangler *demangle = g_str_has_prefix(symbol, "_Z") ? find_demangler() : NULL;
	int status;
	char *name = demangle ? demangle(symbol, NULL, NULL, &status) : NULL;
	char *hash = name ? g_strrstr(name, "::h") : NULL;

	/* Rust ends each path with a hash that changes from build to build. */
	if (hash && strlen(hash + 3) == 16 && strspn(hash + 3, "0123456789abcdef") == 16)
		*hash = '\0';
	return name;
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
	static const char *const suffixes[] = {"@",	 ".cold",	".part.",    ".isra.",
					       ".llvm.", ".constprop.", ".lto_priv."};

	if (g_pattern_match_simple(pattern, symbol))
		return true;
	g_autofree char *plain = g_strdup(symbol);

	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
		cut_at(plain, suffixes[i]);
	if (g_pattern_match_simple(pattern, plain))
		return true;
	g_autofree char *demangled = name_demangle(plain);

	if (!demangled)
		return false;
	if (g_pattern_match_simple(pattern, demangled))
		return true;
	cut_at(demangled, "(");
	return g_pattern_match_simple(pattern, demangled);
}

bool register_name_matches(const char *pattern, const struct arch *arch, int reg)
{
	g_autofree char *lower = g_ascii_strdown(pattern, -1);

	return g_pattern_match_simple(lower, arch->regs[reg].name) ||
	       (reg == REG_PC && strcmp(lower, "pc") == 0) ||
	       (reg == REG_SP && strcmp(lower, "sp") == 0);
}

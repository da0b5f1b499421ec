#include "generators/recorder/engines/qemu_features.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include "generators/recorder/engines/qemu_launch.h"

/* Our own loader's path, if it is of that target; else NULL. */
static const char *host_loader(const struct arch *arch)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_BASE);
	Dl_info info;

	return header && dladdr(header, &info) &&
			       arch_by_elf(header->e_machine, header->e_ident[EI_CLASS],
					   header->e_ident[EI_DATA]) == arch
		       ? info.dli_fname
		       : NULL;
}

static uint64_t word_in(const char *diagnostics, const char *key)
{
	g_autofree char *start = g_strconcat("\n", key, "=", NULL);
	const char *found = strstr(diagnostics, start);

	return found ? g_ascii_strtoull(found + strlen(start), NULL, 16) : 0;
}

static char *compare(const struct arch *arch, const char *host, const char *guest)
{
	GString *lacked = g_string_new(NULL);

	for (const struct feature_word *word = arch->features; word->key; word++) {
		const uint64_t bits = word_in(host, word->key) & ~word_in(guest, word->key);
		g_auto(GStrv) names = g_strsplit(word->names, " ", -1);

		for (unsigned bit = 0; names[bit]; bit++) {
			if (bits >> bit & 1 && *names[bit] != '-')
				g_string_append_printf(lacked, "%s%s", lacked->len ? " " : "",
						       names[bit]);
		}
	}
	return g_string_free(lacked, !lacked->len);
}

/* glibc's loader, from 2.33 on, prints what it finds. It is asked once on each CPU. */
static char *ask_both(const struct launch *launch)
{
	const struct arch *arch = launch->machine->arch;
	const char *loader = arch->features ? host_loader(arch) : NULL;
	const struct record_options *options = launch->options;
	struct fc_error ignored;

	if (!loader)
		return NULL;
	g_autofree char *qemu =
		options->qemu ? g_strdup(options->qemu) : qemu_find(launch->machine);
	const char *const *plain = (const char *[]){qemu, loader, "--list-diagnostics", NULL};
	const char *const *chosen =
		(const char *[]){qemu, "-cpu", options->cpu, loader, "--list-diagnostics", NULL};
	g_autofree char *guest =
		qemu ? child_output(options->cpu ? chosen : plain, &ignored) : NULL;
	g_autofree char *host = guest ? child_output(plain + 1, &ignored) : NULL;

	return host ? compare(arch, host, guest) : NULL;
}

char *qemu_lacked_features(const struct record_options *options)
{
	struct launch launch;
	struct fc_error ignored;

	if (options->engine && g_strcmp0(options->engine->tool_property, "qemu") != 0)
		return NULL;
	char *lacked = launch_init(&launch, options, &ignored) ? ask_both(&launch) : NULL;

	launch_deinit(&launch);
	return lacked;
}

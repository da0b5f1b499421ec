#include "harness/report/disassembly.h"

#include <inttypes.h>

#include "arch/machine.h"
#include "harness/base/child.h"
#include "harness/base/text.h"

enum {
	LINES_BEFORE = 5,
	LINES_AFTER = 3,
	BYTES_AFTER = 48
};

char *disassembler_find(const struct arch *arch)
{
	g_autofree char *cross = g_strconcat(toolchain_of(arch)->triple, "-objdump", NULL);
	const char *const candidates[] = {cross, "llvm-objdump-19", "llvm-objdump", "objdump"};
	char *path = NULL;

	for (size_t i = 0; !path && i < ARRAY_LEN(candidates); i++)
		path = g_find_program_in_path(candidates[i]);
	return path;
}

/* Instructions may vary in length, so decoding has to start where one is known to. */
static uint64_t known_start(const struct module *module, uint64_t address)
{
	const struct symbol *symbol = module_find_symbol(module, address);
	const struct cfi_entry *entry = module_find_entry(module, address);

	return symbol ? symbol->address : entry ? entry->start : address;
}

static void print_around(FILE *out, char *listing, uint64_t address)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new();
	guint marked = 0;
	char *rest, *end;

	for (char *line = strtok_r(listing, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest)) {
		const uint64_t start = g_ascii_strtoull(line, &end, 16);

		if (end == line || *end != ':')
			continue;
		if (start <= address)
			marked = lines->len;
		g_ptr_array_add(lines, g_strstrip(g_strdelimit(line, "\t", ' ')));
	}
	for (guint i = marked - MIN(marked, LINES_BEFORE);
	     i < MIN(lines->len, marked + LINES_AFTER + 1); i++) {
		g_autofree char *text = text_printable(lines->pdata[i]);

		fprintf(out, "  %s %s\n", i == marked ? "=>" : "  ", text);
	}
}

/* From START to a little past ADDRESS; NULL without an objdump. */
static char *list(const struct module *module, uint64_t start, uint64_t address)
{
	g_autofree char *objdump = disassembler_find(module->image->arch);
	g_autofree char *from = g_strdup_printf("--start-address=0x%" PRIx64, start);
	g_autofree char *to = g_strdup_printf("--stop-address=0x%" PRIx64, address + BYTES_AFTER);
	struct fc_error ignored;

	return objdump ? child_output((const char *[]){objdump, "-dz", "--no-show-raw-insn", from,
						       to, module->path, NULL},
				      &ignored)
		       : NULL;
}

void disassembly_print(FILE *out, const struct module *module, uint64_t address)
{
	g_autofree char *listing = list(module, known_start(module, address), address);

	if (listing)
		print_around(out, listing, address);
	else
		fprintf(out, "  (no objdump for %s; install binutils-multiarch or llvm)\n",
			module->image->arch->name);
}

char *disassembly_line(const struct module *module, uint64_t address, uint64_t *next)
{
	g_autofree char *listing = list(module, address, address);
	char *text = NULL, *rest, *end;

	*next = 0;
	for (char *line = listing ? strtok_r(listing, "\n", &rest) : NULL; line && !*next;
	     line = strtok_r(NULL, "\n", &rest)) {
		const uint64_t start = g_ascii_strtoull(line, &end, 16);

		if (end == line || *end != ':')
			continue;
		if (text)
			*next = start;
		else
			text = g_strdup(g_strstrip(g_strdelimit(end + 1, "\t", ' ')));
	}
	return text;
}

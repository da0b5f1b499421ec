#include "harness/audit/coverage.h"

#include <inttypes.h>

#include "harness/base/child.h"
#include "harness/report/disassembly.h"

enum {
	/*
	 * Taken for an instruction that the recorder cannot size and that
	 * has no known successor.
	 */
	USUAL_JUMP_SIZE = 2,
	/* Functions further apart are disassembled separately. */
	LARGEST_GAP = 1 << 16,
};

static uint64_t code_size(const struct image *image)
{
	uint64_t in_sections = 0, in_segments = 0;
	GElf_Shdr header;

	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(image->elf, scn));) {
		if (gelf_getshdr(scn, &header) && header.sh_flags & SHF_EXECINSTR)
			in_sections += header.sh_size;
	}
	for (size_t i = 0; i < image->segment_count; i++) {
		if (image->segments[i].p_type == PT_LOAD && image->segments[i].p_flags & PF_X)
			in_segments += image->segments[i].p_filesz;
	}
	return in_sections ? in_sections : in_segments;
}

/* Where the recorder has no whole decoder, the distance to the next instruction that ran. */
static uint64_t instruction_size(const struct code *code, uint64_t address)
{
	const struct machine *machine = machine_of(code->arch);
	const struct insn insn = image_classify(code->module->image, address);

	if (insn.size && !insn.delayed && !machine->classify_alternate)
		return insn.size;
	for (uint64_t size = 1; size < MAX_INSN_SIZE; size++) {
		if (g_hash_table_contains(code->instructions, &(uint64_t){address + size}))
			return size;
	}
	return USUAL_JUMP_SIZE;
}

static void measure_function(struct function *function)
{
	struct code *code = function->code;

	for (guint i = 0; i < function->instructions->len; i++) {
		const struct instruction *instruction = function->instructions->pdata[i];

		function->checked_count += instruction->checked;
		code->judged_instructions += instruction->judged && !instruction->excused;
		code->excused_instructions += instruction->excused;
		if (instruction->checked && code->module)
			code->checked_bytes += instruction_size(code, instruction->address);
	}
	function->state = function->instructions->len ? RUN_ENTERED : RUN_NEVER;
	code->checked_instructions += function->checked_count;
	code->known_functions += !function->is_gap;
	code->entered_functions += !function->is_gap && function->state != RUN_NEVER;
}

static bool has_prefix_among(const char *text, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (g_str_has_prefix(text, prefixes[i]))
			return true;
	}
	return false;
}

/* What assemblers align with, as objdump prints it, and data. None of it has to run. */
static bool is_filler(const char *text)
{
	static const char *const fillers[] = {".",
					      "nop",
					      "c.nop",
					      "cs nop",
					      "data16",
					      "int3",
					      "xchg %ax,%ax",
					      "ori r2,r2,0",
					      "lea 0x0(%esi,%eiz,1),%esi",
					      "unimp",
					      "udf #0",
					      "lea 0x0(%esi),%esi"};

	return !*text || has_prefix_among(text, fillers, ARRAY_LEN(fillers));
}

/* PowerPC's first two instructions set up r2, and calls from the same module skip them. */
static bool is_global_entry(const char *text, uint64_t offset)
{
	static const char *const openings[] = {"addis r2,r12,", "lis r2,", "addi r2,r2,"};

	return offset < 8 && has_prefix_among(text, openings, ARRAY_LEN(openings));
}

struct line {
	uint64_t address;
	char *text; /* with single spaces */
};

static bool parse_line(char *raw, struct line *line)
{
	char *end;

	line->address = g_ascii_strtoull(raw, &end, 16);
	if (end == raw || *end != ':')
		return false;
	char *out = line->text = g_strstrip(g_strdelimit(end + 1, "\t", ' '));

	for (const char *at = line->text; *at; at++) {
		if (*at != ' ' || at[1] != ' ')
			*out++ = *at;
	}
	*out = '\0';
	return true;
}

static void count_instructions(struct function *function, const GArray *lines, guint *next)
{
	bool extends = false;

	function->unseen = g_array_new(FALSE, FALSE, sizeof(struct address_range));
	for (; *next < lines->len; ++*next) {
		const struct line *line = &g_array_index(lines, struct line, *next);
		const struct instruction *seen =
			g_hash_table_lookup(function->code->instructions, &line->address);
		const struct instruction *last_seen =
			function->instructions->pdata[function->instructions->len - 1];

		if (line->address < function->start)
			continue;
		/* PowerPC's traceback table, which ends a function, starts with a zero word. */
		if (line->address >= function->end ||
		    (line->address > last_seen->address && strcmp(line->text, ".long 0x0") == 0))
			break;
		if (seen && seen->checked) {
			extends = false;
		} else if (seen ||
			   !(is_filler(line->text) ||
			     is_global_entry(line->text, line->address - function->start))) {
			if (!extends)
				g_array_append_vals(function->unseen,
						    &(struct address_range){line->address}, 1);
			g_array_index(function->unseen, struct address_range,
				      function->unseen->len - 1)
				.last = line->address;
			function->instruction_count++;
			extends = true;
		}
	}
	function->instruction_count += function->checked_count;
	function->state = function->unseen->len ? RUN_PARTLY : RUN_WHOLLY;
}

static bool count_neighbours(struct function *const *functions, guint count, struct fc_error *err)
{
	const struct code *code = functions[0]->code;

	module_wake(code->module);
	g_autofree char *objdump = disassembler_find(code->arch);
	g_autofree char *start = g_strdup_printf("--start-address=0x%" PRIx64, functions[0]->start);
	g_autofree char *stop =
		g_strdup_printf("--stop-address=0x%" PRIx64, functions[count - 1]->end);
	g_autofree char *listing =
		objdump ? child_output((const char *[]){objdump, "-dz", "--no-show-raw-insn", start,
							stop, code->module->path, NULL},
				       err)
			: NULL;
	g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(struct line));
	struct line line;
	char *rest;

	for (char *raw = listing ? strtok_r(listing, "\n", &rest) : NULL; raw;
	     raw = strtok_r(NULL, "\n", &rest)) {
		if (parse_line(raw, &line))
			g_array_append_val(lines, line);
	}
	if (!lines->len)
		return error_set(
			err,
			"%s: no objdump could list its %s instructions, to tell which ran; "
			"install binutils-multiarch or llvm, and keep its section headers",
			code->path, code->arch->name);
	for (guint i = 0, next = 0; i < count; i++)
		count_instructions(functions[i], lines, &next);
	return true;
}

bool coverage_measure(struct code *code, bool count_selected, struct fc_error *err)
{
	g_autoptr(GPtrArray) wanted = g_ptr_array_new();
	bool has_required = false;

	code->bytes = code->module ? code_size(code->module->image) : 0;
	for (guint i = 0; i < code->functions->len; i++) {
		struct function *function = code->functions->pdata[i];

		measure_function(function);
		has_required |= function->required;
		if (function->state == RUN_ENTERED && !function->is_gap &&
		    (function->required || (function->selected && count_selected)))
			g_ptr_array_add(wanted, function);
	}
	struct function **functions = (struct function **)wanted->pdata;

	for (guint first = 0, end; first < wanted->len; first = end) {
		for (end = first + 1; end < wanted->len; end++) {
			if (functions[end]->start > functions[end - 1]->end + LARGEST_GAP)
				break;
		}
		/* Otherwise the report just says that they were not counted. */
		if (!count_neighbours(functions + first, end - first, err) && has_required)
			return false;
	}
	return true;
}

#include "harness/report/explain.h"

#include <fcntl.h>
#include <inttypes.h>

#include "harness/base/io.h"
#include "harness/base/text.h"
#include "harness/report/cfi_text.h"
#include "harness/report/disassembly.h"
#include "harness/report/focus.h"
#include "harness/report/sample_view.h"
#include "harness/report/table.h"

static char *entry_text(const struct trial *trial, const char *key, int number, size_t i)
{
	const struct sample_message *message = &trial->input->message;
	const struct arch *arch = trial->how.arch;
	const int index = number == message->pc_number ? REG_PC : arch_reg_by_dwarf(arch, number);
	const char *name = index < 0 ? "-" : arch->regs[index].name;

	return i < message->n_regs
		       ? g_strdup_printf("%s:%s=0x%" PRIx64, key, name, message->regs[i])
		       : g_strdup_printf("%s:%s", key, name);
}

/* A subject that takes only perf's layout is given no regs_mapping. */
static void print_input(FILE *out, const struct trial *trial, bool by_mask)
{
	const struct sample_message *message = &trial->input->message;
	const struct arch *arch = trial->how.arch;
	g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
	uint64_t bits = message->perf_mask;
	const size_t keys = by_mask ? (size_t)__builtin_popcountll(bits) : message->n_regs_mapping;

	fprintf(out, "\nSent: %zu bytes of stack from 0x%" PRIx64 ", ", message->stack_size,
		trial->input->view.stack_address);
	if (by_mask)
		fprintf(out,
			"the perf mask 0x%" PRIx64
			", abi %u, and %zu registers as bit:name=regs[i]\n",
			message->perf_mask, message->perf_abi, message->n_regs);
	else
		fprintf(out, "and %zu registers as regs_mapping[i]:name=regs[i]\n",
			message->n_regs);
	for (size_t i = 0; i < MAX(message->n_regs, keys); i++, bits &= bits - 1) {
		const int key = i >= keys ? DWARF_NONE
				: by_mask ? __builtin_ctzll(bits)
					  : message->regs_mapping[i];
		g_autofree char *key_text =
			i < keys ? g_strdup_printf("%d", key) : g_strdup("none");
		const bool has_bit = i < keys && key < arch->perf_reg_count;

		g_ptr_array_add(words, entry_text(trial, key_text,
						  !by_mask  ? key
						  : has_bit ? arch->perf_regs[key]
							    : DWARF_NONE,
						  i));
	}
	print_wrapped(out, "  ", words);
}

static void add_value(struct table *table, const struct regs *regs, int index)
{
	if (!regs)
		table_cell(table, "-");
	else if (regset_has(regs->known, index))
		table_cell(table, "0x%" PRIx64, regs->value[index]);
	else
		table_cell(table, "unknown");
}

static void add_frame(struct table *table, const struct trial *trial, const struct focus *focus,
		      size_t index)
{
	const struct regs *truth =
		index < trial->sample->frame_count ? &trial->sample->frames[index]->regs : NULL;
	const struct answer_frame *frame =
		index < trial->answer->frame_count ? &trial->answer->frames[index] : NULL;
	g_autofree char *place =
		truth ? describe_frame(trial->sample, index) : g_strdup("(past the end)");
	struct regs reported;

	if (frame)
		answer_frame_regs(frame, trial->how.arch, &reported);
	table_row(table);
	table_cell(table, "%s #%zu", focus->differs && index == focus->frame ? "=>" : "  ", index);
	table_cell(table, "%s", place);
	for (int side = 0; side < 2; side++) {
		const struct regs *regs = side == 0 ? truth : frame ? &reported : NULL;

		add_value(table, regs, REG_PC);
		add_value(table, regs, REG_SP);
		if (focus->reg > REG_SP)
			add_value(table, regs, focus->reg);
		table_cell(table, "%s",
			   side == 0 ? "|"
			   : frame   ? frame_method_names[frame->method]
				     : "");
	}
}

/* "in FUNCTION, FILE:LINE (libdw.so.1+0x10)" for "0x10 PATH", as far as PATH tells. */
static char *backtrace_text(const char *line)
{
	char *path;
	const uint64_t address = g_ascii_strtoull(line, &path, 16);
	AUTO_CLOSE int fd = open(path += *path == ' ', O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct module *module = fd < 0 ? NULL : module_create(path, fd, -1, &(struct fc_error){""});
	const struct symbol *symbol = module ? module_find_symbol(module, address) : NULL;
	g_autofree char *source = module ? module_source_line(module, address) : NULL;
	g_autofree char *file = g_path_get_basename(path);
	char *text = g_strdup_printf("  in %s%s%s (%s+0x%" PRIx64 ")", symbol ? symbol->name : "?",
				     source ? ", " : "", source ? source : "", file, address);

	if (module)
		module_unref(module);
	return text;
}

void explain_detail(FILE *out, const char *detail)
{
	g_auto(GStrv) lines = g_strsplit(detail ? detail : "", "\n", -1);

	for (size_t i = 0; lines[i]; i++) {
		g_autofree char *frame =
			g_str_has_prefix(lines[i], BACKTRACE_PREFIX)
				? backtrace_text(lines[i] + strlen(BACKTRACE_PREFIX))
				: NULL;
		g_autofree char *line = text_printable(frame ?: lines[i]);

		fprintf(out, "   | %s\n", line);
	}
}

static void print_frames(FILE *out, const struct trial *trial, const struct focus *focus)
{
	const size_t count = trial_frame_count(trial);
	AUTO(table) table = table_create();

	table_row(table);
	table_cell(table, " ");
	table_cell(table, " ");
	for (int side = 0; side < 2; side++) {
		table_cell(table, "%s pc", side == 0 ? "true" : "reported");
		table_cell(table, "sp");
		if (focus->reg > REG_SP)
			table_cell(table, "%s", trial->how.arch->regs[focus->reg].name);
		table_cell(table, "%s", side == 0 ? "|" : "found by");
	}
	for (size_t i = 0, skipped = 0; i < count; i++) {
		if (focus_shows_frame(trial, focus, i)) {
			add_frame(table, trial, focus, i);
			skipped = 0;
		} else if (!skipped++) {
			table_row(table);
			table_cell(table, "   ...");
		}
	}
	fputc('\n', out);
	table_print(table, out, "");
	if (trial->answer->kind == ANSWER_FRAMES)
		fprintf(out, "   The unwinder's reason to stop: %s\n",
			stop_reason_names[trial->answer->stop]);
	explain_detail(out, trial->answer->detail);
}

static void add_reads(struct table *table, const struct derivation *d, const struct view *view)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned i = 0; i < d->read_count; i++) {
		const int64_t offset = (int64_t)(d->reads[i].address - view->stack_address);

		g_string_append_printf(
			text, "%s0x%" PRIx64 " (sample's sp%+" PRId64 "%s)", i ? ", " : "",
			d->reads[i].address, offset,
			offset < 0 || (uint64_t)offset >= view->stack_size ? ", not sent" : "");
	}
	table_cell(table, "%s", text->str);
}

static void add_rule(struct table *table, const struct trial *trial, const struct step *step,
		     int reg, bool marked)
{
	const struct arch *arch = trial->how.arch;
	const struct true_frame *frame = trial->sample->frames[step->frame];
	const bool derived = regset_has(step->derived, reg);
	g_autofree char *rule = step_rule_text(arch, step, reg);
	g_autofree char *value = derived ? derivation_text(&step->regs[reg])
					 : g_strdup_printf("0x%" PRIx64, frame->regs.value[reg]);

	table_row(table);
	table_cell(table, "%s %s", marked ? "=>" : "  ",
		   reg == REG_PC ? "return address" : arch->regs[reg].name);
	table_cell(table, "%s", rule);
	table_cell(table, "%s", value);
	add_value(table,
		  frame->caller && regset_has(frame->caller->regs.known, reg) ? &frame->caller->regs
									      : NULL,
		  reg);
	if (derived)
		add_reads(table, &step->regs[reg], &trial->input->view);
}

static void print_row(FILE *out, const struct trial *trial, const struct step *step,
		      const struct focus *focus)
{
	const struct regset shown = regset_or(step->derived, regset_of(focus->step_reg));
	g_autofree char *cfa_rule = cfa_rule_text(trial->how.arch, &step->row.cfa);
	g_autofree char *cfa = derivation_text(&step->cfa);
	AUTO(table) table = table_create();

	fprintf(out, "\nCFI row for 0x%" PRIx64 "-0x%" PRIx64 ", from the FDE at %s+0x%zx%s\n",
		step->row.start, step->row.end, table_formats[step->entry->section->kind]->section,
		step->entry->offset,
		step->row.return_address_signed ? "; the return address is signed" : "");
	table_row(table);
	for (const char *const *title =
		     (const char *const[]){" ", "rule", "gives", "true", "stack slots read", NULL};
	     *title; title++)
		table_cell(table, "%s", *title);
	table_row(table);
	table_cell(table, "   CFA");
	table_cell(table, "%s", cfa_rule);
	table_cell(table, "%s", cfa);
	table_cell(table, " ");
	add_reads(table, &step->cfa, &trial->input->view);
	regset_each (reg, shown)
		add_rule(table, trial, step, reg, focus->differs && reg == focus->step_reg);
	table_print(table, out, "  ");
}

static void print_step(FILE *out, const struct trial *trial, const struct focus *focus)
{
	g_autofree char *place = describe_frame(trial->sample, focus->step);
	struct stepper stepper;
	stepper_init(&stepper, &trial->checker, trial->sample);
	const struct step *step = stepper_seek(&stepper, focus->step);
	const struct module *module = step->mapping ? step->mapping->module : NULL;

	if (!module) {
		fprintf(out, "\nFrame %zu, %s, is in no module, and so has no CFI.\n", step->frame,
			place);
		return;
	}
	const uint64_t address =
		frame_lookup_pc(trial->sample->frames[step->frame]) - step->mapping->bias;
	g_autofree char *source = module_source_line(module, address);
	g_autofree char *origin = g_strjoin(", ", module->name, source, NULL);
	g_autofree char *printable = text_printable(origin);

	fprintf(out, "\nFrame %zu is at %s (%s)\n", step->frame, place, printable);
	disassembly_print(out, module, address);
	if (step->status == ROW_FOUND)
		print_row(out, trial, step, focus);
	else if (step->status == ROW_DAMAGED)
		fprintf(out, "\n.%s is damaged: %s.\n", step->table, step->damage);
	else
		fputs("\nNo FDE covers this address, in the tables that this unwinder reads.\n",
		      out);
}

void explain(FILE *out, const struct trial *judged, int wanted, const struct unwinder *unwinder,
	     const char *path)
{
	struct trial shown = *judged, *trial = &shown;
	struct input storage;

	shown.input = trial_present(&shown, &storage, NULL);
	const struct focus focus = focus_of(trial, wanted);
	g_autofree char *recording = text_printable(path);
	g_autofree char *blame = focus_blame(trial, &focus);

	fprintf(out, "%s on sample %" PRIu64 " of %s (%s, layout %s)\nverdict %s, evidence %s\n",
		unwinder->name, trial->sample->number, recording, trial->how.arch->name,
		layout_names[trial->how.layout], verdict_names[trial->judgement.verdict],
		evidence_names[trial->evidence.kind]);
	print_input(out, trial, unwinder->description.layouts == 1U << LAYOUT_PERF);
	print_frames(out, trial, &focus);
	print_step(out, trial, &focus);
	fprintf(out, "\n%s\n", blame);
}

/* The audit for people: what fails first, then what is missing or unchecked, then the totals. */
#include <inttypes.h>

#include "harness/audit/caveats.h"
#include "harness/audit/report.h"
#include "harness/audit/suppressions.h"
#include "harness/base/text.h"
#include "harness/known/names.h"
#include "harness/report/disassembly.h"

enum {
	MOST_NAMES = 8,
	MOST_NAME_BYTES = 200,
	MOST_LINES = 20,
	MOST_RANGES = 4
};

struct page {
	FILE *out;
	const struct audit *audit;
	bool verbose;
};

/* One line. Every name in it comes from a binary or a user, so all of it is made printable. */
PRINTF_LIKE(2, 3) static void say(const struct page *page, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *raw = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	g_autofree char *line = text_printable(raw);

	fprintf(page->out, "%s\n", line);
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static const char *readable_name(const struct function *function)
{
	const char *demangled = name_demangled(function->name);

	return demangled ? demangled : function->name;
}

static void append_offsets(GString *text, const struct function *function,
			   struct address_range range)
{
	g_string_append_printf(text, "+0x%" PRIx64, range.first - function->start);
	if (range.last != range.first)
		g_string_append_printf(text, "..0x%" PRIx64, range.last - function->start);
}

/* With its target, if the recordings are of several. */
static char *module_title(const struct audit *audit, const struct code *code)
{
	return audit->has_several_targets ? g_strdup_printf("%s %s", code->arch->name, code->name)
					  : g_strdup(code->name);
}

static const struct audit_finding *finding_at(const struct audit *audit, guint index)
{
	return &g_array_index(audit->findings, struct audit_finding, index);
}

/* It starts as a compiler's message does, so that editors can jump to the line. */
static void print_finding(const struct page *page, const struct audit_finding *finding)
{
	const struct function *function = finding->function;
	const struct code_fault *fault = &finding->fault;
	g_autofree char *source = audit_source_line(function, finding->range.first);
	g_autofree char *module = module_title(page->audit, function->code);
	const char *name = readable_name(function);
	g_autoptr(GString) place = g_string_new(name);
	const char *reg =
		fault->reg == NO_REGISTER ? NULL : function->code->arch->regs[fault->reg].name;

	append_offsets(place, function, finding->range);
	say(page, "%s: %s: %s%s%s (%s, 0x%" PRIx64 ")", source ? source : module,
	    fault_names[fault->kind], reg ? reg : "", reg ? " in " : "", place->str, module,
	    finding->range.first);
	if (fault->table && fault->kind != FAULT_NO_SFRAME)
		say(page, "    table  .%s", fault->table);
	if (fault->rule)
		say(page, "    rule   %s", fault->rule);
	if (fault->gives)
		say(page, "    gives  %s", fault->gives);
	if (fault->truth)
		say(page, "    truth  %s", fault->truth);
	if (fault->hint)
		say(page, "    note   %s", fault->hint);
	if (fault->recording)
		say(page, "    seen   in sample %" PRIu64 " of %s", fault->sample,
		    fault->recording);
	if (page->verbose && function->code->module && finding->fails) {
		module_wake(function->code->module);
		disassembly_print(page->out, function->code->module, finding->range.first);
	}
	fputc('\n', page->out);
}

void audit_print_finding(FILE *out, const struct audit *audit, const struct audit_finding *finding)
{
	print_finding(&(struct page){out, audit}, finding);
}

static bool is_printed_whole(const struct page *page, const struct audit_finding *finding)
{
	return finding->fails ||
	       (!finding->suppression && (page->verbose || finding->function->required ||
					  page->audit->options->scope.functions->len));
}

/* The functions of CODE with findings of KIND that are not printed whole, or NULL. It looks from
 * *NEXT on. */
static char *list_functions(const struct page *page, const struct code *code, enum fault_kind kind,
			    guint *next)
{
	g_autoptr(GString) names = g_string_new(NULL);
	const struct function *previous = NULL;
	unsigned count = 0, named = 0;

	for (; *next < page->audit->findings->len; ++*next) {
		const struct audit_finding *finding = finding_at(page->audit, *next);

		if (finding->fault.kind == kind && finding->function->code != code)
			break;
		if (finding->fault.kind != kind || finding->suppression ||
		    is_printed_whole(page, finding) || finding->function == previous)
			continue;
		previous = finding->function;
		if (++count <= MOST_NAMES && names->len < MOST_NAME_BYTES)
			g_string_append_printf(names, "%s%s", named++ ? ", " : "",
					       readable_name(previous));
	}
	if (count > named)
		g_string_append_printf(names, " and %u more", count - named);
	return count ? g_strdup(names->str) : NULL;
}

static void print_summary_of(const struct page *page, enum fault_kind kind, const char *heading)
{
	bool started = false;

	for (guint i = 0, next = 0; i < page->audit->codes->len; i++) {
		const struct code *code = page->audit->codes->pdata[i];
		g_autofree char *names = list_functions(page, code, kind, &next);
		g_autofree char *module = module_title(page->audit, code);

		if (names && !started)
			say(page, "%s", heading);
		if (names)
			say(page, "    %s: %s", module, names);
		started |= names != NULL;
	}
	if (started)
		fputc('\n', page->out);
}

static void print_unseen_function(const struct page *page, const struct function *function)
{
	g_autofree char *module = module_title(page->audit, function->code);
	const char *name = readable_name(function);
	g_autoptr(GString) ranges = g_string_new(NULL);

	if (!function->unseen) {
		say(page, "    %s: %s %s", module, name,
		    function->state == RUN_NEVER
			    ? "never ran"
			    : "ran, but no objdump could count its instructions");
		return;
	}
	for (guint i = 0; i < function->unseen->len; i++) {
		g_string_append(ranges, i ? ", " : "");
		if (i == MOST_RANGES && !page->verbose) {
			g_string_append(ranges, "...");
			break;
		}
		append_offsets(ranges, function,
			       g_array_index(function->unseen, struct address_range, i));
	}
	say(page, "    %s: %s ran in part: %u of %u instructions, not %s", module, name,
	    function->checked_count, function->instruction_count, ranges->str);
}

static void print_unseen(const struct page *page)
{
	unsigned count = 0;

	for (guint i = 0; i < page->audit->codes->len; i++) {
		const struct code *code = page->audit->codes->pdata[i];

		for (guint k = 0; k < code->functions->len; k++) {
			if (!audit_lists_as_unseen(page->audit, code->functions->pdata[k]))
				continue;
			if (!count++)
				say(page, "Selected, but not wholly checked:");
			if (count <= MOST_LINES || page->verbose)
				print_unseen_function(page, code->functions->pdata[k]);
		}
	}
	if (count > MOST_LINES && !page->verbose)
		say(page, "    and %u more (--verbose lists them)", count - MOST_LINES);
	if (count)
		fputc('\n', page->out);
}

static void print_coverage(const struct page *page)
{
	say(page, "Checked (nothing is known of the rest):");
	for (guint i = 0; i < page->audit->codes->len; i++) {
		const struct code *code = page->audit->codes->pdata[i];
		g_autofree char *module = module_title(page->audit, code);

		if (!code->selected)
			continue;
		if (code->bytes)
			say(page,
			    "    %5.1f%% of %s: %" PRIu64 " instruction%s, in %u of %u functions",
			    100.0 * (double)MIN(code->checked_bytes, code->bytes) /
				    (double)code->bytes,
			    module, code->checked_instructions, plural(code->checked_instructions),
			    code->entered_functions, code->known_functions);
		else
			say(page, "              %s: %" PRIu64 " instruction%s", module,
			    code->checked_instructions, plural(code->checked_instructions));
		if (audit_runtime_of(code))
			say(page,
			    "              %s's code on pc and sp only, since it preserves no "
			    "registers",
			    audit_runtime_of(code));
	}
	fputc('\n', page->out);
}

static void print_suppressions(const struct page *page)
{
	const GPtrArray *suppressions = page->audit->options->suppressions;

	for (guint i = 0; i < suppressions->len; i++) {
		const struct known_entry *suppression = suppressions->pdata[i];

		if (suppression_is_unused(suppression, page->audit))
			say(page, "%s: the suppression [%s] matched nothing", suppression->place,
			    suppression->title);
	}
}

static void print_totals(const struct page *page)
{
	const struct audit *audit = page->audit;
	g_autoptr(GString) verdict = g_string_new(NULL);
	unsigned failures[FAULT_KIND_COUNT] = {[FAULT_NOT_RUN] = audit->missing->len};
	unsigned suppressed = 0;

	for (guint i = 0; i < audit->findings->len; i++) {
		failures[finding_at(audit, i)->fault.kind] += finding_at(audit, i)->fails;
		suppressed += finding_at(audit, i)->suppression != NULL;
	}
	for (enum fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++) {
		if (failures[kind])
			g_string_append_printf(verdict, "%s%u %s",
					       verdict->len ? ", " : "FAILED: ", failures[kind],
					       fault_names[kind]);
	}
	for (enum caveat_kind kind = 0; kind < CAVEAT_KIND_COUNT; kind++) {
		if (caveat_text(audit, kind) && caveat_fails(audit, kind))
			g_string_append_printf(verdict, "%s%s", verdict->len ? ", " : "FAILED: ",
					       kind == CAVEAT_UNRECORDED
						       ? "unrecorded code"
						       : caveat_forms[kind].label);
	}
	if (!verdict->len)
		g_string_append(verdict, "No faults in what was checked");
	if (suppressed)
		g_string_append_printf(verdict, "; %u suppressed", suppressed);
	for (enum caveat_kind kind = 0; kind < CAVEAT_KIND_COUNT; kind++) {
		if (caveat_text(audit, kind) && !caveat_fails(audit, kind) &&
		    caveat_forms[kind].label)
			g_string_append_printf(verdict, "; %s", caveat_forms[kind].label);
	}
	for (guint i = 0; i < audit->caveats->len; i++)
		say(page, "%s", caveat_at(audit, i)->text);
	say(page,
	    "%" PRIu64 " samples of %" PRIu64 " instructions; not judged: %" PRIu64
	    " switching, %" PRIu64 " truth-lost",
	    audit->samples, audit->instructions, audit->truths[TRUTH_SWITCHING],
	    audit->truths[TRUTH_LOST]);
	/* Rounded down, so that 100% means all. */
	const uint64_t tenths = 1000 * audit->selected_judged / MAX(audit->selected_ran, 1);

	say(page,
	    "Judged %.1f%% of the selected code that ran (%" PRIu64 " of %" PRIu64
	    " instructions). %s",
	    (double)tenths / 10, audit->selected_judged, audit->selected_ran, verdict->str);
}

void audit_print_text(FILE *out, const struct audit *audit, bool verbose)
{
	const struct page page = {out, audit, verbose};

	for (guint i = 0; i < audit->findings->len; i++) {
		if (is_printed_whole(&page, finding_at(audit, i)))
			print_finding(&page, finding_at(audit, i));
	}
	for (guint i = 0; i < audit->missing->len; i++) {
		say(&page, "not-run: %s is required, but no selected module that ran has it",
		    (const char *)audit->missing->pdata[i]);
		fputc('\n', out);
	}
	print_summary_of(&page, FAULT_NO_CFI, "Ran without CFI (no-cfi; --strict fails on it):");
	print_summary_of(
		&page, FAULT_NO_SFRAME,
		"Ran with CFI but without SFrame (no-sframe; --require-sframe fails on it):");
	print_summary_of(
		&page, FAULT_UNPROVEN,
		audit->has_canaries
			? "Rules that may have been right by chance (unproven; --verbose says why):"
			: "Rules that may have been right by chance (unproven; --verbose says why, "
			  "and "
			  "--canaries may settle it):");
	print_summary_of(&page, FAULT_TRUTH_LOST,
			 "Ran where the recorder had lost the true stack (truth-lost):");
	print_summary_of(&page, FAULT_SWITCHING,
			 "Ran while the stack was being switched (switching):");
	print_unseen(&page);
	print_coverage(&page);
	print_suppressions(&page);
	print_totals(&page);
}

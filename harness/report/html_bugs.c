#include "harness/report/html_bugs.h"

#include <inttypes.h>

#include "harness/report/test_report.h"

const char *html_grade(uint64_t faults, uint64_t total, bool is_fatal)
{
	return !faults		     ? ""
	       : is_fatal	     ? "fatal"
	       : faults * 20 < total ? "few"
	       : faults * 2 < total  ? "some"
				     : "most";
}

static void print_bug(FILE *out, const struct results *results, guint index,
		      const struct report_options *options)
{
	const struct bug *bug = results->bugs->pdata[index];
	const struct finding *example = &bug->example.finding;
	g_autofree char *symptoms = bug_symptoms(bug), *extent = bug_extent_text(bug),
			*command = finding_command(results, example, options->program);

	fprintf(out, "<tr id=bug-%u><td><span class=\"tag %s\">%s</span><td>", index + 1,
		bug->is_new ? "failed" : "known",
		bug->is_new  ? "NEW"
		: bug->entry ? "known"
			     : "noted");
	markup_print(out, bug->subject);
	fprintf(out, "<td>%s", level_names[bug->level]);
	fputs("<td class=prose><details><summary>", out);
	markup_print(out, bug->title);
	fputs("</summary>", out);
	features_each (id, &bug->requirements) {
		fprintf(out, "<p><a href=\"#req-%1$s\">%1$s</a>: ", requirements[id].name);
		markup_print(out, requirements[id].text);
	}
	fputs("<p>", out);
	markup_print(out, bug->reason);
	fputs(bug->hints ? "Hints, not causes: " : "", out);
	markup_print(out, bug->hints);
	fputs("<pre>", out);
	markup_print(out, example->detail);
	fputs(example->detail ? "\n" : "", out);
	fputs(command ? "$ " : "No command shows it, since it did not repeat.", out);
	markup_print(out, command);
	fputs("</pre><p>", out);
	for (guint i = 0; i < bug->places->len; i++) {
		const struct bug_place *place = &g_array_index(bug->places, struct bug_place, i);

		fprintf(out, "%s<a href=\"#u%u-%s\">", i ? ", " : "", place->unwinder,
			place->arch->name);
		markup_print(out, results_unwinder(results, place->unwinder)->name);
		fprintf(out, " on %s</a>", place->arch->name);
	}
	g_autofree char *targets = bug_arches(bug);

	fprintf(out, "</details><td class=prose>%s<td class=prose>%s<td>%s\n", symptoms, targets,
		extent);
}

void html_print_bugs(FILE *out, const struct results *results, const struct report_options *options)
{
	if (!results->bugs->len)
		return;
	fputs("<h2 id=bugs>Bugs</h2>\n<div "
	      "class=wide><table><tr><th><th>Subject<th>Level<th>Bug<th>Symptoms<th>Targets<th>"
	      "Extent\n",
	      out);
	for (guint i = 0; i < results->bugs->len; i++)
		print_bug(out, results, i, options);
	fputs("</table></div>\n", out);
}

static guint bug_behind(const struct results *results, const struct requirement_outcomes *outcomes,
			int id)
{
	for (guint i = 0; i < results->bugs->len; i++) {
		const struct bug *bug = results->bugs->pdata[i];

		if (features_has(&bug->requirements, id) &&
		    bug_lies_in(bug, outcomes->unwinder, outcomes->arch))
			return i;
	}
	return 0;
}

static void print_outcome(FILE *out, const struct results *results,
			  const struct requirement_outcomes *outcomes, int id)
{
	static const char *const cells[OUTCOME_KINDS] = {[OUTCOME_NOT_EXERCISED] = "<td>·",
							 [OUTCOME_NOT_DECLARED] = "<td>–",
							 [OUTCOME_BLOCKED] = "<td class=blocked>?",
							 [OUTCOME_MET] = "<td class=passed>✓"};
	const struct requirement_outcome *outcome = &outcomes->of[id];
	g_autofree char *share = report_share(outcome->faults, outcome->steps);

	if (outcome->blocked_by)
		fprintf(out,
			"<td class=blocked><a href=\"#req-%1$s\" title=\"blocked by %1$s\">?</a>",
			outcome->blocked_by->name);
	else if (outcome->kind != OUTCOME_FAILED)
		fputs(outcome_is_listed(outcomes, id) ? cells[outcome->kind] : "<td>", out);
	else
		fprintf(out,
			"<td class=%s><a href=\"#bug-%u\" title=\"%" PRIu64 " of %" PRIu64
			" steps\">%s%s</a>",
			html_grade(MAX(outcome->faults, 1), outcome->faults ? outcome->steps : 1,
				   outcome->is_fatal),
			bug_behind(results, outcomes, id) + 1, outcome->faults, outcome->steps,
			outcome->is_new ? "✗ " : "",
			outcome->is_fatal ? "crash"
			: outcome->faults ? share
					  : "probe");
}

/* An unwinder has no column for a target on which it was asked nothing. */
static GPtrArray *columns_of(const struct results *results)
{
	GPtrArray *columns = g_ptr_array_new();

	for (guint i = 0; i < results->outcomes->len; i++) {
		struct requirement_outcomes *outcomes = results->outcomes->pdata[i];
		const struct tally sum =
			results_sum(results, outcomes->unwinder, outcomes->arch, true);

		if (tally_judged(&sum))
			g_ptr_array_add(columns, outcomes);
	}
	return columns;
}

static void print_head(FILE *out, const struct results *results,
		       struct requirement_outcomes *const *columns, guint count)
{
	fputs("<thead><tr><th rowspan=2 scope=col>Requirement", out);
	for (guint i = 0, span; i < count; i += span) {
		for (span = 1;
		     i + span < count && columns[i + span]->unwinder == columns[i]->unwinder;)
			span++;
		fprintf(out, "<th colspan=%u scope=colgroup>", span);
		markup_print(out, results_unwinder(results, columns[i]->unwinder)->name);
	}
	fputs("\n<tr>", out);
	for (guint i = 0; i < count; i++)
		fprintf(out, "<th scope=col>%s", columns[i]->arch->name);
	fputs("\n<tbody>", out);
}

void html_print_requirements(FILE *out, const struct results *results)
{
	g_autoptr(GPtrArray) columns = columns_of(results);

	fputs("<h2>Conformance</h2>\n<p><span class=\"tag passed\">✓ met</span> <span class=\"tag "
	      "few\">under 5% of steps fail</span> <span class=\"tag some\">under half</span> "
	      "<span class=\"tag most\">half or more</span> <span class=\"tag fatal\">crash or "
	      "hang</span> <span class=\"tag blocked\">? blocked by a prerequisite</span> "
	      "✗ new, – not declared, · not exercised. A failure leads to its bug.</p>\n<div "
	      "class=wide><table id=requirements>",
	      out);
	print_head(out, results, (struct requirement_outcomes **)columns->pdata, columns->len);
	for (int id = 0; id < REQUIREMENT_COUNT; id++) {
		bool listed = false;

		for (guint i = 0; i < columns->len; i++)
			listed |= outcome_is_listed(columns->pdata[i], id);
		if (!listed)
			continue;
		fprintf(out, "<tr id=req-%s><th scope=row title=\"", requirements[id].name);
		markup_print(out, requirements[id].text);
		fprintf(out, "\">%s <small>%s</small>", requirements[id].name,
			level_names[requirements[id].level]);
		for (guint i = 0; i < columns->len; i++)
			print_outcome(out, results, columns->pdata[i], id);
		fputc('\n', out);
	}
	fputs("</table></div>\n", out);
}

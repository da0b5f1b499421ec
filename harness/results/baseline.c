#include "harness/results/baseline.h"

#include "harness/base/text.h"
#include "harness/results/diff.h"

/* A probe's change lies in a cell that the run may not have. */
static struct cell cell_of_line(struct results *results, const json_t *line)
{
	const char *name =
		json_member_text(line, *json_member_text(line, "case") ? "case" : "layout");
	struct cell cell = {.unwinder = g_intern_string(json_member_text(line, "unwinder")),
			    .arch = arch_by_name(json_member_text(line, "arch")),
			    .setting = &probes_setting};

	for (guint i = 0; i < results->tallies->len; i++) {
		const struct cell *own = &((struct tally *)results->tallies->pdata[i])->cell;

		if (own->unwinder != cell.unwinder)
			continue;
		if (own->arch == cell.arch && strcmp(own->setting->name, name) == 0)
			return *own;
		cell.host = own->host;
	}
	results_add_tally(results, &(struct tally){.cell = cell});
	return cell;
}

/* A probe that broke has an example among the faults that are charged to its requirement. */
static struct example example_of_line(const struct results *results, const struct cell *cell,
				      const json_t *line)
{
	const char *change = json_member_text(line, "change");
	g_autofree char *name = g_strndup(change, strcspn(change, ":"));
	const int id = requirement_named(name);

	for (guint i = 0; id >= 0 && i < results->faults->len; i++) {
		const struct fault_count *faults = results->faults->pdata[i];
		const struct cell *own = &faults->finding.cell;

		if (own->setting == &probes_setting && own->unwinder == cell->unwinder &&
		    own->arch == cell->arch && faults->charged &&
		    features_has(&faults->features, id))
			return faults->finding.example;
	}
	return (struct example){
		.recording = g_intern_string(json_string_value(json_object_get(line, "recording"))),
		.sample = (uint64_t)json_integer_value(json_object_get(line, "sample"))};
}

bool baseline_apply(struct results *results, const struct results *old, struct fc_error *err)
{
	results->since_baseline = results_diff_in_common(old, results, err);
	const json_t *lines = json_object_get(results->since_baseline, effect_names[BROKE]);

	for (size_t i = 0; i < json_array_size(lines); i++) {
		const json_t *line = json_array_get(lines, i);
		const uint64_t count = (uint64_t)json_integer_value(json_object_get(line, "count"));
		const struct cell cell = cell_of_line(results, line);

		results_add_finding(
			results, &(struct finding){.cell = cell,
						   .verdict = VERDICT_REGRESSED,
						   .count = count,
						   .new_count = count,
						   .example = example_of_line(results, &cell, line),
						   .detail = g_intern_string(
							   json_member_text(line, "change"))});
	}
	results_sort(results);
	return results->since_baseline;
}

#include "harness/base/json.h"
#include "harness/checker/requirements.h"
#include "harness/cli/command.h"
#include "harness/results/frequency.h"
#include "harness/suites/probes/probe.h"

enum {
	OPT_JSON = 0x100
};

static error_t parse(int key, UNUSED char *arg, struct argp_state *state)
{
	if (key != OPT_JSON)
		return ARGP_ERR_UNKNOWN;
	*(bool *)state->input = true;
	return 0;
}

static json_t *requirement_json(const struct requirement *requirement)
{
	json_t *targets = json_array(), *prerequisites = json_array();
	const struct features needed = *requirement_prerequisites(requirement - requirements);

	features_each (id, &needed)
		json_array_append_new(prerequisites, json_string(requirements[id].name));
	for (size_t i = 0; i < arch_count; i++) {
		if (requirement_applies(requirement, arches[i]))
			json_array_append_new(targets, json_string(arches[i]->name));
	}
	return json_pack("{ss si ss so ss ss ss so}", "name", requirement->name, "frequency",
			 (int)requirement_frequency(requirement), "level",
			 level_names[requirement->level], "prerequisites", prerequisites, "text",
			 requirement->text, "source", requirement_source_names[requirement->source],
			 "fixture", requirement->fixture, "arches", targets);
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{"json", OPT_JSON, NULL, 0, "As JSON, with the targets whose corpus exercises each",
		 0},
		{0}};
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.doc = "List what an unwinder must handle: each requirement's name, its level, and "
		       "the steps that need it in a thousand samples of real programs.\vExample:\n "
		       " framecheck requirements --json"};
	json_auto_t *list = json_array();
	bool as_json = false;

	argp_parse(&argp, argc, argv, 0, NULL, &as_json);
	for (const struct requirement *requirement = requirements;
	     requirement < requirements + REQUIREMENT_COUNT; requirement++) {
		if (as_json)
			json_array_append_new(list, requirement_json(requirement));
		else
			printf("%-33s %-8s %5u %s [%s; fixture %s]\n", requirement->name,
			       level_names[requirement->level], requirement_frequency(requirement),
			       requirement->text, requirement_source_names[requirement->source],
			       requirement->fixture);
	}
	if (as_json)
		json_print_document(stdout, json_pack("{sO}", "requirements", list));
	return EXIT_CLEAN;
}

const struct command command_requirements = {.name = "requirements",
					     .summary = "list what an unwinder must handle",
					     .rank = 32,
					     .run = run};

/* The bugs that came and went between two runs. */
#include "harness/results/diff.h"

static bool has_text(const json_t *list, const json_t *text)
{
	return json_has_text(list, json_string_value(text));
}

/* A run without expectations knows a bug only by its requirements. */
static bool is_same_bug(const json_t *a, const json_t *b)
{
	const json_t *names = json_object_get(a, "requirements");
	bool same = json_equal(json_object_get(a, "id"), json_object_get(b, "id"));

	for (size_t i = 0; !json_equal(json_object_get(a, "known"), json_object_get(b, "known")) &&
			   i < json_array_size(names);
	     i++)
		same |= has_text(json_object_get(b, "requirements"), json_array_get(names, i)) &&
			json_equal(json_object_get(a, "symptoms"), json_object_get(b, "symptoms"));
	return same;
}

static bool shows_on(const json_t *document, const json_t *bug, const json_t *arch)
{
	const json_t *bugs = json_object_get(document, "bugs");
	const bool is_alone = json_array_size(json_object_get(document, "unwinders")) == 1;

	for (size_t i = 0; i < json_array_size(bugs); i++) {
		const json_t *other = json_array_get(bugs, i);

		if ((is_alone || json_equal(json_object_get(bug, "subject"),
					    json_object_get(other, "subject"))) &&
		    is_same_bug(bug, other) && has_text(json_object_get(other, "arches"), arch))
			return true;
	}
	return false;
}

static bool has_line_on(const json_t *lines, const json_t *arch)
{
	for (size_t i = 0; i < json_array_size(lines); i++) {
		if (json_equal(json_object_get(json_array_get(lines, i), "arch"), arch))
			return true;
	}
	return false;
}

/* The number of the bug's requirements that were decided on ARCH; *MET says whether all are met. */
static size_t count_decided(const json_t *document, const json_t *bug, const json_t *arch,
			    bool *met)
{
	const json_t *outcomes = json_object_get(document, "requirements");
	const bool is_alone = json_array_size(json_object_get(document, "unwinders")) == 1;
	size_t count = 0;

	*met = true;
	for (size_t i = 0; i < json_array_size(outcomes); i++) {
		const json_t *outcome = json_array_get(outcomes, i);
		const char *kind = json_member_text(outcome, "outcome"),
			   *name = json_member_text(outcome, "unwinder");

		if (!json_equal(json_object_get(outcome, "arch"), arch) ||
		    !has_text(json_object_get(bug, "requirements"),
			      json_object_get(outcome, "name")) ||
		    strcmp(kind, outcome_names[OUTCOME_NOT_EXERCISED]) == 0 ||
		    !(is_alone || g_str_has_prefix(name, json_member_text(bug, "subject"))))
			continue;
		count++;
		*met &= strcmp(kind, outcome_names[OUTCOME_MET]) == 0;
	}
	return count;
}

/* Whether a bug that DOCUMENT does not list is absent there, and neither hidden nor under another
 * name. */
static bool is_absent(const json_t *document, const json_t *bug, const json_t *arch)
{
	const json_t *bugs = json_object_get(document, "bugs");
	const char *symptoms = json_member_text(bug, "symptoms");
	g_autofree char *worst = g_strndup(symptoms, strcspn(symptoms, ", "));
	bool met;

	if (count_decided(document, bug, arch, &met))
		return met;
	for (size_t i = 0; i < json_array_size(bugs); i++) {
		const json_t *other = json_array_get(bugs, i);

		if (has_text(json_object_get(other, "arches"), arch) &&
		    strstr(json_member_text(other, "symptoms"), worst) &&
		    (json_array_size(json_object_get(document, "unwinders")) == 1 ||
		     json_equal(json_object_get(bug, "subject"),
				json_object_get(other, "subject"))))
			return false;
	}
	return true;
}

/* The bugs of one document, on the targets where OTHER does not have them and LINES show a change.
 */
static json_t *bugs_only_in(const json_t *document, const json_t *other, const json_t *lines)
{
	const json_t *bugs = json_object_get(document, "bugs");
	json_t *list = json_array();

	for (size_t i = 0; i < json_array_size(bugs); i++) {
		const json_t *bug = json_array_get(bugs, i), *all = json_object_get(bug, "arches");
		json_auto_t *targets = json_array();

		for (size_t k = 0; k < json_array_size(all); k++) {
			if (!shows_on(other, bug, json_array_get(all, k)) &&
			    is_absent(other, bug, json_array_get(all, k)) &&
			    has_line_on(lines, json_array_get(all, k)))
				json_array_append(targets, json_array_get(all, k));
		}
		if (json_array_size(targets)) {
			json_t *line = json_copy((json_t *)bug);

			json_object_set(line, "arches", targets);
			json_array_append_new(list, line);
		}
	}
	return list;
}

static void name_bugs(json_t *lines, const json_t *bugs)
{
	for (size_t i = 0; i < json_array_size(lines); i++) {
		json_t *line = json_array_get(lines, i), *titles = json_array();

		for (size_t k = 0; k < json_array_size(bugs); k++) {
			const json_t *bug = json_array_get(bugs, k),
				     *unwinders = json_object_get(bug, "unwinders");

			if (has_text(json_object_get(bug, "arches"),
				     json_object_get(line, "arch")) &&
			    (json_array_size(unwinders) == 1 ||
			     has_text(unwinders, json_object_get(line, "unwinder"))))
				json_array_append(titles, json_object_get(bug, "title"));
		}
		json_object_set_new(line, "bugs", titles);
	}
}

json_t *diff_bugs(json_t *diff, const json_t *old, const json_t *new)
{
	json_t *bugs =
		json_pack("{so so}", effect_names[BROKE],
			  bugs_only_in(new, old, json_object_get(diff, effect_names[BROKE])),
			  effect_names[FIXED],
			  bugs_only_in(old, new, json_object_get(diff, effect_names[FIXED])));

	for (enum effect effect = BROKE; effect <= FIXED; effect++)
		name_bugs(json_object_get(diff, effect_names[effect]),
			  json_object_get(bugs, effect_names[effect]));
	return bugs;
}

#include "harness/audit/suppressions.h"

bool suppressions_read(GPtrArray *suppressions, const char *path, struct fc_error *err)
{
	static const struct known_form form = {.keys = 1 << KNOWN_ARCH | 1 << KNOWN_EVIDENCE |
						       1 << KNOWN_MODULE | 1 << KNOWN_FUNCTION |
						       1 << KNOWN_REGISTER | 1 << KNOWN_OFFSETS |
						       1 << KNOWN_TABLE,
					       .keys_repeat = true,
					       .kinds = fault_names,
					       .kind_count = FAULT_KIND_COUNT};

	if (!known_read(suppressions, path, &form, err))
		return false;
	for (guint i = 0; i < suppressions->len; i++) {
		const struct known_entry *entry = suppressions->pdata[i];

		if (!entry->lines[KNOWN_MODULE] && !entry->lines[KNOWN_FUNCTION])
			return error_set(
				err,
				"%s: [%s] would hide findings anywhere; add a module or function",
				entry->place, entry->title);
	}
	return true;
}

static bool section_matches(const void *function, const char *pattern)
{
	return g_pattern_match_simple(pattern, ((const struct function *)function)->section);
}

const struct known_entry *suppressions_match(GPtrArray *suppressions,
					     const struct audit_finding *finding)
{
	const struct function *function = finding->function;
	const struct known_facts facts = {.arch = function->code->arch,
					  .kind = fault_names[finding->fault.kind],
					  .reg = finding->fault.reg,
					  .table = finding->fault.table,
					  .module = function->code->path,
					  .function = function,
					  .function_matches = function_matches,
					  .offsets = {finding->range.first - function->start,
						      finding->range.last - function->start}};
	struct known_facts in_section = facts;
	const struct known_entry *first = NULL;

	/* An entry that names a section counts its offsets from that section's start. */
	in_section.function_matches = section_matches;
	in_section.offsets = (struct address_range){finding->range.first - function->section_start,
						    finding->range.last - function->section_start};
	for (guint i = suppressions->len; i-- > 0;) {
		struct known_entry *entry = suppressions->pdata[i];

		/* Accepting a function's faults does not excuse it from running. */
		if ((finding->fault.kind != FAULT_NOT_RUN || entry->lines[KNOWN_EVIDENCE]) &&
		    (known_covers(entry, &facts) ||
		     (function->section && known_covers(entry, &in_section)))) {
			entry->used = true;
			first = entry;
		}
	}
	return first;
}

bool suppression_is_unused(const struct known_entry *suppression, const struct audit *audit)
{
	bool applies = false;

	for (guint i = 0; i < audit->recordings->len; i++)
		applies |= known_applies_to(
			suppression,
			g_array_index(audit->recordings, struct audited_recording, i).arch);
	return applies && !suppression->used;
}

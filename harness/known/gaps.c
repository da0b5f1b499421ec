#include "harness/known/gaps.h"

#include "harness/known/names.h"

bool known_gaps_read(GPtrArray *entries, const char *path, struct fc_error *err)
{
	static const struct known_form form = {.keys = 1 << KNOWN_ARCH | 1 << KNOWN_EVIDENCE |
						       1 << KNOWN_MODULE | 1 << KNOWN_FUNCTION |
						       1 << KNOWN_REGISTER | 1 << KNOWN_TABLE,
					       .kinds = evidence_names,
					       .kind_count = EVIDENCE_COUNT};

	return known_read(entries, path, &form, err);
}

static bool name_matches(const void *name, const char *pattern)
{
	return function_name_matches(pattern, name ?: "-");
}

void known_gaps_apply(const GPtrArray *entries, struct results *results)
{
	results->unused_gap_entries = g_ptr_array_new();
	for (guint i = 0; i < entries->len; i++) {
		const struct known_entry *entry = entries->pdata[i];
		bool applies = false, used = false;

		for (guint j = 0; j < results->gaps->len; j++) {
			struct cfi_gap *gap = results->gaps->pdata[j];

			if (known_covers(entry, &(struct known_facts){
							.arch = gap->arch,
							.kind = evidence_names[gap->evidence],
							.reg = gap->reg,
							.table = gap->table,
							.module = gap->module,
							.function = gap->function,
							.function_matches = name_matches})) {
				gap->entry = gap->entry ?: entry->title;
				used = true;
			}
		}
		for (guint j = 0; j < results->tallies->len; j++)
			applies |= known_applies_to(
				entry, ((struct tally *)results->tallies->pdata[j])->cell.arch);
		if (applies && !used)
			g_ptr_array_add(results->unused_gap_entries, (char *)entry->title);
	}
}

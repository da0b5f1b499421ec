#include "harness/scoring/excuses.h"

#include "harness/known/names.h"

void excuser_init(struct excuser *excuser, const struct job *job, const struct pinned *pinned)
{
	const struct run_options *options = job->options;
	const struct scoring *scoring = pinned->scoring;
	const struct expectations *expectations =
		options->expectations ? options->expectations->pdata[scoring->unwinder] : NULL;

	*excuser = (struct excuser){
		.pinned = pinned,
		.strict = options->strict,
		.keeps_optional = options->keeps_optional,
		.gated = !scoring->is_unasked && !options->only_notes &&
			 !results_unwinder(job->results, scoring->unwinder)->ungated,
		.entries = g_ptr_array_new()};
	for (guint i = 0; expectations && i < expectations->entries->len; i++) {
		struct known_entry *entry = expectations->entries->pdata[i];

		if ((!options->by_cause || expectation_is_by_cause(entry)) &&
		    expectation_holds_in(entry, scoring->block->recording->arch, scoring->setting,
					 scoring->by_frames ? scoring->layout : LAYOUT_COUNT))
			g_ptr_array_add(excuser->entries, entry);
	}
}

void excuser_deinit(struct excuser *excuser)
{
	g_ptr_array_unref(excuser->entries);
}

static bool function_matches(const void *function, const char *pattern)
{
	return function_name_matches(pattern, function ?: "?");
}

static bool covers_place(const struct excuser *excuser, const struct known_entry *entry,
			 const struct fault *fault)
{
	const char *function;

	if (!entry->lines[KNOWN_MODULE] && !entry->lines[KNOWN_FUNCTION])
		return true;
	const char *module = step_module(excuser->pinned->trial->sample, fault->frame, &function);

	return known_covers_place(entry,
				  &(struct known_facts){.module = module,
							.function = function,
							.function_matches = function_matches});
}

/* Whether ENTRY is about another of the step's requirements than the one that is charged. */
static bool is_about_other(const struct known_entry *entry, const struct fault *fault)
{
	for (guint i = 0; fault->charge && i < entry->causes->len; i++) {
		if (features_has(&g_array_index(entry->causes, struct features, i),
				 (int)(fault->charge - requirements)))
			return false;
	}
	return fault->charge && entry->causes->len;
}

/* An entry by cause covers a fault where it starts, and with that all that follows from it. */
static void find_entry(const struct excuser *excuser, struct fault *fault,
		       const struct fault *cause)
{
	const struct arch *arch = excuser->pinned->trial->how.arch;
	const char *crash =
		fault->verdict == VERDICT_CRASH ? excuser->pinned->trial->detail ?: "" : NULL;
	/* An unwinder that lacks a register may stop. To make a frame up is a fault of its own. */
	const bool is_made_up =
		cause && cause->verdict == VERDICT_LOST_REGISTER &&
		(fault->verdict == VERDICT_WRONG_FRAME || fault->verdict == VERDICT_EXTRA_FRAME);

	if (cause && cause->entry && expectation_is_by_cause(cause->entry) &&
	    (!is_made_up || cause->entry->kinds >> fault->verdict & 1)) {
		fault->entry = cause->entry;
		return;
	}
	const struct known_entry *found = NULL;

	/* The first that covers it gives way only to one that names what it is charged to. */
	for (guint i = 0; i < excuser->entries->len && (!found || is_about_other(found, fault));
	     i++) {
		const struct known_entry *entry = excuser->entries->pdata[i];

		if (regset_any(regset_and(fault->regs,
					  expectation_regs(entry, arch, fault->verdict))) &&
		    expectation_charge(entry, &fault->features, NULL) &&
		    known_covers_event(entry, fault->frame, crash) &&
		    covers_place(excuser, entry, fault) &&
		    (!found || (entry->causes->len && !is_about_other(entry, fault))))
			found = entry;
	}
	fault->entry = found;
	if (found)
		fault->regs =
			regset_and(fault->regs, expectation_regs(found, arch, fault->verdict));
}

static bool is_optional(const struct fault *fault)
{
	return fault->charge && fault->charge->level == LEVEL_OPTIONAL &&
	       fault->charge->applies != APPLIES_CASES;
}

/* Narrows PART to registers that are all pinned or not, and have one entry; says what that means.
 */
static void weigh(const struct excuser *excuser, struct fault *part, const struct fault *cause)
{
	const struct regset allowed = pinned_allows(excuser->pinned, part);

	part->regs = regset_any(allowed) ? allowed : part->regs;
	find_entry(excuser, part, cause);
	part->excused = part->entry && regset_any(allowed);
	part->is_new = excuser->gated &&
		       (excuser->strict || !is_optional(part) ||
			(excuser->keeps_optional && !regset_any(allowed))) &&
		       verdict_fails(part->verdict, excuser->strict) && !part->excused;
	part->starts_here = !cause || (cause->excused && !part->excused);
}

/* CAUSE is a copy, since the array may move. */
static void add_parts(const struct excuser *excuser, GArray *parts, struct fault fault,
		      const struct fault *cause)
{
	for (struct regset left = fault.regs; regset_any(left);) {
		struct fault part = fault;

		part.regs = left;
		weigh(excuser, &part, cause);
		g_array_append_val(parts, part);
		left = regset_minus(left, part.regs);
	}
}

void excuser_split(const struct excuser *excuser, const GArray *faults, GArray *parts)
{
	g_array_set_size(parts, 0);
	for (guint i = 0, first = 0; i < faults->len; i++) {
		struct fault fault = g_array_index(faults, struct fault, i);
		const guint end = parts->len;

		while (fault.cause >= 0 && first < end &&
		       g_array_index(parts, struct fault, first).frame + 1 < fault.frame)
			first++;
		/* Each register follows from that part of its cause which it was taken from. */
		for (guint k = first; fault.cause >= 0 && regset_any(fault.regs) && k < end; k++) {
			const struct fault cause = g_array_index(parts, struct fault, k);
			struct fault part = fault;

			if (cause.index != fault.cause ||
			    !regset_any(regset_and(cause.regs, fault.reads)))
				continue;
			part.regs =
				fault.keeps_value ? regset_and(fault.regs, cause.regs) : fault.regs;
			fault.regs = regset_minus(fault.regs, part.regs);
			add_parts(excuser, parts, part, &cause);
		}
		add_parts(excuser, parts, fault, NULL);
	}
}

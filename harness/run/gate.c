#include "harness/run/gate.h"

#include "harness/known/names.h"
#include "harness/results/reglist.h"

struct gate {
	const struct scoring *scoring;
	const struct unwinder *unwinder;
	const struct expectations *expectations; /* may be NULL */
	bool strict, gated, rewriting;
	GPtrArray *entries, *pins; /* of this target, recording and setting */
	uint64_t exact_below; /* in these samples, a fault is expected only where it is pinned */
	/* Of the trial at hand. */
	const struct trial *trial;
	GPtrArray *own_pins;
	const struct extras *extras; /* that are pinned; or NULL */
	bool exact;
};

/* The first release gave up on a block after a few failures in a row, and pinned no more of it. */
static uint64_t given_up_from(const struct pin *pin, const struct sample_block *block)
{
	const uint64_t first = ((struct sample *)block->samples->pdata[0])->number;

	for (guint i = 0;
	     pin->verdict == VERDICT_CRASH && pin->first == NO_FRAME && i < pin->samples->len;
	     i++) {
		const struct range *range = &g_array_index(pin->samples, struct range, i);

		if (range->first >= first && range->last - range->first >= 3)
			return range->last + 1;
	}
	return UINT64_MAX;
}

static void load_pins(struct gate *gate, const struct run_options *options)
{
	const struct scoring *scoring = gate->scoring;
	const struct recording *recording = scoring->block->recording;
	const struct pinned_recording *pinned =
		g_tree_lookup(gate->expectations->pins->recordings, scoring->block->key);
	/* A case chooses other samples from a part than from the whole. */
	bool needs_whole_run = setting_is_case(scoring->setting);

	pinned = pinned && pinned->arch == recording->arch ? pinned : NULL;
	gate->exact_below =
		pinned || (recording->label && !needs_whole_run && !gate->expectations->inherits)
			? UINT64_MAX
			: 0;
	for (guint i = 0; pinned && i < pinned->pins->len; i++) {
		struct pin *pin = &g_array_index(pinned->pins, struct pin, i);

		if (pin->setting != scoring->setting)
			continue;
		g_ptr_array_add(gate->pins, pin);
		/* A whole run gives up on an unwinder that keeps failing, so pins may end early. */
		needs_whole_run |= verdict_is_fatal(pin->verdict);
		gate->exact_below = MIN(gate->exact_below, given_up_from(pin, scoring->block));
	}
	/* A catalogue's pins may be of other settings; then its entries decide alone. */
	if ((needs_whole_run && !run_is_whole(options, scoring->unwinder)) ||
	    (setting_is_case(scoring->setting) && gate->expectations->is_catalogue &&
	     !gate->pins->len))
		gate->exact_below = 0;
}

struct gate *gate_create(const struct job *job, const struct scoring *scoring)
{
	const struct run_options *options = job->options;
	const struct recording *recording = scoring->block->recording;
	struct gate gate = {.scoring = scoring,
			    .unwinder = options->unwinders->pdata[scoring->unwinder],
			    .expectations =
				    options->expectations
					    ? options->expectations->pdata[scoring->unwinder]
					    : NULL,
			    .strict = options->strict,
			    .gated = !results_unwinder(job->results, scoring->unwinder)->ungated,
			    .rewriting = options->seen,
			    .entries = g_ptr_array_new(),
			    .pins = g_ptr_array_new(),
			    .own_pins = g_ptr_array_new()};

	for (guint i = 0; gate.expectations && i < gate.expectations->entries->len; i++) {
		struct known_entry *entry = gate.expectations->entries->pdata[i];

		if ((!options->by_cause || expectation_is_by_cause(entry)) &&
		    expectation_holds_in(entry, recording->arch, scoring->setting,
					 scoring->by_frames ? scoring->layout : LAYOUT_COUNT))
			g_ptr_array_add(gate.entries, entry);
	}
	if (gate.expectations && !gate.rewriting)
		load_pins(&gate, options);
	return g_memdup2(&gate, sizeof(gate));
}

void gate_destroy(struct gate *gate)
{
	if (!gate)
		return;
	g_ptr_array_unref(gate->entries);
	g_ptr_array_unref(gate->pins);
	g_ptr_array_unref(gate->own_pins);
	g_free(gate);
}

void gate_begin(struct gate *gate, const struct trial *trial)
{
	gate->trial = trial;
	gate->exact = trial->sample->number < gate->exact_below;
	gate->extras = NULL;
	g_ptr_array_set_size(gate->own_pins, 0);
	for (guint i = 0; i < gate->pins->len; i++) {
		struct pin *pin = gate->pins->pdata[i];

		const bool is_own = ranges_contain(pin->samples, trial->sample->number);

		if (is_own && pin->verdict == VERDICT_REGRESSED)
			gate->extras = &pin->extras;
		else if (is_own)
			g_ptr_array_add(gate->own_pins, pin);
		/* Another version that is rid of a crash or an early end shows the known faults
		 * behind it. */
		if (gate->expectations->inherits && verdict_is_fatal(pin->verdict))
			gate->exact = false;
	}
	if (gate->own_pins->len && gate->expectations->inherits)
		gate->exact = false;
}

const char *step_module(const struct sample *sample, size_t frame, const char **function)
{
	const uint64_t pc = frame_own_pc(
		sample->frames[frame == NO_FRAME || !frame ? 0
							   : MIN(frame, sample->frame_count) - 1]);
	const struct mapping *mapping = space_find(sample->space, pc);

	*function = space_function(sample->space, pc, NULL);
	return !mapping ? "?" : mapping->module ? module_base_name(mapping->module) : mapping->name;
}

static bool function_matches(const void *function, const char *pattern)
{
	return function_name_matches(pattern, function ?: "?");
}

static bool covers_place(const struct gate *gate, const struct known_entry *entry,
			 const struct fault *fault)
{
	const char *function;

	if (!entry->lines[KNOWN_MODULE] && !entry->lines[KNOWN_FUNCTION])
		return true;
	const char *module = step_module(gate->trial->sample, fault->frame, &function);

	return known_covers_place(entry,
				  &(struct known_facts){.module = module,
							.function = function,
							.function_matches = function_matches});
}

/* An entry by cause covers a fault where it starts, and with that all that follows from it. */
static void find_entry(const struct gate *gate, struct fault *fault, const struct fault *cause)
{
	const struct arch *arch = gate->trial->how.arch;

	if (cause && cause->entry && expectation_is_by_cause(cause->entry)) {
		fault->entry = cause->entry;
		return;
	}
	for (guint i = 0; i < gate->entries->len; i++) {
		const struct known_entry *entry = gate->entries->pdata[i];
		const struct regset regs =
			regset_and(fault->regs, expectation_regs(entry, arch, fault->verdict));

		if (regset_any(regs) && expectation_charge(entry, &fault->features, NULL) &&
		    covers_place(gate, entry, fault)) {
			fault->regs = regs;
			fault->entry = entry;
			return;
		}
	}
}

static struct regset pinned_regs(const struct gate *gate, const struct fault *fault)
{
	struct regset regs = {0};

	for (guint i = 0; i < gate->own_pins->len; i++) {
		const struct pin *pin = gate->own_pins->pdata[i];

		if (pin->verdict == fault->verdict &&
		    (pin->first == NO_FRAME ||
		     (pin->first <= fault->frame && fault->frame <= pin->last)))
			regs = regset_or(regs, pin->regs);
	}
	return regs;
}

void gate_weigh(const struct gate *gate, struct fault *fault, const struct fault *cause)
{
	const struct regset pinned =
		gate->exact ? regset_and(fault->regs, pinned_regs(gate, fault)) : fault->regs;

	fault->regs = regset_any(pinned) ? pinned : fault->regs;
	find_entry(gate, fault, cause);
	fault->excused = fault->entry && regset_any(pinned);
	fault->is_new =
		gate->gated && verdict_fails(fault->verdict, gate->strict) && !fault->excused;
	fault->starts_here = !cause || (cause->excused && !fault->excused);
	if (fault->excused && fault->starts_here && fault->entry->causes->len)
		fault->charged =
			expectation_charge(fault->entry, &fault->features, &fault->features);
	/* Its cause has been traced to no requirement, so none must be inferred. */
	else if (fault->excused && !fault->charged && expectation_is_by_cause(fault->entry) &&
		 !fault->entry->causes->len)
		fault->features = (struct features){{0}};
}

/* The registers of PIN that have its fault in each of its frames. */
static struct regset regs_meeting(const struct pin *pin, const GArray *faults, size_t right_frames)
{
	const size_t last =
		pin->last == PIN_TO_END ? MAX(right_frames, pin->first + 1) - 1 : pin->last;
	struct regset everywhere = pin->regs, here = {0};
	size_t frame = pin->first;

	for (guint i = 0; i < faults->len; i++) {
		const struct fault *fault = &g_array_index(faults, struct fault, i);

		if (fault->verdict != pin->verdict ||
		    (pin->first != NO_FRAME && (fault->frame < frame || fault->frame > last)))
			continue;
		if (pin->first != NO_FRAME && fault->frame > frame) {
			everywhere = fault->frame == frame + 1 ? regset_and(everywhere, here)
							       : (struct regset){0};
			here = (struct regset){0};
			frame = fault->frame;
		}
		here = regset_or(here, fault->regs);
	}
	return pin->first == NO_FRAME || frame == last ? regset_and(everywhere, here)
						       : (struct regset){0};
}

bool gate_find_stale(const struct gate *gate, const GArray *faults, struct regset *stale)
{
	for (guint i = 0; i < gate->own_pins->len; i++) {
		const struct pin *pin = gate->own_pins->pdata[i];

		if (gate->gated && verdict_fails(pin->verdict, gate->strict))
			stale[pin->verdict] = regset_or(
				stale[pin->verdict],
				regset_minus(pin->regs,
					     regs_meeting(pin, faults,
							  gate->trial->marks.right_frames)));
	}
	return gate->expectations && !gate->expectations->inherits;
}

const struct extras *gate_missed_extras(const struct gate *gate)
{
	return gate->extras && gate->exact && has_extras(gate->scoring, gate->trial) &&
			       extras_compare(gate->trial->marks.extras, *gate->extras) < 0
		       ? gate->extras
		       : NULL;
}

static bool begins_with(uint32_t tables, uint32_t first)
{
	while (first && (tables & 0xff) == (first & 0xff)) {
		tables >>= 8;
		first >>= 8;
	}
	return !first;
}

char *gate_undeclared(const struct gate *gate)
{
	const struct scoring *scoring = gate->scoring;
	const struct arch *arch = scoring->block->recording->arch;
	const struct description *now = &gate->unwinder->description;
	const struct arch_support *support = description_arch(now, arch);

	if (!gate->expectations || gate->rewriting)
		return NULL;
	const struct description *then = &gate->expectations->pins->declared;
	const struct arch_support *promised = description_arch(then, arch);
	const bool is_case = setting_is_case(scoring->setting);

	if (!gate->pins->len && !(promised && (is_case || then->layouts >> scoring->layout & 1)))
		return NULL;
	if (!support)
		return g_strdup_printf("it no longer declares %s", arch->name);
	if (!is_case && !(now->layouts >> scoring->layout & 1))
		return g_strdup_printf("it no longer declares the layout %s",
				       layout_names[scoring->layout]);
	/* Each of these would turn steps that were judged into ones that nobody can take. */
	if (!begins_with(now->tables, then->tables)) {
		g_autofree char *tables = tables_text(then->tables);

		return g_strdup_printf("it no longer declares the tables %s, in that order",
				       tables);
	}
	if (now->medium > then->medium)
		return g_strdup_printf("its medium is now %s", medium_names[now->medium]);
	if (now->stack_bytes && now->stack_bytes < (then->stack_bytes ?: SIZE_MAX))
		return g_strdup_printf("it now takes only %zu bytes of stack", now->stack_bytes);
	g_autoptr(GString) lost = g_string_new(NULL);
	g_autofree char *regs =
		reglist_text(arch,
			     promised ? regset_minus(promised->regs, regs_declared_whole(support))
				      : (struct regset){0},
			     " ");
	g_autofree char *abilities =
		abilities_text(description_abilities(then) & ~description_abilities(now));

	g_string_printf(lost, "%s %s", regs, abilities);
	return *g_strstrip(lost->str) ? g_strconcat("it no longer declares ", lost->str, NULL)
				      : NULL;
}

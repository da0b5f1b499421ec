#include "harness/suites/malformed/queries.h"

#include <inttypes.h>

#include "harness/adapters/uname.h"
#include "harness/suites/malformed/contract.h"

enum {
	NOT_HANDLED = -1,
	SP_NOT_IN_MASK = -2,
};

const struct query *declared_query(const struct description *description, const struct arch *arch,
				   const char *name)
{
	for (guint i = 0; i < description->queries->len; i++) {
		const struct query *query = &g_array_index(description->queries, struct query, i);

		if (query->arch == arch && strcmp(query->name, name) == 0)
			return query;
	}
	return NULL;
}

uint64_t declared_perf_mask(const struct description *description, const struct arch *arch)
{
	const struct query *query = declared_query(description, arch, "perf-mask");

	return query ? query->result : 0;
}

bool query_denies_target(const struct query *query)
{
	return (int64_t)query->result == (g_str_has_prefix(query->name, "sp-") ? NOT_HANDLED : 0);
}

static int64_t sp_place(const struct arch *arch, uint64_t mask)
{
	const uint64_t sp = perf_mask_of(arch, regset_of(REG_SP));

	if (!mask)
		mask = UINT64_MAX;
	return mask & sp ? __builtin_popcountll(mask & (sp - 1)) : SP_NOT_IN_MASK;
}

/* How many frames the sample's CFI leads to from the registers of MASK. */
static size_t reach(const struct experiment *experiment, uint64_t mask)
{
	AUTO(mutated)
	mutated = mutated_create(experiment->sample, &experiment->how, &MUTATION({OP_MASK, mask}));
	__attribute__((cleanup(trial_deinit))) struct trial trial =
		trial_of(experiment->sample, &experiment->how);

	trial.input = &mutated->input;
	trial_present(&trial, NULL, NULL);
	return MIN(trial.evidence.first_obstructed, experiment->sample->frame_count);
}

uint64_t mask_shortfall(const struct experiment *experiment)
{
	const struct arch *arch = experiment->how.arch;
	const uint64_t preferred = declared_perf_mask(&experiment->unwinder->description, arch),
		       all = plain_perf_mask(arch);
	uint64_t needed = 0;

	if (!experiment->support || !preferred || !(all & ~preferred))
		return 0;
	const size_t frames = reach(experiment, all);

	if (reach(experiment, preferred & all) >= frames)
		return 0;
	for (uint64_t left = all & ~preferred; left; left &= left - 1)
		needed |= reach(experiment, all & ~(left & -left)) < frames ? left & -left : 0;
	return needed;
}

/* The results that a query may give. */
struct bounds {
	int64_t least, most;
	uint64_t needed_bits, allowed_bits;
	const char *source; /* of a range */
};

static struct bounds between(int64_t least, int64_t most, const char *source)
{
	return (struct bounds){
		.least = least, .most = most, .allowed_bits = UINT64_MAX, .source = source};
}

static struct bounds exactly(int64_t value, const char *source)
{
	return between(value, value, source);
}

/* A library may say that it does not handle a target, but not beside a mask for it. */
static struct bounds bounds_of(const struct experiment *experiment, const struct query *query)
{
	const struct description *description = &experiment->unwinder->description;
	const struct arch *arch = query->arch;
	const uint64_t mask = declared_perf_mask(description, arch);
	const bool is_handled = mask || !query_denies_target(query);
	struct bounds any = between(INT64_MIN, INT64_MAX, "");

	if (strcmp(query->name, "perf-mask") == 0 && mask && arch->perf_regs) {
		any.needed_bits =
			perf_mask_of(arch, regset_or(REGSET_PC_SP,
						     arch_regs_with_role(arch, ROLE_LINK))) |
			mask_shortfall(experiment);
		any.allowed_bits = arch_perf_accepted(arch);
	}
	if (strcmp(query->name, "least-regs") == 0 && mask)
		return between(1, __builtin_popcountll(mask), "the preferred mask allows");
	if (strcmp(query->name, "least-regs") == 0 &&
	    declared_query(description, arch, "perf-mask"))
		return exactly(0, "an empty preferred mask allows");
	if (strcmp(query->name, "machine") == 0 && is_handled)
		return exactly(arch->elf_machine, "the ELF machine is");
	if (strcmp(query->name, "sp-number") == 0 && is_handled)
		return exactly(arch->regs[REG_SP].dwarf, "sp's DWARF number is");
	if (strcmp(query->name, "sp-place") == 0 && is_handled && arch->perf_regs)
		return exactly(sp_place(arch, query->argument), "perf's order gives");
	return any;
}

/* What is wrong with the result, or NULL. */
static char *objection(const struct query *query, const struct bounds *bounds)
{
	const struct arch *arch = query->arch;
	const int64_t result = (int64_t)query->result;
	g_autoptr(GString) lacking = g_string_new(NULL);

	if (g_str_has_suffix(query->name, "-crash"))
		return g_strdup("the call crashed");
	if (result < bounds->least || result > bounds->most)
		return bounds->least == bounds->most
			       ? g_strdup_printf("%s %" PRId64, bounds->source, bounds->least)
			       : g_strdup_printf("%s %" PRId64 " to %" PRId64, bounds->source,
						 bounds->least, bounds->most);
	if (query->result & ~bounds->allowed_bits)
		return g_strdup_printf("the kernel takes only the bits 0x%" PRIx64,
				       bounds->allowed_bits);
	regset_each (reg, arch_all_regs(arch)) {
		if (perf_mask_of(arch, regset_of(reg)) & bounds->needed_bits & ~query->result)
			g_string_append_printf(lacking, " %s", arch->regs[reg].name);
	}
	return lacking->len
		       ? g_strconcat("this sample cannot be unwound without", lacking->str, NULL)
		       : NULL;
}

/* "gives 0, but the ELF machine is 22"; or NULL. */
static char *complaint(const struct experiment *experiment, const struct query *query)
{
	const struct bounds bounds = bounds_of(experiment, query);
	g_autofree char *wrong = objection(query, &bounds);

	return wrong ? g_strdup_printf(bounds.needed_bits ? "gives 0x%" PRIx64 ", but %s"
							  : "gives %" PRId64 ", but %s",
				       query->result, wrong)
		     : NULL;
}

char *queries_objection(const struct experiment *experiment, const char *name)
{
	const GArray *queries = experiment->unwinder->description.queries;
	char *text = NULL;

	for (guint i = 0; !text && i < queries->len; i++) {
		const struct query *query = &g_array_index(queries, struct query, i);

		/* One that crashed has a suffix. */
		if (query->arch == experiment->how.arch && g_str_has_prefix(query->name, name))
			text = complaint(experiment, query);
	}
	return text;
}

static bool is_asked(const struct query *query, const struct arch *arch, const struct setting *test)
{
	return query->arch == arch &&
	       (case_id(test) == CASE_ARCH_QUERIES || strcmp(query->name, "machine") == 0 ||
		g_str_has_prefix(query->name, "sp-"));
}

void queries_judge(const struct experiment *experiment, const struct setting *test,
		   struct outcome *outcome)
{
	const GArray *queries = experiment->unwinder->description.queries;
	g_autoptr(GString) note = g_string_new(NULL);

	for (guint i = 0; i < queries->len; i++) {
		const struct query *query = &g_array_index(queries, struct query, i);

		if (!is_asked(query, experiment->how.arch, test))
			continue;
		g_autofree char *wrong = complaint(experiment, query);
		const struct judgement judgement =
			judgement_of(wrong ? VERDICT_WRONG_QUERY : VERDICT_PASS, 0);

		outcome_add(outcome, i, &judgement, NULL, NULL);
		if (wrong)
			g_string_append_printf(note, "%squery %s (0x%" PRIx64 ") %s",
					       note->len ? "\n" : "", query->name, query->argument,
					       wrong);
	}
	outcome->note = note->len ? g_strdup(note->str) : NULL;
}

void queries_reproduce(struct reproducer *out, const struct experiment *experiment,
		       const struct setting *test)
{
	const struct description *description = &experiment->unwinder->description;
	const struct arch *arch = experiment->how.arch;

	reproducer_target(out, arch, experiment->how.pc_number, 0);
	for (guint i = 0; i < description->queries->len; i++) {
		const struct query *query = &g_array_index(description->queries, struct query, i);

		if (!is_asked(query, arch, test))
			continue;
		const struct bounds bounds = bounds_of(experiment, query);
		g_autofree char *wrong = objection(query, &bounds);
		g_autofree char *argument =
			strcmp(query->name, "machine") == 0
				? g_strdup(arch_uname(arch))
				: g_strdup_printf("0x%" PRIx64, query->argument);

		/* Either of two answers may be the one to mend, so these are compared as they run.
		 */
		if (wrong && strcmp(query->name, "least-regs") == 0)
			reproducer_line(out, "query spare-regs 0 0 64 0 -1");
		if (wrong && (strcmp(query->name, "least-regs") != 0 || bounds.least))
			reproducer_line(
				out, "query %s %s %" PRId64 " %" PRId64 " 0x%" PRIx64 " 0x%" PRIx64,
				g_str_has_prefix(query->name, "perf-mask") ? "perf-mask"
									   : query->name,
				argument, bounds.least, bounds.most, bounds.needed_bits,
				bounds.allowed_bits);
	}
}

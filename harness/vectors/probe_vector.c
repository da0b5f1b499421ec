#include "harness/vectors/probe_vector.h"

#include "harness/suites/probes/attempt.h"

#define AUTO_TRIAL __attribute__((cleanup(trial_deinit)))

/* The orders of tables in which an unwinder owes what a probe is about. */
struct order_search {
	const struct probe *probe;
	struct presentation how;
	unsigned kinds; /* a bit for each table that the probe's modules have */
	json_t *found;
	table_order first; /* of those */
};

static json_t *names_json(struct features set)
{
	json_t *list = json_array();

	features_each (id, &set)
		json_array_append_new(list, json_string(requirements[id].name));
	return list;
}

/* Those whose failure blocks a probe that needs ID, other than ID itself. */
static struct features awaited_by(int id)
{
	const struct features *direct = requirement_prerequisites(id);
	struct features awaited = requirement_is(id, ASKED_ANYWAY) ? (struct features){0} : *direct;

	features_each (other, direct)
		awaited = features_or(awaited, awaited_by(other));
	return awaited;
}

static struct features awaited_by_probe(const struct probe *probe)
{
	struct features awaited = features_or(awaited_by(probe->id), probe->needs);

	features_each (id, &probe->needs)
		awaited = features_or(awaited, awaited_by(id));
	return awaited;
}

static struct features explaining(const struct probe *probe, struct features set)
{
	struct features kept = {0};

	features_each (id, &set) {
		if (probe_may_fail_for(probe, id))
			features_add(&kept, id);
	}
	return kept;
}

static json_t *regs_json(const struct arch *arch, struct regset regs)
{
	json_t *list = json_array();

	regset_each (reg, regs)
		json_array_append_new(list, json_string(vector_register_key(arch, reg)));
	return list;
}

/* TABLES may be empty. It also adds to the search's `kinds`. */
static bool is_owed_with(struct order_search *search, table_order tables)
{
	const struct arch_support support = {.arch = search->how.arch,
					     .regs = arch_frame_regs(search->how.arch)};
	bool is_owed = false;

	for (guint i = 0; i < search->probe->samples->len; i++) {
		AUTO_TRIAL struct trial trial =
			trial_of(search->probe->samples->pdata[i], &search->how);
		struct input storage;

		trial.checker.tables = tables;
		trial.support = &support;
		trial_present(&trial, &storage, NULL);
		search->kinds |= trial.evidence.table_kinds;
		is_owed |= regset_any(probe_owed_regs(search->probe, &trial));
	}
	return is_owed;
}

/* Tries each order that begins with the LENGTH tables of ORDER, the longest and most usual first.
 */
static void try_orders(struct order_search *search, table_order order, unsigned length)
{
	tables_each (kind, tables_among(ALL_TABLES, search->kinds)) {
		if (!tables_among(order, 1U << kind))
			try_orders(search, order | TABLE_ALONE(kind) << 8 * length, length + 1);
	}
	if (!is_owed_with(search, order))
		return;
	search->first = search->first ?: order;
	json_array_append_new(search->found, vector_tables_json(order));
}

/* The lines of a DESCRIPTION without which the probe is not asked. */
static json_t *declarations_json(const struct probe *probe, enum layout layout)
{
	json_t *lines = json_pack("{ss}", "layouts", layout_names[layout]);

	for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
		const struct features own = table_features(kind);

		if (features_has(&own, probe->id))
			json_object_set_new(lines, "tables",
					    json_string(table_formats[kind]->name));
	}
	if (probe->id == REQ_INTERRUPTED_FLAG)
		json_object_set_new(lines, "interrupted", json_string("yes"));
	if (probe->id == REQ_STOP_REASON)
		json_object_set_new(lines, "stop-reasons", json_string("yes"));
	return lines;
}

/* The verdict that breaks this requirement and no other, or null. */
static json_t *own_fault_json(const struct probe *probe)
{
	for (enum verdict verdict = 0; verdict < FAULT_KINDS; verdict++) {
		if (requirement_broken_by(verdict) == (int)probe->id)
			return json_string(verdict_names[verdict]);
	}
	return json_null();
}

/* What a fault in the pc of FRAME, or in a register of it that is judged, could be charged to. */
static json_t *suspects_json(const struct probe *probe, const struct trial *trial, size_t frame,
			     struct regset regs)
{
	g_autoptr(GArray) marks = g_array_new(FALSE, FALSE, sizeof(struct mark));
	g_autoptr(GArray) faults = g_array_new(FALSE, FALSE, sizeof(struct fault));
	const struct arch_support support = {.arch = trial->how.arch,
					     .regs = arch_frame_regs(trial->how.arch)};
	struct trial faulty = *trial;
	json_t *suspects = json_object();

	faulty.support = &support;
	faulty.marks.list = g_array_set_size(marks, 1);
	regset_each (reg, regset_and(regs, trial->evidence.ways[frame]->judged)) {
		g_array_index(marks, struct mark, 0) =
			(struct mark){reg == REG_PC ? VERDICT_WRONG_FRAME : VERDICT_WRONG_REGISTER,
				      frame, regset_of(reg)};
		faults_find(faults, &faulty, NULL);
		json_object_set_new(
			suspects, vector_register_key(trial->how.arch, reg),
			names_json(explaining(probe,
					      g_array_index(faults, struct fault, 0).features)));
	}
	return suspects;
}

static bool add_vector(json_t *list, const struct probe *probe, const struct sample *sample,
		       const struct presentation *how, struct elf_store *store,
		       struct fc_error *err)
{
	AUTO_TRIAL struct trial trial = trial_of(sample, how);
	json_t *vector = vector_json(&trial, store, err);
	const size_t last = MIN(probe->frame, sample->frame_count);

	if (!vector)
		return false;
	json_object_set_new(vector, "last_frame", json_count(last));
	for (size_t i = 0; i <= last && i < sample->frame_count; i++)
		json_object_set_new(
			json_array_get(json_object_get(vector, "frames"), i), "features",
			suspects_json(probe, &trial, i,
				      i == last ? regset_or(probe->regs, regset_of(REG_PC))
						: regset_of(REG_PC)));
	json_array_append_new(list, vector);
	return true;
}

json_t *probe_json(const struct probe *probe, enum layout layout, struct elf_store *store,
		   struct fc_error *err)
{
	const struct arch *arch = probe->recording->arch;
	const struct features direct = *requirement_prerequisites(probe->id);
	json_auto_t *orders = json_array(), *history = json_array(), *vectors = json_array();
	struct order_search search = {
		.probe = probe,
		.how = replay_presentation(
			&(struct replay_options){.stack_bytes = probe->stack_bytes},
			probe->recording, probe->layout < LAYOUT_COUNT ? probe->layout : layout),
		.found = orders};

	if (layout_exists_on(search.how.layout, arch)) {
		is_owed_with(&search, ALL_TABLES);
		try_orders(&search, 0, 0);
		search.how.tables = search.first;
		if (probe->after &&
		    !add_vector(history, probe, probe->after, &search.how, store, err))
			return NULL;
		for (guint i = 0; i < probe->samples->len; i++) {
			if (!add_vector(vectors, probe, probe->samples->pdata[i], &search.how,
					store, err))
				return NULL;
		}
	}
	const struct regset without =
		probe->is_for_pcs ? arch_regs_with_role(arch, ROLE_PRESERVED) : (struct regset){0};

	return json_pack(
		"{ss ss so so sb so so sO so so so sb sO sO}", "requirement",
		requirements[probe->id].name, "level", level_names[requirements[probe->id].level],
		"prerequisites", names_json(direct), "waits_for",
		names_json(awaited_by_probe(probe)), "either", probe->is_alternative, "declares",
		declarations_json(probe, search.how.layout), "tables",
		vector_tables_json(tables_among(ALL_TABLES, search.kinds)), "table_orders", orders,
		"regs", regs_json(arch, probe->regs), "without_regs", regs_json(arch, without),
		"own_fault", own_fault_json(probe), "may_guess",
		requirement_is(probe->id, RESTRAINT), "history", history, "vectors", vectors);
}

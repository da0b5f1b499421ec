#include "harness/audit/jit_tables.h"

#include "harness/audit/caveats.h"
#include "harness/modules/jitdump.h"

struct jit_tables {
	struct jitdump *dump;
	struct space *recorded; /* the latest */
	struct space *placed;	/* the same, with the dumped code that has been needed since */
};

/* NULL if the program wrote no jitdump. */
struct jit_tables *jit_tables_create(struct audit *audit, const struct summary *summary)
{
	struct jit_tables *jit = NULL;
	struct fc_error err;
	const char *path;

	for (guint at = 0; (path = summary_next_property(summary, "jitdump", &at));) {
		if (!jit) {
			jit = g_new0(struct jit_tables, 1);
			jit->dump = jitdump_create(summary->arch);
		}
		if (!jitdump_read(jit->dump, path, &err))
			caveat_add(audit, CAVEAT_JITDUMP, "%s, so its code counts as no-cfi",
				   err.message);
	}
	return jit;
}

void jit_tables_destroy(struct jit_tables *jit)
{
	if (!jit)
		return;
	space_unref(jit->recorded);
	space_unref(jit->placed);
	jitdump_destroy(jit->dump);
	g_free(jit);
}

/* A new mapping ends all that it overlaps, so what lies around it is put back. */
static void insert(struct space **space, const struct mapping *mapping)
{
	const struct mapping *first = space_find(*space, mapping->start);
	const struct mapping *last = space_find(*space, mapping->end - 1);
	struct mapping parts[] = {first && !first->module ? *first : (struct mapping){0},
				  last && !last->module ? *last : (struct mapping){0}};

	parts[0].end = parts[0].name ? mapping->start : 0;
	parts[1].start = mapping->end;
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		parts[i].name = (char *)g_intern_string(parts[i].name);
	space_update(space, mapping->start, mapping->end, mapping);
	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		parts[i].code = NULL;
		if (parts[i].start < parts[i].end)
			space_update(space, parts[i].start, parts[i].end, &parts[i]);
	}
}

static void cover(struct inspection *in, uint64_t pc)
{
	struct jit_tables *jit = in->jit;
	const struct mapping *bare = space_find(jit->placed, pc);
	struct dumped_code *code = bare && !bare->module ? jitdump_find(jit->dump, pc) : NULL;
	struct fc_error err = {.message = "a jitdump has several pieces of code for one address"};

	if (!code)
		return;
	const bool is_new = !code->module;

	if (code->is_ambiguous || !jitdump_module(jit->dump, code, &err)) {
		caveat_add(in->audit, CAVEAT_JITDUMP, "%s, so that code counts as no-cfi",
			   err.message);
		return;
	}
	const struct mapping mapping = {.start = code->start,
					.end = code->end,
					.module = code->module,
					.name = code->module->name};

	insert(&jit->placed, &mapping);
	if (is_new)
		inspection_code(in, &mapping)->runtime = inspection_generator(jit->recorded);
}

/* Takes the reference to RECORDED. */
static void begin(struct jit_tables *jit, struct space *recorded)
{
	if (recorded != jit->recorded) {
		space_unref(jit->placed);
		jit->placed = space_ref(recorded);
	}
	space_unref(jit->recorded);
	jit->recorded = recorded;
}

void jit_tables_place_sample(struct inspection *in, struct sample *sample)
{
	if (!in->jit)
		return;
	begin(in->jit, sample->space);
	for (size_t i = 0; i < sample->frame_count; i++)
		cover(in, frame_lookup_pc(sample->frames[i]));
	sample->space = space_ref(in->jit->placed);
}

void jit_tables_place_violation(struct inspection *in, struct placed_violation *placed)
{
	if (!in->jit)
		return;
	begin(in->jit, placed->space);
	cover(in, placed->violation.entry_pc);
	cover(in, placed->violation.return_pc);
	cover(in, placed->violation.inner_return_pc);
	placed->space = space_ref(in->jit->placed);
}

/* Each property is the table's address, a blank, and what is wrong with it. */
void jit_tables_conclude(struct inspection *in, const struct summary *summary)
{
	const char *text;

	for (guint at = 0; (text = summary_next_property(summary, "damaged_table", &at));) {
		const int length = (int)strcspn(text, " ");
		g_autofree char *name = g_strdup_printf("[jit-table-%.*s]", length, text);
		struct code *code = inspection_code(in, &(struct mapping){.name = name});
		struct code_fault *fault = audit_note(
			code_instruction(code, 0),
			(struct code_fault){
				.kind = FAULT_BAD_CFI,
				.reg = NO_REGISTER,
				.table = eh_frame_format.name,
				.hint = audit_keep(in->audit,
						   g_strconcat("the program registered a "
							       "damaged table:",
							       text + length, NULL))});

		if (fault)
			fault->has_sample = false;
	}
}

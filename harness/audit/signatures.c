#include "harness/audit/signatures.h"

#include "harness/audit/diagnosis.h"

struct signatures {
	GHashTable *activations; /* a set of struct activation */
};

/* A function under one return address and sp, which is all that a signature depends on. */
struct activation {
	const struct function *function;
	uint64_t pc, sp;
	const char *table; /* whose rows say so */
	bool was_signed;
	GHashTable
		*unsigned_at; /* instructions whose row says otherwise, each to a sample number */
};

static guint activation_hash(const void *data)
{
	const struct activation *activation = data;

	return (guint)(activation->pc * 31 + activation->sp);
}

static gboolean activation_equal(const void *left, const void *right)
{
	const struct activation *a = left, *b = right;

	return a->function == b->function && a->pc == b->pc && a->sp == b->sp &&
	       a->table == b->table;
}

static void activation_destroy(void *data)
{
	g_clear_pointer(&((struct activation *)data)->unsigned_at, g_hash_table_unref);
	g_free(data);
}

struct signatures *signatures_create(void)
{
	struct signatures *signatures = g_new(struct signatures, 1);

	signatures->activations =
		g_hash_table_new_full(activation_hash, activation_equal, activation_destroy, NULL);
	return signatures;
}

void signatures_destroy(struct signatures *signatures)
{
	if (signatures)
		g_hash_table_unref(signatures->activations);
	g_free(signatures);
}

void signatures_observe(struct signatures *signatures, struct instruction *instruction,
			const struct stepper *stepper, const struct step *step)
{
	const struct true_frame *caller = stepper->sample->sampled.caller;
	const struct activation key = {.function = instruction->function,
				       .pc = caller->regs.value[REG_PC],
				       .sp = caller->regs.value[REG_SP],
				       .table = step->table};
	struct activation *activation = g_hash_table_lookup(signatures->activations, &key);

	if (!activation) {
		activation = g_memdup2(&key, sizeof(key));
		g_hash_table_add(signatures->activations, activation);
	}
	if (stored_return_address(stepper, step) != key.pc) {
		activation->was_signed = true;
		return;
	}
	if (!activation->unsigned_at)
		activation->unsigned_at = g_hash_table_new(NULL, NULL);
	g_hash_table_insert(activation->unsigned_at, instruction,
			    GSIZE_TO_POINTER(stepper->sample->number));
}

void signatures_conclude(struct signatures *signatures, struct audit *audit, const char *recording)
{
	GHashTableIter activations, places;
	struct activation *activation;
	void *instruction, *sample;

	for (g_hash_table_iter_init(&activations, signatures->activations);
	     g_hash_table_iter_next(&activations, (void **)&activation, NULL);) {
		if (!activation->was_signed || !activation->unsigned_at)
			continue;
		for (g_hash_table_iter_init(&places, activation->unsigned_at);
		     g_hash_table_iter_next(&places, &instruction, &sample);) {
			struct code_fault *fault = audit_note(
				instruction, (struct code_fault){.kind = FAULT_BAD_CFI,
								 .reg = REG_PC,
								 .recording = recording,
								 .sample = GPOINTER_TO_SIZE(sample),
								 .table = activation->table});

			if (fault)
				diagnose_missing_signature(audit, activation->pc, fault);
		}
	}
}

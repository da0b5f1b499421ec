#include "harness/unwind/plan.h"

#include <stdlib.h>

#include "harness/unwind/plt.h"

enum {
	FIRST_BUCKET_BITS = 10,
	GROWTH_BITS = 2,
	BYTES_PER_BUCKET = 32, /* of the whole cache, at least, once it has grown */
	MAX_PLAN_SIZE = sizeof(struct plan) + sizeof(struct plan_general) +
			CFI_MAX_RULES * sizeof(struct cfi_rule),
};

_Static_assert(MAX_PLAN_SIZE < PLAN_CACHE_MIN_SIZE / 2, "the smallest cache must hold any plan");
_Static_assert(CFI_MAX_RULES <= UINT8_MAX, "a plan counts its rules in a byte");

static size_t bucket_count(const struct plan_cache *cache)
{
	return (size_t)1 << (64 - cache->shift);
}

static void empty(struct plan_cache *cache)
{
	cache->count = 0;
	cache->used = bucket_count(cache) * sizeof(*cache->buckets);
	memset(cache->buckets, 0, cache->used);
}

bool plan_cache_init(struct plan_cache *cache, size_t size, table_order tables)
{
	*cache = (struct plan_cache){.buckets = malloc(size),
				     .size = size,
				     .shift = 64 - FIRST_BUCKET_BITS,
				     .tables = tables};
	if (cache->buckets)
		empty(cache);
	return cache->buckets;
}

void plan_cache_deinit(struct plan_cache *cache)
{
	free(cache->buckets);
	*cache = (struct plan_cache){0};
}

static bool fits_slot(int64_t offset)
{
	return offset == (int32_t)offset;
}

static bool is_whole_word(const struct arch *arch, int index)
{
	return arch->regs[index].size == arch->word_size && !arch->regs[index].field;
}

/* Both of these return the size of the plan's body; this one 0 if the row is not simple. */
static size_t make_simple(struct plan *plan, const struct target *target, const struct cfi_row *row,
			  const struct cfi_rule *return_rule)
{
	struct plan_simple *simple = plan_body(plan);
	const int cfa_index = target_reg(target, row->cfa.column);
	const bool return_is_saved = return_rule->kind == RULE_OFFSET;
	const int return_index = return_is_saved ? -1 : target_reg(target, return_rule->column);
	unsigned count = 0;

	if (row->cfa.kind != CFA_IS_REGISTER || cfa_index < 0 || !fits_slot(row->cfa.offset) ||
	    (return_is_saved ? !fits_slot(return_rule->offset)
			     : return_rule->kind != RULE_SAME || return_index < 0))
		return 0;
	*simple = (struct plan_simple){REGSET_PC_SP, (int32_t)row->cfa.offset,
				       return_is_saved ? (int32_t)return_rule->offset : 0,
				       (uint8_t)cfa_index, (int8_t)return_index};
	for (const struct cfi_rule *rule = row->rules; rule < row->rules + row->rule_count;
	     rule++) {
		const int index = target_reg(target, rule->column);

		if (index < 0 || index == REG_PC)
			continue;
		if (rule->kind == RULE_SAME && regset_has(target->unchanged, index)) {
			simple->kept_index = (uint8_t)index; /* SFrame names one at most */
			continue;
		}
		if (rule->kind != RULE_OFFSET || !fits_slot(rule->offset) ||
		    !is_whole_word(target->arch, index))
			return 0;
		simple->slots[count++] = (struct plan_slot){(int32_t)rule->offset, index};
		regset_add(&simple->saved, index);
	}
	plan->kind = PLAN_SIMPLE;
	plan->count = count;
	return sizeof(*simple) + count * sizeof(*simple->slots);
}

static size_t make_general(struct plan *plan, const struct target *target,
			   const struct cfi_row *row, const struct cfi_rule *return_rule)
{
	struct plan_general *general = plan_body(plan);

	*general = (struct plan_general){row->cfa, *return_rule};
	plan->kind = PLAN_GENERAL;
	for (unsigned i = 0; i < row->rule_count; i++) {
		const int index = target_reg(target, row->rules[i].column);

		if (index >= 0 && index != REG_PC)
			general->rules[plan->count++] = row->rules[i];
	}
	return sizeof(*general) + plan->count * sizeof(*general->rules);
}

static size_t make_stop(struct plan *plan, enum fc_stop stop)
{
	plan->kind = PLAN_STOP;
	plan->count = stop;
	return 0;
}

/* ENTRY is NULL where there is none. */
static size_t make(struct plan *plan, const struct unwind_file *file, const struct cfi_entry *entry)
{
	struct cfi_row row;
	const enum row_status status = cfi_row_at(entry, plan->address, &row);

	if (status == ROW_DAMAGED)
		return make_stop(plan, FC_STOP_BAD_CFI);
	if (status == ROW_ABSENT && !plt_row(file, plan->address, &row))
		return make_stop(plan, FC_STOP_NO_CFI);
	const struct cfi_rule unmoved = {.column = row.return_column, .kind = RULE_SAME};
	const struct cfi_rule *return_rule = cfi_row_rule(&row, row.return_column) ?: &unmoved;

	plan->method = entry ? FC_METHOD_CFI : FC_METHOD_PLT;
	plan->signal_frame = row.signal_frame;
	plan->forgets = row.omits_registers;
	if (return_rule->kind == RULE_UNDEFINED)
		return make_stop(plan, FC_STOP_END_OF_STACK);
	plan->return_address_signed = row.return_address_signed;
	return (row.signal_frame ? 0 : make_simple(plan, file->target, &row, return_rule))
		       ?: make_general(plan, file->target, &row, return_rule);
}

const struct plan *plan_cache_add(struct plan_cache *cache, struct unwind_file *file,
				  uint64_t address)
{
	struct cfi_entry fde;
	const enum fc_status status = unwind_file_find_entry(file, cache->tables, address, &fde);

	if (status == FC_ERROR_MEMORY)
		return NULL;
	if (cache->count >= bucket_count(cache) / 2 &&
	    bucket_count(cache) << GROWTH_BITS <= cache->size / BYTES_PER_BUCKET) {
		cache->shift -= GROWTH_BITS;
		empty(cache);
	} else if (cache->size - cache->used < MAX_PLAN_SIZE) {
		empty(cache);
	}
	cache->count++;
	uint32_t *bucket = plan_cache_bucket(cache, file->serial, address);
	struct plan *plan = (void *)((char *)cache->buckets + cache->used);

	*plan = (struct plan){address, file->serial, *bucket, .method = FC_METHOD_CFI};
	*bucket = (uint32_t)cache->used;
	cache->used += sizeof(*plan) + make(plan, file, status == FC_OK ? &fde : NULL);
	return plan;
}

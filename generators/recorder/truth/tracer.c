#include "generators/recorder/truth/tracer.h"

#include "generators/recorder/truth/memory.h"
#include "generators/recorder/truth/registrations.h"
#include "generators/recorder/truth/resampling.h"
#include "generators/recorder/truth/saved.h"
#include "generators/recorder/truth/signals.h"

enum {
	COUNT_EVERY = 4096,
	MAX_REPEATS = 1 << 16, /* a jump to itself must reach the limits too */
	MAX_BLOCKS_PAST_LIMIT = 1000,
};

static guint block_hash(const void *data)
{
	const struct block *block = data;

	return (guint)(block->start * 31 + block->count);
}

/* Code that is rewritten in place gives a block that differs in its last instruction. */
static gboolean block_equal(const void *left, const void *right)
{
	const struct block *a = left, *b = right;

	return a->count == b->count && a->last.kind == b->last.kind &&
	       a->last.size == b->last.size && a->last.conditional == b->last.conditional &&
	       a->last.link == b->last.link &&
	       memcmp(a->sites, b->sites, a->count * sizeof(void *)) == 0;
}

struct tracer *tracer_create(const struct machine *machine, struct host_view host,
			     const struct tracer_settings *settings, struct encoder *encoder,
			     struct tracer_counts *counts)
{
	struct tracer *tracer = g_new0(struct tracer, 1);

	shadow_context_init(&tracer->context, machine, host, encoder);
	tracer->handlers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	tracer->settings = *settings;
	tracer->counts = counts;
	tracer->blocks = g_hash_table_new_full(block_hash, block_equal, g_free, NULL);
	return tracer;
}

void tracer_destroy(struct tracer *tracer)
{
	if (!tracer)
		return;
	g_hash_table_unref(tracer->blocks);
	g_array_unref(tracer->handlers);
	shadow_context_deinit(&tracer->context);
	g_free(tracer);
}

static struct site *site_at(struct tracer *tracer, uint64_t pc)
{
	struct site *site = g_hash_table_lookup(tracer->context.sites, &pc);

	if (!site) {
		site = g_new0(struct site, 1);
		site->pc = pc;
		g_hash_table_add(tracer->context.sites, site);
	}
	return site;
}

static void classify_ending(const struct machine *machine, struct block *block, const uint64_t *pcs,
			    code_reader *read_code, void *context)
{
	uint8_t code[MAX_INSN_SIZE];

	if (block->count > 1 && !machine->classify_alternate) {
		block->last_pc = pcs[block->count - 2];
		read_code(context, block->last_pc, code);
		block->last = machine->classify(code);
		if (block->last.delayed)
			return;
	}
	block->last_pc = pcs[block->count - 1];
	read_code(context, block->last_pc, code);
	block->last = machine->classify(code);
	if (machine->classify_alternate)
		block->alternate = machine->classify_alternate(code);
}

struct block *tracer_block(struct tracer *tracer, const uint64_t *pcs, unsigned count,
			   code_reader *code, void *context)
{
	g_autofree struct block *block = g_malloc0(sizeof(*block) + count * sizeof(void *));

	block->start = pcs[0];
	block->count = count;
	classify_ending(tracer->context.machine, block, pcs, code, context);
	g_mutex_lock(&tracer->context.lock);
	for (unsigned i = 0; i < count; i++)
		block->sites[i] = site_at(tracer, pcs[i]);
	block->last_site = site_at(tracer, block->last_pc);
	struct block *known = g_hash_table_lookup(tracer->blocks, block);

	if (!known) {
		known = g_steal_pointer(&block);
		g_hash_table_add(tracer->blocks, known);
	}
	g_mutex_unlock(&tracer->context.lock);
	return known;
}

static void forget_site(struct site *site)
{
	if (site)
		*site = (struct site){.pc = site->pc, .is_handler = site->is_handler};
}

/* Whatever is mapped there next is new code. It looks at the addresses or the sites: the fewer. */
void tracer_forget_code(void *context, uint64_t start, uint64_t end)
{
	struct tracer *tracer = context;
	GHashTable *sites = tracer->context.sites;
	GHashTableIter iter;
	struct site *site;

	tracer->context.generation++;
	if (end - start < g_hash_table_size(sites)) {
		for (uint64_t pc = start; pc < end; pc++)
			forget_site(g_hash_table_lookup(sites, &pc));
		return;
	}
	for (g_hash_table_iter_init(&iter, sites);
	     g_hash_table_iter_next(&iter, (void **)&site, NULL);) {
		if (site->pc >= start && site->pc < end)
			forget_site(site);
	}
}

void tracer_memory_changed(struct tracer *tracer, uint64_t start, uint64_t end)
{
	memory_forget(&tracer->context);
	g_mutex_lock(&tracer->context.lock);
	codemap_revalidate(&tracer->context.codemap, start, end, tracer_forget_code, tracer);
	g_mutex_unlock(&tracer->context.lock);
}

void tracer_add_handler(struct tracer *tracer, uint64_t pc)
{
	g_mutex_lock(&tracer->context.lock);
	struct site *site = site_at(tracer, pc);

	if (!site->is_handler)
		g_array_append_val(tracer->handlers, pc);
	site->is_handler = true;
	g_mutex_unlock(&tracer->context.lock);
}

struct traced_thread *traced_thread_create(struct tracer *tracer, struct guest *guest)
{
	struct traced_thread *thread = g_new0(struct traced_thread, 1);

	thread->tracer = tracer;
	shadow_init(&thread->shadow, &tracer->context, guest, ++tracer->counts->threads);
	if (thread->shadow.tid == 1)
		guest->read_name(guest, tracer->qemu_name);
	memcpy(thread->name, tracer->qemu_name, THREAD_NAME_SIZE);
	return thread;
}

static void publish_count(struct traced_thread *thread)
{
	struct tracer_counts *counts = thread->tracer->counts;
	const uint64_t limit = thread->tracer->settings.max_instructions;
	const uint64_t total =
		atomic_fetch_add(&counts->instructions, thread->uncounted) + thread->uncounted;

	thread->uncounted = 0;
	thread->allowance = counts->out_of_time ? 0
			    : limit		? MIN(COUNT_EVERY, limit - MIN(limit, total))
						: COUNT_EVERY;
}

void traced_thread_destroy(struct traced_thread *thread)
{
	if (!thread)
		return;
	struct shadow_context *context = &thread->tracer->context;

	publish_count(thread);
	g_mutex_lock(&context->lock);
	encoder_thread_end(context->encoder, thread->shadow.tid);
	g_mutex_unlock(&context->lock);
	shadow_deinit(&thread->shadow);
	g_free(thread);
}

/* What was sampled with no sure caller is sampled again once there is one. */
static bool is_new(const struct site *site, bool is_blind)
{
	return !site->sampled && !(is_blind && site->sampled_blindly);
}

static bool has_new_site(const struct block *block, unsigned from, bool is_blind)
{
	for (unsigned i = from; i < block->count; i++) {
		if (is_new(block->sites[i], is_blind))
			return true;
	}
	return false;
}

static void choose_instruction_set(struct traced_thread *thread, struct block *block)
{
	const struct machine *machine = thread->tracer->context.machine;
	struct regs regs = {0};

	if (!machine->classify_alternate)
		return;
	const int status = arch_reg_by_dwarf(machine->arch, DWARF_STATUS);

	thread->shadow.guest->read_regs(thread->shadow.guest, regset_of(status), &regs);
	if (regs.value[status] & machine->alternate_mask)
		block->last = block->alternate;
}

/* Whether BLOCK runs, or after a trap runs again, the slot of the transfer that ended PREVIOUS. */
static bool is_delay_slot(const struct block *previous, const struct block *block)
{
	return previous && previous->last.delayed && block->count == 1 &&
	       block->start == previous->last_pc + previous->last.size / 2;
}

/* The caller holds the lock. */
static void note_name(struct traced_thread *thread)
{
	const unsigned count =
		atomic_load_explicit(&thread->tracer->syscall_count, memory_order_relaxed);
	char name[THREAD_NAME_SIZE] = {0};

	if (thread->name_read_at == count)
		return;
	thread->name_read_at = count;
	thread->shadow.guest->read_name(thread->shadow.guest, name);
	if (strcmp(name, thread->name) == 0)
		return;
	memcpy(thread->name, name, sizeof(name));
	encoder_thread_name(thread->tracer->context.encoder, thread->shadow.tid, name);
}

/* The number of sizes is bounded, or a loop around alloca would be sampled for ever. */
static bool has_new_frame_size(struct traced_thread *thread, const struct site *site)
{
	if (!thread->tracer->settings.resample_paths || site->frame_size_count == MAX_FRAME_SIZES)
		return false;
	const uint32_t size = shadow_frame_size(&thread->shadow);

	for (unsigned i = 0; i < site->frame_size_count; i++) {
		if (site->frame_sizes[i] == size)
			return false;
	}
	return true;
}

/* The caller holds the lock. */
static void note_code_page(struct tracer *tracer, uint64_t pc)
{
	const uint64_t page = pc / GUEST_PAGE_SIZE;

	if (!g_hash_table_contains(tracer->context.code_pages, &page))
		g_hash_table_add(tracer->context.code_pages, g_memdup2(&page, sizeof(page)));
}

/* The caller holds the lock. */
static void take_sample(struct traced_thread *thread, struct site *site)
{
	struct shadow *shadow = &thread->shadow;
	const bool was_blind = shadow_is_blind(shadow);

	note_name(thread);
	const enum truth truth = shadow_sample(shadow, site->pc);

	thread->until_sample = thread->tracer->settings.every;
	if (thread->until_sample != EVERY_NEW || site->sampled)
		return;
	site->sampled_blindly = true;
	if (was_blind)
		return;
	site->sampled = true;
	resampling_note_first(shadow, site);
	if (truth == TRUTH_SWITCHING || truth == TRUTH_LOST)
		resampling_note_voided(shadow->context, shadow->tid, shadow->next_sample - 1,
				       shadow->next_sample, NULL);
}

/* The caller holds the lock. False if the block has to be stepped. */
static bool sample_if_due(struct traced_thread *thread, struct block *block)
{
	struct tracer *tracer = thread->tracer;
	struct site *first = block->sites[0];
	const uint64_t every = tracer->settings.every;
	const bool resized = every == EVERY_NEW && has_new_frame_size(thread, first);
	const bool is_blind = shadow_is_blind(&thread->shadow);
	const unsigned generation = tracer->context.generation;

	if (block->settled_in != generation) {
		codemap_cover(&tracer->context.codemap, block->start);
		codemap_cover(&tracer->context.codemap, block->last_pc);
		first->is_registrar = codemap_registrar(&tracer->context.codemap, first->pc);
		note_code_page(tracer, block->start);
		note_code_page(tracer, block->last_pc);
		choose_instruction_set(thread, block);
	}
	if (every == EVERY_NEW
		    ? has_new_site(block, 1, is_blind) || (resized && block->count > 1)
		    : (thread->until_sample ? thread->until_sample : every) < block->count)
		return false;
	if (every == EVERY_NEW ? thread->at_new_call || is_new(first, is_blind) || resized
			       : !thread->until_sample)
		take_sample(thread, first);
	if (resized)
		first->frame_sizes[first->frame_size_count++] = shadow_frame_size(&thread->shadow);
	block->settled_blindly_in = generation;
	if (every != EVERY_NEW || !has_new_site(block, 0, false))
		block->settled_in = generation;
	thread->at_new_call = false;
	return true;
}

static bool may_need_sample(struct traced_thread *thread, const struct block *block)
{
	const struct tracer *tracer = thread->tracer;
	const unsigned generation =
		atomic_load_explicit(&tracer->context.generation, memory_order_relaxed);

	if (block->settled_in != generation &&
	    (block->settled_blindly_in != generation || !shadow_is_blind(&thread->shadow)))
		return true;
	return tracer->settings.every != EVERY_NEW
		       ? thread->until_sample < block->count
		       : thread->at_new_call || has_new_frame_size(thread, block->sites[0]);
}

/* The last samples may be inside a longjmp. The guest runs on, unsampled, until that would show. */
static enum block_order wind_down(struct traced_thread *thread, struct block *block)
{
	struct tracer_counts *counts = thread->tracer->counts;

	choose_instruction_set(thread, block);
	counts->out_of_instructions = !counts->out_of_time;
	return block->last.kind == INSN_SYSCALL ||
			       ++thread->blocks_past_limit > MAX_BLOCKS_PAST_LIMIT
		       ? BLOCK_STOP
		       : BLOCK_RUN;
}

/* Accounts for the transfer that ended the previous block, which there must be, and led to TO. */
static inline void follow_transfer(struct traced_thread *thread, struct site *to)
{
	const struct block *previous = thread->previous;

	thread->previous = NULL;
	struct site *call = previous->last_site;

	if (previous->last.kind == INSN_PLAIN) {
		if ((!call->has_jumped || call->may_make_calls || to->is_called) &&
		    to->pc != previous->last_pc + previous->last.size)
			shadow_follow_plain(&thread->shadow, previous, to);
		return;
	}
	if (!shadow_follow(&thread->shadow, previous, to, &thread->previous))
		return;
	thread->at_new_call = !call->call_sampled;
	if (!thread->at_new_call)
		return;
	g_mutex_lock(&thread->tracer->context.lock);
	call->call_sampled = true;
	site_at(thread->tracer, previous->last_pc + previous->last.size)->follows_call = true;
	g_mutex_unlock(&thread->tracer->context.lock);
}

/* Whether a signal at PC has come before the end of PREVIOUS, so that its transfer is still due. */
static bool is_cut_short(struct traced_thread *thread, const struct block *previous, uint64_t pc)
{
	const struct shadow_frame *frame = strand_innermost(&thread->shadow.strand);

	/* In a recursion, a block can return to itself. */
	if (frame && frame_pc(frame) == pc &&
	    frame_sp(frame) == shadow_reg(&thread->shadow, REG_SP))
		return false;
	return pc >= previous->start &&
	       pc <= previous->last_pc + (previous->last.delayed ? previous->last.size / 2 : 0);
}

/*
 * At HANDLER's first instruction. If a signal led here, brings the shadow stack to the interrupted
 * state, which can be the entry to another handler, and then adds the signal's frames.
 */
static bool follow_signal(struct traced_thread *thread, const struct site *handler)
{
	struct shadow *shadow = &thread->shadow;
	const struct block *previous = thread->previous, *delayed = NULL;
	struct delivery delivery;
	const enum entry_kind entry =
		signals_classify_entry(shadow, previous, handler->pc, &delivery);

	if (entry == ENTRY_ORDINARY)
		return false;
	if (entry == ENTRY_UNKNOWN) {
		shadow_lose_truth(shadow);
		thread->previous = NULL;
		return true;
	}
	g_mutex_lock(&shadow->context->lock);
	struct site *interrupted = site_at(thread->tracer, delivery.regs.value[REG_PC]);

	g_mutex_unlock(&shadow->context->lock);
	saved_give_up_passed(shadow, delivery.regs.value[REG_SP], delivery.entry_sp);
	shadow->guest = &delivery.guest;
	if (!(interrupted->is_handler && follow_signal(thread, interrupted)) && previous) {
		if (!is_cut_short(thread, previous, interrupted->pc)) {
			follow_transfer(thread, interrupted);
			delayed = thread->previous;
		} else if (interrupted->pc > previous->last_pc) {
			delayed = previous;
		}
	}
	shadow->guest = delivery.running;
	signals_follow_delivery(shadow, &delivery, handler->pc, delayed);
	thread->previous = NULL;
	thread->at_new_call = !interrupted->interruption_sampled;
	interrupted->interruption_sampled = true;
	return true;
}

/* An instruction that repeats in place, as x86's rep does, counts once. */
static bool is_repeat(struct traced_thread *thread, const struct block *block)
{
	const struct block *previous = thread->previous;

	/* Before its delay slot, a transfer comes again only after a register window trap. */
	if (previous->count == 1 && previous->last.delayed && !thread->slot_ran &&
	    block->start == previous->start)
		return true;
	return block->count == 1 && block->start == previous->last_pc &&
	       previous->last.kind != INSN_CALL && previous->last.kind != INSN_RETURN &&
	       previous->last.kind != INSN_SYSCALL && ++thread->repeats < MAX_REPEATS;
}

void traced_thread_arrive(struct traced_thread *thread, struct block *block)
{
	if (block->sites[0]->is_handler)
		follow_signal(thread, block->sites[0]);
	if (thread->previous && !is_delay_slot(thread->previous, block) &&
	    block->start != thread->previous->last_pc)
		follow_transfer(thread, block->sites[0]);
}

enum block_order traced_thread_enter(struct traced_thread *thread, struct block *block)
{
	struct tracer *tracer = thread->tracer;

	if (block->sites[0]->is_handler)
		follow_signal(thread, block->sites[0]);
	if (thread->previous && !is_delay_slot(thread->previous, block)) {
		if (is_repeat(thread, block))
			return BLOCK_RUN;
		follow_transfer(thread, block->sites[0]);
	}
	thread->repeats = 0;
	thread->slot_ran = is_delay_slot(thread->previous, block);
	if (!thread->slot_ran)
		thread->previous = block;
	if (thread->uncounted + block->count > thread->allowance) {
		publish_count(thread);
		if (!thread->allowance)
			return wind_down(thread, block);
	}
	bool may_run = block->count <= thread->allowance;

	if (may_run && may_need_sample(thread, block)) {
		g_mutex_lock(&tracer->context.lock);
		may_run = sample_if_due(thread, block);
		g_mutex_unlock(&tracer->context.lock);
		publish_count(thread);
	}
	if (!may_run) {
		thread->previous = NULL;
		return BLOCK_STEP;
	}
	if (block->sites[0]->is_registrar)
		registrations_follow(&thread->shadow, block->start, tracer_forget_code, tracer);
	thread->until_sample -= tracer->settings.every != EVERY_NEW ? block->count : 0;
	thread->uncounted += block->count;
	if (block->last.kind == INSN_SYSCALL)
		publish_count(thread);
	return BLOCK_RUN;
}

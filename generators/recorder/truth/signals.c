#include "generators/recorder/truth/signals.h"

#include "arch/signal.h"
#include "generators/recorder/truth/crossings.h"
#include "generators/recorder/truth/guesses.h"
#include "generators/recorder/truth/memory.h"

enum {
	/* A signal frame further below the interrupted sp than this is on another stack. */
	MAX_SIGNAL_FRAME = 1 << 15
};

static void read_saved_regs(struct guest *guest, struct regset wanted, struct regs *regs)
{
	const struct regs *saved = &((struct delivery *)guest)->regs;

	regset_each (index, regset_and(wanted, saved->known))
		regs_set(regs, index, saved->value[index]);
}

static const uint8_t *view_memory(struct guest *guest, uint64_t address, size_t size)
{
	struct guest *running = ((struct delivery *)guest)->running;

	return running->view_memory(running, address, size);
}

/* Whether the thread is back at a handler's start, where another signal interrupted it. */
static bool is_resumed(const struct shadow *shadow, uint64_t handler, uint64_t sp)
{
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);

	return frame && frame->recorded.interrupted && frame_pc(frame) == handler &&
	       frame_sp(frame) == sp;
}

static bool is_frame_of(const struct shadow *shadow, uint64_t return_address, uint64_t sp)
{
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);

	return frame && frame_pc(frame) == return_address &&
	       frame_sp(frame) == sp + shadow->context->machine->call_push;
}

/*
 * A handler starts with the interrupted code's preserved registers, so the frame must hold those,
 * or its layout is not the one that we know. The kernel gives at most one of them a value of its
 * own: aarch64's frame pointer, or s390x's r6. It leaves in place those that it does not save.
 */
static bool adopt_preserved(struct shadow *shadow, struct regs *saved)
{
	struct regs live = {0};
	unsigned differing = 0;

	shadow->guest->read_regs(shadow->guest, shadow->context->preserved, &live);
	regset_each (index, live.known) {
		if (regset_has(saved->known, index))
			differing += saved->value[index] != live.value[index];
		else
			regs_set(saved, index, live.value[index]);
	}
	return differing <= 1;
}

enum entry_kind signals_classify_entry(struct shadow *shadow, const struct block *previous,
				       uint64_t handler, struct delivery *delivery)
{
	const struct arch *arch = shadow->context->machine->arch;
	const struct signal_abi *abi = signal_abi_of(arch);
	const uint64_t sp = shadow_reg(shadow, REG_SP);
	const uint64_t return_address = shadow_return_address(shadow, sp);
	struct memory memory = {shadow};

	if (is_frame_of(shadow, return_address, sp) || is_resumed(shadow, handler, sp) ||
	    (previous && previous->last.kind == INSN_CALL &&
	     return_address == previous->last_pc + previous->last.size))
		return ENTRY_ORDINARY;
	*delivery = (struct delivery){
		{read_saved_regs, view_memory}, shadow->guest, .trampoline = return_address};
	if (abi)
		delivery->layout = signal_frame_at(arch, return_address, sp + abi->return_pops,
						   memory_read, &memory, &delivery->entry_sp);
	if (!delivery->layout)
		return ENTRY_UNKNOWN;
	shadow->guest->read_regs(shadow->guest, arch_regs_with_role(arch, ROLE_CONSTANT),
				 &delivery->regs);
	delivery->frame_end = signal_frame_read(arch, delivery->layout, delivery->entry_sp,
						memory_read, &memory, &delivery->regs);
	if (regset_any(regset_minus(REGSET_PC_SP, delivery->regs.known)))
		return ENTRY_UNKNOWN;
	return adopt_preserved(shadow, &delivery->regs) ? ENTRY_BY_SIGNAL : ENTRY_UNKNOWN;
}

/* One that no file holds is QEMU's. */
static void map_trampoline(struct shadow *shadow, uint64_t address)
{
	struct shadow_context *context = shadow->context;
	const uint64_t page = address - address % GUEST_PAGE_SIZE;

	g_mutex_lock(&context->lock);
	if (codemap_cover_page(&context->codemap, address)) {
		g_autoptr(GArray) maps = hostmaps_read(&context->host);
		const struct host_map *map = hostmaps_find(maps, address);
		const uint8_t *code =
			map && !map->inode
				? shadow->guest->view_memory(shadow->guest, page, GUEST_PAGE_SIZE)
				: NULL;

		if (code) {
			encoder_map(context->encoder, page, page + GUEST_PAGE_SIZE, 0,
				    QEMU_SIGRETURN_MAPPING, NULL, NULL);
			encoder_code(context->encoder, page, code, GUEST_PAGE_SIZE);
		}
	}
	g_mutex_unlock(&context->lock);
}

void signals_follow_delivery(struct shadow *shadow, const struct delivery *delivery,
			     uint64_t handler, const struct block *delayed)
{
	struct shadow_context *context = shadow->context;
	struct strand *strand = &shadow->strand;
	const uint64_t pc = delivery->regs.value[REG_PC], sp = delivery->regs.value[REG_SP];
	const uint64_t entry_sp = delivery->entry_sp;

	map_trampoline(shadow, delivery->trampoline);
	if (memory_is_readable(context, pc)) {
		g_mutex_lock(&context->lock);
		codemap_cover(&context->codemap, pc);
		g_mutex_unlock(&context->lock);
	}
	guesses_note_interruption(shadow, pc);
	crossings_note_interruption(shadow, sp);
	struct shadow_frame *frame = strand_push(strand, pc, sp);

	frame->recorded.regs = delivery->regs;
	frame->recorded.interrupted = true;
	frame->callee_pc = delivery->trampoline;
	frame->entered_at = shadow->next_sample;
	frame->interruption = (struct interruption){delivery->layout, entry_sp, shadow->settled,
						    shadow->clues, delayed};
	shadow->clues = (struct clues){.last_sp = entry_sp};
	if (!stack_holds(&strand->stack, entry_sp) || !stack_holds(&strand->stack, sp) ||
	    sp - entry_sp > MAX_SIGNAL_FRAME)
		strand->stack =
			memory_stack_at(context, entry_sp,
					MAX(delivery->frame_end - entry_sp,
					    signal_abi_of(context->machine->arch)->frame_size));
	shadow_push_caller(shadow, delivery->trampoline, entry_sp + context->machine->call_push,
			   handler);
}

/*
 * A handler may step over the instruction that faulted. Any other change could fake a call.
 * A pc before that instruction wraps to a large distance.
 */
static bool resumes(struct shadow *shadow, const struct shadow_frame *frame, uint64_t pc)
{
	return shadow->clues.last_sp == frame_sp(frame) && pc - frame_pc(frame) < MAX_INSN_SIZE;
}

void signals_follow_return(struct shadow *shadow, const struct block *from, uint64_t pc,
			   const struct block **delayed)
{
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);
	const bool resumed = resumes(shadow, frame, pc);

	/* Another signal has come first, and the system call will be made again. */
	if (!resumed && pc >= from->start && pc <= from->last_pc)
		return;
	shadow->clues = frame->interruption.clues;
	strand_pop_to(&shadow->strand, shadow->strand.depth - 1);
	if (!resumed) {
		shadow_lose_truth(shadow);
		return;
	}
	/* If the signal came in the middle of a switch, the handler's samples were in it too. */
	shadow->settled = frame->interruption.settled;
	if (pc == frame_pc(frame))
		*delayed = frame->interruption.delayed;
}

static bool read_sample(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct encoder_sample *sample = context;

	for (size_t i = 0; i < sample->segment_count; i++) {
		const struct segment *segment = &sample->segments[i];

		if (segment_covers(segment, address, size)) {
			memcpy(bytes, segment->bytes + (address - segment->address), size);
			return true;
		}
	}
	return false;
}

bool signals_context_changed(const struct shadow *shadow, const struct encoder_sample *sample)
{
	const struct arch *arch = shadow->context->machine->arch;

	for (const struct shadow_frame *frame = frame_boundary(strand_innermost(&shadow->strand));
	     frame; frame = frame->boundary) {
		if (!frame->recorded.interrupted)
			continue;
		struct regs now = frame->recorded.regs;

		signal_frame_read(arch, frame->interruption.layout, frame->interruption.entry_sp,
				  read_sample, (void *)sample, &now);
		if (memcmp(now.value, frame->recorded.regs.value, sizeof(now.value)) != 0)
			return true;
	}
	return false;
}

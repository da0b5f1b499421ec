#include "generators/recorder/truth/overwrites.h"

#include "generators/recorder/truth/memory.h"

enum {
	/* libgcc's entry points hold two contexts and a frame state: under 16 KiB on every target.
	 */
	MAX_FRAME = 1 << 15,
	/* The saved value, a step for each byte that memcpy copies, and the handler's address. */
	VERSIONS = 10,
};

/* What the thread's samples have held in one word of the stack. Before any, that was 0. */
struct word_history {
	uint64_t address; /* the key */
	struct version {
		uint64_t value, since;
	} versions[VERSIONS]; /* the latest first */
};

GHashTable *overwrites_table_create(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

void overwrites_observe(void *context, const struct segment *now, const uint8_t *before)
{
	struct shadow *shadow = context;
	const struct arch *arch = shadow->context->machine->arch;
	const size_t word = arch->word_size;

	for (size_t at = -now->address % word; at + word <= MIN(now->size, MAX_FRAME); at += word) {
		const uint64_t address = now->address + at;
		const uint64_t value = load_uint(now->bytes + at, word, arch->big_endian);

		if (memcmp(now->bytes + at, before + at, word) == 0)
			continue;
		struct word_history *history = g_hash_table_lookup(shadow->history, &address);

		if (!history) {
			history = g_new0(struct word_history, 1);
			history->address = address;
			g_hash_table_add(shadow->history, history);
		}
		if (history->versions[0].value == value)
			continue;
		memmove(history->versions + 1, history->versions,
			(VERSIONS - 1) * sizeof(struct version));
		history->versions[0] = (struct version){
			.value = value, .since = encoder_sample_count(shadow->context->encoder)};
	}
}

/* The running function's frame, with the area above it in which some ABIs let it save registers. */
struct frame_words {
	struct shadow *shadow;
	uint64_t low;
	size_t count;
	uint64_t *values;
};

/* A return address may be saved with a signature, or in another form than the pc. */
static uint64_t plain(const struct machine *machine, uint64_t value, bool is_address)
{
	return is_address ? arch_return_address(machine->arch, value & ~machine->signature_mask)
			  : value;
}

/* The first sample from which the word at ADDRESS has not held SAVED. */
static uint64_t changed_since(struct shadow *shadow, uint64_t address, uint64_t saved,
			      bool is_address)
{
	static const struct word_history untouched;
	const struct machine *machine = shadow->context->machine;
	const struct word_history *history =
		g_hash_table_lookup(shadow->history, &address) ?: &untouched;
	uint64_t since = NEVER;

	for (size_t i = 0;
	     i < VERSIONS && plain(machine, history->versions[i].value, is_address) != saved; i++)
		since = history->versions[i].since;
	return since;
}

/*
 * For a register that was saved with SAVED and has been loaded with LOADED. Of the words that hold
 * that, the one that got it last is the save slot: the others are where it was copied from.
 */
static uint64_t slot_changed_since(const struct frame_words *words, uint64_t saved, uint64_t loaded,
				   bool is_address)
{
	const struct machine *machine = words->shadow->context->machine;
	uint64_t latest = 0;
	bool found = false;

	for (size_t i = 0; loaded != saved && i < words->count; i++) {
		const uint64_t address = words->low + i * machine->arch->word_size;

		if (plain(machine, words->values[i], is_address) != loaded)
			continue;
		found = true;
		latest = MAX(latest, changed_since(words->shadow, address, saved, is_address));
	}
	return found ? latest : NEVER;
}

/* A float takes two words of a 32-bit target. */
static uint64_t register_changed_since(const struct frame_words *words, const struct reg *reg,
				       uint64_t saved, uint64_t loaded)
{
	const struct arch *arch = words->shadow->context->machine->arch;
	const uint64_t mask = arch_word_mask(arch);
	uint64_t first = NEVER;

	for (unsigned shift = 0; shift < MIN(8U * reg->size, 64); shift += 8 * arch->word_size)
		first = MIN(first, slot_changed_since(words, saved >> shift & mask,
						      loaded >> shift & mask, false));
	return first;
}

static uint64_t return_address_changed_since(const struct frame_words *words,
					     const struct shadow_frame *frame)
{
	struct shadow *shadow = words->shadow;
	const unsigned pushed = shadow->context->machine->call_push;

	if (!pushed)
		return slot_changed_since(words, frame_pc(frame),
					  shadow_return_address(shadow, 0) &
						  ~shadow->context->machine->signature_mask,
					  true);
	return memory_word(shadow, frame_sp(frame) - pushed) == frame_pc(frame)
		       ? NEVER
		       : changed_since(shadow, frame_sp(frame) - pushed, frame_pc(frame), true);
}

uint64_t overwrites_first_sample(struct shadow *shadow, const struct shadow_frame *landing)
{
	const struct machine *machine = shadow->context->machine;
	const struct arch *arch = machine->arch;
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);
	const uint64_t low = shadow->clues.last_sp, size = frame_sp(frame) - low;

	/*
	 * Without a sample before the latest call, all of this function's are switching anyway.
	 * With register windows, its frame has no slots for its caller's registers.
	 */
	if (frame->entered_at >= shadow->settled || size > MAX_FRAME || arch->has_register_windows)
		return NEVER;
	const size_t count =
		(size + (machine->call_push ? 0 : FIRST_FRAME_REACH)) / arch->word_size;
	g_autofree uint64_t *values = g_new(uint64_t, count);
	struct frame_words words = {.shadow = shadow, .low = low, .values = values};
	struct memory memory = {.shadow = shadow};
	struct regs now = {0};

	for (uint8_t bytes[sizeof(uint64_t)];
	     words.count < count &&
	     memory_read(&memory, low + words.count * arch->word_size, bytes, arch->word_size);)
		values[words.count++] = load_uint(bytes, arch->word_size, arch->big_endian);
	uint64_t first = return_address_changed_since(&words, frame);

	shadow->guest->read_regs(shadow->guest, shadow->context->preserved, &now);
	regset_each (index, now.known) {
		/*
		 * One that carries the exception is not judged in any of these frames. No word
		 * holds a condition field by itself, and libgcc writes those after the return
		 * address.
		 */
		if ((!landing || now.value[index] == landing->recorded.regs.value[index]) &&
		    !arch->regs[index].field)
			first = MIN(first, register_changed_since(&words, &arch->regs[index],
								  frame->recorded.regs.value[index],
								  now.value[index]));
	}
	return MAX(first, frame->entered_at);
}

uint64_t overwrites_held_since(struct shadow *shadow, uint64_t address, uint64_t value)
{
	const struct word_history *history = g_hash_table_lookup(shadow->history, &address);

	return history && history->versions[0].value == value ? history->versions[0].since : NEVER;
}

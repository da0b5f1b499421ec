#include "generators/recorder/truth/windows.h"

enum {
	FIRST_SAVED_COLUMN = 16,
	SAVED_COLUMNS = 16
};

static void flush_window(const struct arch *arch, const struct regs *regs,
			 const struct segment *stack, uint8_t *copy)
{
	const uint64_t offset = regs->value[REG_SP] + arch->cfa_bias - stack->address;
	const size_t word = arch->word_size;

	if (offset > stack->size || stack->size - offset < SAVED_COLUMNS * word)
		return;
	for (int i = 0; i < SAVED_COLUMNS; i++)
		store_uint(copy + offset + (size_t)i * word, word, arch->big_endian,
			   regs->value[arch_reg_by_dwarf(arch, FIRST_SAVED_COLUMN + i)]);
}

GPtrArray *windows_flush(const struct arch *arch, struct encoder_sample *sample)
{
	if (!arch->has_register_windows)
		return NULL;
	GPtrArray *copies = g_ptr_array_new_with_free_func(g_free);

	for (struct segment *stack = sample->segments;
	     stack < sample->segments + sample->segment_count; stack++) {
		uint8_t *copy = g_memdup2(stack->bytes, stack->size);

		/* A window cannot change while a callee has its own, so it is as at the call. */
		for (size_t i = 0; i < sample->frame_count; i++)
			flush_window(arch, &sample->frames[i]->regs, stack, copy);
		flush_window(arch, sample->regs, stack, copy);
		stack->bytes = copy;
		g_ptr_array_add(copies, copy);
	}
	return copies;
}

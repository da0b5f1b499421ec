#include "arch/signal.h"

#define SIGNAL_ABI(name)                      \
	extern const struct arch arch_##name; \
	extern const struct signal_abi signal_abi_##name;
#include "signal_abis.h"
#undef SIGNAL_ABI

enum {
	MAX_TRAMPOLINE_SIZE = 32
};

const struct signal_abi *signal_abi_of(const struct arch *arch)
{
#define SIGNAL_ABI(name)          \
	if (arch == &arch_##name) \
		return &signal_abi_##name;
#include "signal_abis.h"
#undef SIGNAL_ABI
	return NULL;
}

const struct signal_frame *signal_frame_at(const struct arch *arch, uint64_t pc, uint64_t sp,
					   signal_reader *read, void *context, uint64_t *entry_sp)
{
	const struct signal_abi *abi = signal_abi_of(arch);
	uint8_t first, code[MAX_TRAMPOLINE_SIZE];

	if (!abi || !read(context, pc, &first, 1))
		return NULL;
	for (size_t i = 0; i < abi->frame_count; i++) {
		const struct signal_frame *frame = &abi->frames[i];

		for (unsigned at = 0; at < frame->code_size && frame->code_size <= sizeof(code);
		     at++) {
			if ((uint8_t)frame->code[at] != first ||
			    !read(context, pc - at, code, frame->code_size) ||
			    memcmp(code, frame->code, frame->code_size) != 0)
				continue;
			*entry_sp =
				sp - abi->return_pops - (at >= frame->popped_at ? frame->pops : 0);
			return frame;
		}
	}
	return NULL;
}

static bool has_mark(const struct arch *arch, struct signal_mark mark, uint64_t entry_sp,
		     signal_reader *read, void *context)
{
	const uint64_t address = entry_sp + mark.offset;
	const size_t size = mark.magic ? sizeof(mark.magic) : arch->word_size;
	uint8_t bytes[sizeof(uint64_t)];

	return read(context, address, bytes, size) &&
	       load_uint(bytes, size, arch->big_endian) == (mark.magic ?: address + size);
}

static bool is_recognised(const struct arch *arch, const struct signal_frame *frame,
			  uint64_t entry_sp, signal_reader *read, void *context)
{
	bool needs_mark = false;

	for (size_t i = 0; i < frame->slot_count; i++) {
		if (!frame->slots[i].mark.offset)
			continue;
		if (has_mark(arch, frame->slots[i].mark, entry_sp, read, context))
			return true;
		needs_mark = true;
	}
	return !needs_mark;
}

uint64_t signal_frame_read(const struct arch *arch, const struct signal_frame *frame,
			   uint64_t entry_sp, signal_reader *read, void *context, struct regs *regs)
{
	uint64_t end = entry_sp;
	uint8_t bytes[sizeof(uint64_t)];

	if (!is_recognised(arch, frame, entry_sp, read, context))
		return end;
	for (size_t i = 0; i < frame->slot_count; i++) {
		const struct signal_slots *slots = &frame->slots[i];
		uint64_t base = entry_sp;

		if (slots->mark.offset && !has_mark(arch, slots->mark, entry_sp, read, context))
			continue;
		if (slots->pointer) {
			if (!read(context, entry_sp + slots->pointer, bytes, arch->word_size))
				continue;
			base = load_uint(bytes, arch->word_size, arch->big_endian);
		}
		for (int n = 0; base && n < slots->count; n++) {
			const int index = arch_reg_by_dwarf(arch, slots->dwarf + n);
			const uint64_t address = base + slots->offset + (uint64_t)n * slots->stride;

			if (index < 0 || !read(context, address, bytes, arch->regs[index].size))
				continue;
			const struct reg *reg = &arch->regs[index];

			regs_set(regs, index,
				 load_uint(bytes, reg->size, arch->big_endian) & reg_mask(reg));
			if (address + reg->size > end)
				end = address + reg->size;
		}
	}
	return end;
}

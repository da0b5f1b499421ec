#include "harness/unwind/plt.h"

static bool matches(const struct plt_stub *stub, struct cursor code)
{
	for (const struct plt_instruction *next = stub->instructions; next->size; next++) {
		if ((cursor_uint(&code, next->size) & next->mask) != next->value)
			return false;
	}
	return cursor_ok(&code);
}

static const struct plt_instruction *find_instruction(const struct unwind_file *file,
						      uint64_t address)
{
	const struct fallback *fallback = file->target->fallback;

	for (size_t i = 0; i < fallback->stub_count; i++) {
		const struct plt_stub *stub = &fallback->stubs[i];
		uint64_t start = address;

		for (const struct plt_instruction *at = stub->instructions; at->size; at++) {
			if (matches(stub, image_bytes_at(file->image, start)))
				return at;
			start -= at->size;
		}
	}
	return NULL;
}

bool plt_row(const struct unwind_file *file, uint64_t address, struct cfi_row *row)
{
	const struct arch *arch = file->target->arch;
	const struct plt_instruction *at = find_instruction(file, address);

	if (!at)
		return false;
	cfi_row_init(row, address, address + at->size);
	row->cfa = (struct cfa_rule){CFA_IS_REGISTER, arch->regs[REG_SP].dwarf,
				     at->pushed + arch->cfa_bias};
	row->return_column = at->link;
	if (at->link == LINK_ON_STACK) {
		row->return_column = DWARF_PC;
		row->cfa.offset += arch->word_size;
		row->rules[row->rule_count++] =
			(struct cfi_rule){DWARF_PC, RULE_OFFSET, .offset = -arch->word_size};
	}
	return true;
}

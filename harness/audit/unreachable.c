#include "harness/audit/unreachable.h"

#include "harness/modules/elf_symbols.h"
#include "harness/tables/dwarf.h"

static const GElf_Phdr *segment_of_type(const struct image *image, uint32_t type)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		if (image->segments[i].p_type == type)
			return &image->segments[i];
	}
	return NULL;
}

/* As libgcc reads it: by its address alone, whatever size the segment claims. */
static bool leads_to_eh_frame(const struct image *image, const GElf_Phdr *segment)
{
	struct cursor c = image_bytes_at(image, segment->p_vaddr);
	const struct cfi_section hdr = {.image = image,
					.bytes = c.at,
					.size = c.left,
					.address = segment->p_vaddr,
					.data_base = segment->p_vaddr};
	const uint8_t *head = cursor_bytes(&c, 4);

	return head && head[0] == 1 &&
	       cfi_read_pointer(&hdr, &c, head[1], 0) == image->tables[TABLE_EH_FRAME].address;
}

static bool has_run(const struct code *code, const char *pattern)
{
	for (guint i = 0; i < code->functions->len; i++) {
		const struct function *function = code->functions->pdata[i];

		if (function->instructions->len && function_matches(function, pattern))
			return true;
	}
	return false;
}

/* Without the header, start-up code can give the table to the unwinder. */
static bool registers_itself(const struct code *code)
{
	Elf *elf = code->module->image->elf;

	return elf_has_symbol(elf, "__register_frame_info", false) ||
	       elf_has_symbol(elf, "__register_frame_info_bases", false) ||
	       has_run(code, "__register_frame*") ||
	       /* Not every recording shows that crtbeginT.o has made the call. */
	       (!segment_of_type(code->module->image, PT_DYNAMIC) &&
		elf_has_symbol(elf, "frame_dummy", true) &&
		elf_has_symbol(elf, "__register_frame_info", true));
}

/* A static program may have no unwinder at all, and a JIT's code has no segments to tell by. */
static bool may_meet_unwinder(const struct image *image)
{
	return segment_of_type(image, PT_DYNAMIC) ||
	       elf_has_symbol(image->elf, "_Unwind_Backtrace", true) ||
	       elf_has_symbol(image->elf, "_Unwind_RaiseException", true);
}

static const char *why_unreachable(const struct code *code)
{
	const struct image *image = code->module->image;
	const GElf_Phdr *segment = segment_of_type(image, PT_GNU_EH_FRAME);

	if (!image->tables[TABLE_EH_FRAME].size || image->kinds >> TABLE_EXIDX & 1 ||
	    (segment && leads_to_eh_frame(image, segment)) || !may_meet_unwinder(image) ||
	    registers_itself(code))
		return NULL;
	return segment ? "no run-time unwinder can find any FDE of this module, since its "
			 "PT_GNU_EH_FRAME does not lead to .eh_frame"
		       : "no run-time unwinder can find any FDE of this module, since it has no "
			 "PT_GNU_EH_FRAME; link with --eh-frame-hdr";
}

static struct instruction *first_with_fde(const struct code *code)
{
	for (guint i = 0; i < code->functions->len; i++) {
		const struct function *function = code->functions->pdata[i];

		for (guint k = 0; function->selected && k < function->instructions->len; k++) {
			struct instruction *instruction = function->instructions->pdata[k];

			if (module_entry_in(code->module, TABLE_EH_FRAME, instruction->address))
				return instruction;
		}
	}
	return NULL;
}

void unreachable_note(const struct code *code)
{
	const char *why = code->selected && code->module ? why_unreachable(code) : NULL;
	struct instruction *first = why ? first_with_fde(code) : NULL;
	struct code_fault *fault =
		first ? audit_note(first, (struct code_fault){.kind = FAULT_BAD_CFI,
							      .reg = NO_REGISTER,
							      .table = "eh_frame_hdr",
							      .hint = why})
		      : NULL;

	if (fault)
		fault->has_sample = false;
}

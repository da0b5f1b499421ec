#include "harness/checker/shapes.h"

#include "harness/checker/damage.h"
#include "harness/tables/dwarf.h"

enum {
	MANY_MAPPINGS = 32,
	LARGE_TABLE = 65536,
};

static void add_if(struct features *features, enum requirement_id id, bool holds)
{
	if (holds)
		features_add(features, id);
}

/* The sign bit of a 32-bit address; the last bit that every 64-bit kernel gives a process. */
static bool is_high(const struct arch *arch, uint64_t address)
{
	return address >> (arch->word_size == 4 ? 31 : 46);
}

static uint64_t skew_of(const GElf_Phdr *segment)
{
	return segment->p_vaddr - segment->p_offset;
}

/* What a file's program headers say of one mapping and of .eh_frame. Each may be NULL. */
struct layout {
	const GElf_Phdr *first, *index, *of_frames;
	unsigned code_count;
	unsigned mapped_count; /* segments of code with bytes in the mapping */
};

static struct layout layout_of(const struct mapping *mapping)
{
	const struct image *image = mapping->module->image;
	const uint64_t end_offset = mapping->offset + (mapping->end - mapping->start);
	struct layout layout = {0};

	for (size_t i = 0; i < image->segment_count; i++) {
		const GElf_Phdr *segment = &image->segments[i];

		if (segment->p_type == PT_GNU_EH_FRAME)
			layout.index = segment;
		if (segment->p_type != PT_LOAD)
			continue;
		layout.first = layout.first ?: segment;
		if (image->tables[TABLE_EH_FRAME].address - segment->p_vaddr < segment->p_filesz)
			layout.of_frames = segment;
		if (!(segment->p_flags & PF_X))
			continue;
		layout.code_count++;
		layout.mapped_count += segment->p_offset < end_offset &&
				       mapping->offset < segment->p_offset + segment->p_filesz;
	}
	return layout;
}

static void add_segments(struct features *features, const struct mapping *mapping,
			 const struct layout *layout)
{
	const uint64_t own_skew = mapping->start - mapping->bias - mapping->offset;
	const uint64_t alignment = layout->first->p_align;

	add_if(features, REQ_SEGMENT_OFFSET, mapping->offset);
	add_if(features, REQ_SEGMENT_SKEW, own_skew != skew_of(layout->first));
	add_if(features, REQ_SEVERAL_CODE_SEGMENTS, layout->code_count > 1);
	add_if(features, REQ_SEGMENTS_SHARE_PAGE, layout->mapped_count > 1);
	add_if(features, REQ_NONZERO_BASE, mapping->bias && skew_of(layout->first));
	add_if(features, REQ_UNALIGNED_LOAD, alignment && mapping->bias & (alignment - 1));
}

static void add_eh_frame(struct features *features, const struct cfi_entry *entry,
			 const struct layout *layout)
{
	const struct cfi_section *frames = entry->section;
	const struct image *image = frames->image;
	const struct cfi_section *index = &image->eh_frame_hdr;

	add_if(features, REQ_REGISTERED_CODE, !layout->of_frames);
	add_if(features, REQ_UNWIND_SECTION_TYPE, frames->section_type >= SHT_LOPROC);
	add_if(features, REQ_FRAMES_BEFORE_CODE, frames->address < entry->start);
	add_if(features, REQ_INDEX_AFTER_FRAMES, index->size && index->address > frames->address);
	add_if(features, REQ_INDEX_WITHOUT_TABLE, index->size && !has_search_table(image));
	add_if(features, REQ_EMPTY_INDEX_SEGMENT, layout->index && !layout->index->p_filesz);
	add_if(features, REQ_INDEX_WITHOUT_SEGMENT, image->has_index_section && !layout->index);
	add_if(features, REQ_INDEX_IN_OTHER_SEGMENT,
	       !image->has_sections && layout->index && layout->of_frames &&
		       skew_of(layout->index) != skew_of(layout->of_frames));
}

static void add_file(struct features *features, const struct step *step)
{
	const struct module *module = step->mapping->module;
	const struct image *image = module->image;
	const struct layout layout = layout_of(step->mapping);

	if (layout.first)
		add_segments(features, step->mapping, &layout);
	/* Of a trampoline's file, only the code is read. */
	if (step->by_signal_frame)
		return;
	const struct cfi_section *table = step->entry->section;

	if (table->kind == TABLE_EH_FRAME)
		add_eh_frame(features, step->entry, &layout);
	add_if(features, REQ_NO_SECTION_HEADERS, !image->has_sections);
	add_if(features, REQ_NO_SYMBOL_TABLE, !image->has_symbol_table);
	add_if(features, REQ_NO_DEBUG_INFO, !image->has_debug_info);
	add_if(features, REQ_LARGE_TABLE, module_entries(module, table->kind)->len > LARGE_TABLE);
	add_if(features, REQ_COMPRESSED_ZLIB, table->compression == COMPRESSION_ZLIB);
	add_if(features, REQ_COMPRESSED_ZSTD, table->compression == COMPRESSION_ZSTD);
	add_if(features, REQ_COMPRESSED_GNU, table->compression == COMPRESSION_GNU);
	add_if(features,
	       table->in_debug_file ? REQ_TABLE_IN_DEBUG_FILE : REQ_TABLE_BESIDE_DEBUG_FILE,
	       image->debug_elf);
	add_if(features, REQ_RARE_ENTRY_BESIDE,
	       module_has_rare_entry(module, table->kind) && !cie_is_rare(&step->entry->cie));
	add_if(features, REQ_PRELINKED, table->code_shift);
	add_if(features, REQ_DISCARDED_ENTRY,
	       step->entry->start < module_discarded_end(module, table->kind));
	add_if(features,
	       table->kind == TABLE_SFRAME ? REQ_SIGNED_IN_SFRAME : REQ_SIGNED_IN_DEBUG_FRAME,
	       step->row.return_address_signed && table->kind != TABLE_EH_FRAME);
}

static bool on_one_stack(const struct sample *sample, uint64_t inner_sp, uint64_t outer_sp)
{
	return inner_sp <= outer_sp &&
	       outer_sp - inner_sp <= sample_memory(sample, inner_sp, false).left;
}

static void add_signal(struct features *features, const struct sample *sample,
		       const struct step *step)
{
	const struct true_frame *frame = sample->frames[step->frame];
	const uint64_t *interrupted = frame->caller->regs.value;

	add_if(features, REQ_TRAMPOLINE_OUTSIDE_MODULE,
	       step->by_signal_frame && !(step->mapping && step->mapping->module));
	add_if(features, REQ_ALTERNATE_STACK,
	       !on_one_stack(sample, frame->regs.value[REG_SP], interrupted[REG_SP]));
	add_if(features, REQ_NULL_CALL, !interrupted[REG_PC]);
}

/* features.c names these for the step that leads to such a frame, or for its first row alone. */
static void add_outer_frame(struct features *features, const struct sample *sample,
			    const struct step *step)
{
	const struct true_frame *frame = sample->frames[step->frame];
	const struct mapping *mapping = step->mapping;
	const uint64_t sampled_pc = sample->sampled.regs.value[REG_PC];

	add_if(features, REQ_OTHER_MODULE,
	       mapping && (sampled_pc < mapping->start || sampled_pc >= mapping->end));
	add_if(features, REQ_INTERRUPTED_FIRST_INSTRUCTION,
	       mapping && frame->interrupted && !step->by_signal_frame &&
		       frame->regs.value[REG_PC] - mapping->bias == step->row.start);
}

void add_sample_shapes(struct features *features, const struct checker *checker,
		       const struct sample *sample)
{
	const uint64_t *regs = sample->sampled.regs.value;

	add_if(features, REQ_MANY_MODULES, sample->space->count > MANY_MAPPINGS);
	add_if(features, REQ_HIGH_CODE, is_high(checker->arch, regs[REG_PC]));
	add_if(features, REQ_HIGH_STACK, is_high(checker->arch, regs[REG_SP]));
}

void add_step_shapes(struct features *features, const struct stepper *stepper,
		     const struct step *step)
{
	const struct arch *arch = stepper->checker->arch;
	const struct true_frame *frame = stepper->sample->frames[step->frame],
				*sampled = stepper->sample->frames[0];

	add_if(features, REQ_OVER_256_FRAMES, step->frame + 1 >= 256);
	add_if(features, REQ_OVER_1024_FRAMES, step->frame + 1 >= 1024);
	add_if(features, REQ_HIGH_CODE,
	       is_high(arch, frame->regs.value[REG_PC]) ||
		       (frame->caller && is_high(arch, frame->caller->regs.value[REG_PC])));
	if (frame->caller && frame->caller->interrupted)
		add_signal(features, stepper->sample, step);
	add_if(features, REQ_SAMPLED_TRAMPOLINE,
	       step->frame < 2 && sampled->caller && sampled->caller->interrupted);
	if (step->frame)
		add_outer_frame(features, stepper->sample, step);
	if (step->mapping && step->mapping->module)
		add_file(features, step);
}

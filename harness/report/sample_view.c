#include "harness/report/sample_view.h"

#include <inttypes.h>

#include "harness/base/text.h"

static json_t *frame_json(const struct sample *sample, const struct true_frame *frame,
			  const struct arch *arch)
{
	const struct mapping *mapping = space_find(sample->space, frame_own_pc(frame));
	const struct regset others = regset_minus(frame->regs.known, REGSET_PC_SP);
	json_t *regs = json_object(), *violated = json_array();

	regset_each (index, others)
		json_object_set_new(regs, arch->regs[index].name,
				    json_hex(frame->regs.value[index]));
	regset_each (index, frame->violated)
		json_array_append_new(violated, json_string(arch->regs[index].name));
	return json_pack("{so so so so sb so so}", "pc", json_hex(frame->regs.value[REG_PC]), "sp",
			 json_hex(frame->regs.value[REG_SP]), "function",
			 json_text(space_function(sample->space, frame_own_pc(frame), NULL)),
			 "module", json_text(mapping ? mapping->name : NULL), "interrupted",
			 frame->interrupted, "regs", regs, "violated", violated);
}

json_t *sample_json(const struct sample *sample, const struct arch *arch, const char *thread_name)
{
	json_t *frames = json_array();

	for (size_t i = 0; i < sample->frame_count; i++)
		json_array_append_new(frames, frame_json(sample, sample->frames[i], arch));
	return json_pack("{so so so ss so}", "sample", json_count(sample->number), "tid",
			 json_count(sample->tid), "thread", json_text(thread_name), "truth",
			 truth_names[sample->truth], "frames", frames);
}

json_t *input_json(const struct input *input, const struct sample *sample)
{
	const struct sample_message *message = &input->message;
	json_t *regs = json_array(), *mapping = json_array(), *modules = json_array();
	g_autoptr(GString) stack = g_string_new(NULL);

	for (size_t i = 0; i < message->n_regs; i++)
		json_array_append_new(regs, json_hex(message->regs[i]));
	for (size_t i = 0; i < message->n_regs_mapping; i++)
		json_array_append_new(mapping, json_integer(message->regs_mapping[i]));
	for (size_t i = 0; i < message->stack_size; i++)
		g_string_append_printf(stack, "%02x", message->stack[i]);
	for (size_t i = 0; i < sample->space->count; i++) {
		const struct mapping *m = &sample->space->mappings[i];

		json_array_append_new(modules,
				      json_pack("{so so so so}", "name", json_text(m->name),
						"start", json_hex(m->start), "end",
						json_hex(m->end), "offset", json_hex(m->offset)));
	}
	return json_pack("{ss si si so so si so si so so ss so}", "arch", message->arch, "pid",
			 message->pid, "tid", message->tid, "regs", regs, "regs_mapping", mapping,
			 "pc_number", message->pc_number, "perf_mask", json_hex(message->perf_mask),
			 "perf_abi", message->perf_abi, "signature_mask",
			 json_hex(message->signature_mask), "stack_address",
			 json_hex(input->view.stack_address), "stack", stack->str, "mappings",
			 modules);
}

void print_summary(FILE *out, const struct summary *summary)
{
	fprintf(out, "%-13s%s\n%-13s%" PRIu64 "\n%-13s%" PRIu64 "\n", "arch", summary->arch->name,
		"samples", summary->sample_count, "instructions", summary->instruction_count);
	for (guint i = 0; i < summary->properties->len; i += 2) {
		g_autofree char *key = text_printable(summary->properties->pdata[i]);
		g_autofree char *value = text_printable(summary->properties->pdata[i + 1]);

		fprintf(out, "%-12s %s\n", key, value);
	}
	fputc('\n', out);
}

char *describe_frame(const struct sample *sample, size_t index)
{
	const struct true_frame *frame = sample->frames[index];

	return space_describe(sample->space, frame->regs.value[REG_PC], frame_own_pc(frame));
}

void print_sample_line(FILE *out, const struct sample *sample)
{
	enum {
		FRAMES_SHOWN = 4
	};

	fprintf(out, "%7" PRIu64 "  thread %u ", sample->number, sample->tid);
	if (sample->truth != TRUTH_KNOWN)
		fprintf(out, " [%s]", truth_names[sample->truth]);
	for (size_t i = 0; i < MIN(sample->frame_count, FRAMES_SHOWN); i++) {
		g_autofree char *place = describe_frame(sample, i);

		fprintf(out, "%s %s", i ? " <" : "", place);
	}
	if (sample->frame_count > FRAMES_SHOWN)
		fprintf(out, " < %zu more", sample->frame_count - FRAMES_SHOWN);
	fputc('\n', out);
}

void print_wrapped(FILE *out, const char *indent, const GPtrArray *words)
{
	enum {
		WIDTH = 100
	};
	size_t column = 0;

	for (guint i = 0; i < words->len; i++) {
		if (column && column + 1 + strlen(words->pdata[i]) > WIDTH) {
			fputc('\n', out);
			column = 0;
		}
		column += (size_t)fprintf(out, "%s%s", column ? " " : indent,
					  (char *)words->pdata[i]);
	}
	if (column)
		fputc('\n', out);
}

void print_sample_frames(FILE *out, const struct sample *sample, const struct arch *arch,
			 const char *thread_name)
{
	g_autofree char *name = text_printable(thread_name ? thread_name : "");

	fprintf(out, "sample %" PRIu64 ", thread %u%s%s, truth %s\n", sample->number, sample->tid,
		*name ? " " : "", name, truth_names[sample->truth]);
	for (size_t i = 0; i < sample->frame_count; i++) {
		const struct true_frame *frame = sample->frames[i];
		const struct regset others = regset_minus(frame->regs.known, REGSET_PC_SP);
		g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
		g_autofree char *place = describe_frame(sample, i);

		fprintf(out, "  #%-3zu pc 0x%" PRIx64 "  sp 0x%" PRIx64 "  %s%s\n", i,
			frame->regs.value[REG_PC], frame->regs.value[REG_SP], place,
			i && frame->interrupted ? "  (interrupted)" : "");
		regset_each (index, others)
			g_ptr_array_add(words, g_strdup_printf("%s=0x%" PRIx64 "%s",
							       arch->regs[index].name,
							       frame->regs.value[index],
							       regset_has(frame->violated, index)
								       ? "(abi-violation)"
								       : ""));
		print_wrapped(out, "       ", words);
	}
	fputc('\n', out);
}

#include "harness/vectors/vector.h"

#include "harness/base/outfile.h"

enum {
	DIGEST_DIGITS = 20
};

static void release_json(void *value)
{
	json_decref(value);
}

void elf_store_init(struct elf_store *store, const char *folder)
{
	*store = (struct elf_store){
		folder,
		g_hash_table_new_full(NULL, NULL, (GDestroyNotify)module_unref, release_json)};
}

void elf_store_deinit(struct elf_store *store)
{
	g_hash_table_unref(store->names);
}

/* Sets KEY of FILES to the name that ELF is saved under, or to null if ELF is NULL. */
static bool save_elf(const struct elf_store *store, Elf *elf, json_t *files, const char *key,
		     struct fc_error *err)
{
	size_t size = 0;
	const char *bytes = elf ? elf_rawfile(elf, &size) : NULL;

	json_object_set_new(files, key, json_null());
	if (!elf)
		return true;
	g_autofree char *digest =
		g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)bytes, size);
	g_autofree char *name = g_strdup_printf("elf/%.*s.elf", DIGEST_DIGITS, digest);
	g_autofree char *path = g_build_filename(store->folder, name, NULL);

	json_object_set_new(files, key, json_string(name));
	return g_file_test(path, G_FILE_TEST_EXISTS) || outfile_save(path, bytes, size, err);
}

/* MODULE may be NULL. The store owns the result. */
static json_t *files_of(struct elf_store *store, struct module *module, struct fc_error *err)
{
	json_t *files = g_hash_table_lookup(store->names, module);

	if (files)
		return files;
	files = json_object();
	g_hash_table_insert(store->names, module ? module_ref(module) : NULL, files);
	return save_elf(store, module ? module->image->elf : NULL, files, "file", err) &&
			       save_elf(store, module ? module->image->debug_elf : NULL, files,
					"debug_file", err)
		       ? files
		       : NULL;
}

static json_t *json_base64(const void *bytes, size_t size)
{
	g_autofree char *text = size ? g_base64_encode(bytes, size) : NULL;

	return json_string(text ?: "");
}

static json_t *mappings_json(const struct space *space, struct elf_store *store,
			     struct fc_error *err)
{
	json_auto_t *list = json_array();

	for (const struct mapping *m = space->mappings; m < space->mappings + space->count; m++) {
		json_t *files = files_of(store, m->module, err);
		size_t size = 0;
		const void *code = m->code ? g_bytes_get_data(m->code, &size) : NULL;

		if (!files)
			return NULL;
		json_t *mapping = json_pack("{so so so so so}", "start", json_hex(m->start), "end",
					    json_hex(m->end), "offset", json_hex(m->offset), "name",
					    json_text(m->name), "code", json_base64(code, size));

		json_object_update(mapping, files);
		json_array_append_new(list, mapping);
	}
	return json_incref(list);
}

static json_t *input_json(const struct input *input, enum layout layout)
{
	const struct sample_message *message = &input->message;
	json_t *regs = json_array();

	for (size_t i = 0; i < message->n_regs; i++)
		json_array_append_new(regs, json_pack("[io]", message->regs_mapping[i],
						      json_hex(message->regs[i])));
	return json_pack("{ss si so si so so so so so si}", "layout", layout_names[layout],
			 "pc_number", message->pc_number, "regs", regs, "perf_abi",
			 (int)message->perf_abi, "perf_mask", json_hex(message->perf_mask),
			 "signature_mask", json_hex(message->signature_mask), "module_address",
			 json_hex(message->module_address), "stack_address",
			 json_hex(input->view.stack_address), "stack",
			 json_base64(message->stack, message->stack_size), "frame_limit",
			 (int)message->frame_limit);
}

const char *vector_register_key(const struct arch *arch, int index)
{
	g_autofree char *number = g_strdup_printf("%d", arch->regs[index].dwarf);

	return index == REG_PC ? "pc" : g_intern_string(number);
}

/* Of REGS in one frame, or in the end of the stack, which follows the last. */
static const char *status_of(const struct evidence *evidence, size_t frame, struct regset regs)
{
	const enum evidence_kind obstacle = obstacle_to(&evidence->ways[frame]->obstacles, regs);

	if (obstacle != EVIDENCE_COMPLETE)
		return evidence_names[obstacle];
	return frame < evidence->first_obstructed ? "owed" : "optional";
}

static json_t *frame_json(const struct trial *trial, size_t index)
{
	const struct true_frame *truth = trial->sample->frames[index];
	const struct arch *arch = trial->how.arch;
	json_t *regs = json_object();
	/* No call leads to a signal trampoline, so either mark suits it. */
	const bool is_trampoline = truth->caller && truth->caller->interrupted;

	regset_each (reg, trial->evidence.ways[index]->judged)
		json_object_set_new(
			regs, vector_register_key(arch, reg),
			json_pack("[os]",
				  json_hex(truth->regs.value[reg] & reg_mask(&arch->regs[reg])),
				  status_of(&trial->evidence, index, regset_of(reg))));
	return json_pack("{ss so so}", "status", status_of(&trial->evidence, index, REGSET_PC_SP),
			 "interrupted",
			 is_trampoline ? json_null() : json_boolean(truth->interrupted), "regs",
			 regs);
}

json_t *vector_tables_json(table_order tables)
{
	json_t *list = json_array();

	tables_each (kind, tables)
		json_array_append_new(list, json_string(table_formats[kind]->name));
	return list;
}

json_t *vector_json(struct trial *trial, struct elf_store *store, struct fc_error *err)
{
	const struct sample *sample = trial->sample;
	const bool has_truth = sample_has_truth(sample);
	json_t *mappings = mappings_json(sample->space, store, err);
	struct input storage;

	if (!mappings)
		return NULL;
	const struct input *input = trial_present(trial, &storage, NULL);
	json_t *frames = json_array();

	for (size_t i = 0; has_truth && i < sample->frame_count; i++)
		json_array_append_new(frames, frame_json(trial, i));
	return json_pack(
		"{so so so so ss so ss}", "sample", json_count(sample->number), "mappings",
		mappings, "input", input_json(input, trial->how.layout), "tables",
		vector_tables_json(trial->checker.tables), "evidence",
		evidence_names[trial->evidence.kind], "frames", frames, "end",
		sample->truth == TRUTH_KNOWN
			? status_of(&trial->evidence, sample->frame_count, regset_of(REG_PC))
			: "unknown");
}

json_t *vector_target_json(const struct arch *arch)
{
	json_t *regs = json_object();

	regset_each (reg, arch_frame_regs(arch))
		json_object_set_new(
			regs, vector_register_key(arch, reg),
			json_pack(
				"{ss so}", "name", arch->regs[reg].name, "mask",
				json_hex(reg == REG_PC ? UINT64_MAX : reg_mask(&arch->regs[reg]))));
	return json_pack("{si sb ss so}", "word_size", (int)arch->word_size, "big_endian",
			 arch->big_endian, "sp", vector_register_key(arch, REG_SP), "regs", regs);
}

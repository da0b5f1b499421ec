#include "harness/vectors/vectors.h"

#include <errno.h>
#include <sys/stat.h>

#include "harness/base/outfile.h"
#include "harness/format/reader.h"
#include "harness/vectors/probe_vector.h"

enum {
	FORMAT_VERSION = 1,
	LONGEST_STEM = 40, /* Windows allows 260 characters for a whole path */
};

/* The lines of one recording. */
struct lines {
	const struct recording *recording;
	const struct vector_options *options;
	struct elf_store store;
	struct outfile file;
	uint64_t count;
};

/* Takes over VALUE, which is NULL if ERR already says what failed. */
static bool write_line(struct lines *lines, json_t *value, struct fc_error *err)
{
	g_autofree char *text = value ? json_dumps(value, JSON_COMPACT) : NULL;

	json_decref(value);
	lines->count++;
	return text && outfile_write(&lines->file, text, strlen(text), err) &&
	       outfile_write(&lines->file, "\n", 1, err);
}

static bool write_sample(struct lines *lines, const struct sample *sample, struct fc_error *err)
{
	struct presentation how = replay_presentation(
		&(struct replay_options){.stack_bytes = lines->options->stack_bytes},
		lines->recording, lines->options->layout);

	how.tables = lines->options->tables;
	__attribute__((cleanup(trial_deinit))) struct trial trial = trial_of(sample, &how);

	return write_line(lines, vector_json(&trial, &lines->store, err), err);
}

static bool write_samples(struct lines *lines, struct fc_error *err)
{
	AUTO(reader) reader = reader_open(lines->recording->path, err);

	if (!reader)
		return false;
	reader_rest_modules(reader);
	if (lines->options->sample) {
		AUTO(sample) chosen = reader_seek(reader, *lines->options->sample, err);

		return chosen && write_sample(lines, chosen, err);
	}
	for (;;) {
		AUTO(sample) sample = NULL;

		if (!reader_next(reader, &sample, err) ||
		    (sample && !write_sample(lines, sample, err)))
			return false;
		if (!sample)
			return true;
	}
}

static bool write_probes(struct lines *lines, struct fc_error *err)
{
	AUTO(probe_set) set = probe_set_create();
	bool written = probe_set_add(set, lines->recording, err);

	for (guint i = 0; written && i < set->probes->len; i++)
		written = write_line(lines,
				     probe_json(set->probes->pdata[i], lines->options->layout,
						&lines->store, err),
				     err);
	return written;
}

/* The number keeps apart names that differ only in case, and those such as CON that Windows bars.
 */
static char *file_name_of(const struct recording *recording, guint number)
{
	g_autofree char *base = g_path_get_basename(recording->path);
	g_autofree char *stem = g_ascii_strdown(
		base,
		(gssize)(strlen(base) - (g_str_has_suffix(base, ".fcr") ? strlen(".fcr") : 0)));

	return g_strdup_printf("%s/%03u-%.*s.jsonl", recording->arch->name, number, LONGEST_STEM,
			       g_strcanon(stem, G_CSET_a_2_z G_CSET_DIGITS "-", '_'));
}

static bool make_folder(const char *parent, const char *name, struct fc_error *err)
{
	g_autofree char *path = g_build_filename(parent, name, NULL);

	return mkdir(path, 0777) == 0 ||
	       error_set(err, "cannot make %s: %s; name another folder", path, g_strerror(errno));
}

static bool add_recording(json_t *targets, const char *folder, const struct recording *recording,
			  const struct vector_options *options, struct fc_error *err)
{
	const struct arch *arch = recording->arch;
	const bool has_probes = recording->probes && !options->sample;
	json_t *target = json_object_get(targets, arch->name);

	if (!target) {
		target = vector_target_json(arch);
		json_object_set_new(target, "files", json_array());
		json_object_set_new(targets, arch->name, target);
		if (!make_folder(folder, arch->name, err))
			return false;
	}
	json_t *files = json_object_get(target, "files");
	g_autofree char *name = file_name_of(recording, json_array_size(files));
	g_autofree char *path = g_build_filename(folder, name, NULL);
	struct lines lines = {.recording = recording, .options = options};

	elf_store_init(&lines.store, folder);
	const bool written = outfile_open(&lines.file, path, err) &&
			     (has_probes ? write_probes : write_samples)(&lines, err) &&
			     outfile_commit(&lines.file, err);

	outfile_close(&lines.file);
	elf_store_deinit(&lines.store);
	json_array_append_new(files, json_pack("{ss ss so so}", "path", name, "holds",
					       has_probes ? "probes" : "vectors", "lines",
					       json_count(lines.count), "label",
					       json_text(recording->label)));
	return written;
}

static bool save_text(const char *folder, const char *name, const char *text, struct fc_error *err)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	g_autofree char *line = g_strconcat(text, "\n", NULL);

	return outfile_save(path, line, strlen(line), err);
}

bool vectors_export(const char *folder, const GPtrArray *recordings,
		    const struct vector_options *options, struct fc_error *err)
{
	json_t *targets = json_object();
	json_auto_t *index = json_pack("{ss si so}", "format", "framecheck-vectors", "version",
				       FORMAT_VERSION, "targets", targets);
	/* On Windows, git would else change the ends of lines. */
	bool written = make_folder(folder, "elf", err) &&
		       save_text(folder, ".gitattributes", "* -text", err);

	for (guint i = 0; written && i < recordings->len; i++)
		written = add_recording(targets, folder, recordings->pdata[i], options, err);
	g_autofree char *text = json_dumps(index, JSON_INDENT(1));

	return written && save_text(folder, "index.json", text, err);
}

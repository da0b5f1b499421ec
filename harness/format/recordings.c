#include "harness/format/recordings.h"

#include <stdlib.h>

#include "harness/format/reader.h"

struct recording recording_of(const char *path, const struct summary *summary)
{
	return (struct recording){.path = g_intern_string(path),
				  .arch = summary->arch,
				  .signature_mask = summary->signature_mask,
				  .sample_count = summary->sample_count,
				  .label = g_intern_string(summary_property(summary, "label")),
				  .probes = g_intern_string(summary_property(summary, "probes")),
				  .mutation =
					  g_intern_string(summary_property(summary, "mutation"))};
}

GPtrArray *recordings_create(void)
{
	return g_ptr_array_new_with_free_func(g_free);
}

struct search {
	GPtrArray *recordings;
	GHashTable *folders, *files; /* real paths, against links that loop and names given twice */
	bool loose;
	size_t found;
};

static bool add_file(struct search *search, const char *path, struct fc_error *err)
{
	AUTO(reader) reader = reader_open(path, err);

	if (!reader)
		return false;
	struct recording recording = recording_of(path, reader_summary(reader));

	recording.loose = search->loose;
	g_ptr_array_add(search->recordings, g_memdup2(&recording, sizeof(recording)));
	return true;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static bool is_new(GHashTable *seen, const char *path)
{
	char *real = realpath(path, NULL);

	return !real || g_hash_table_add(seen, real);
}

static bool add_path(struct search *search, const char *path, struct fc_error *err)
{
	g_autoptr(GError) error = NULL;
	const bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);

	search->found += !is_folder;
	if (!is_new(is_folder ? search->folders : search->files, path))
		return true;
	if (!is_folder)
		return add_file(search, path, err);
	g_autoptr(GDir) dir = g_dir_open(path, 0, &error);
	g_autoptr(GPtrArray) children = g_ptr_array_new_with_free_func(g_free);

	if (!dir)
		return error_set(err, "%s", error->message);
	for (const char *name; (name = g_dir_read_name(dir));)
		g_ptr_array_add(children, g_build_filename(path, name, NULL));
	g_ptr_array_sort(children, compare_names);
	for (guint i = 0; i < children->len; i++) {
		const char *child = children->pdata[i];

		if ((g_str_has_suffix(child, ".fcr") || g_file_test(child, G_FILE_TEST_IS_DIR)) &&
		    !add_path(search, child, err))
			return false;
	}
	return true;
}

/* A folder that holds other recordings too stands for those alone. */
static void drop_probes(GPtrArray *recordings, guint first)
{
	bool has_others = false;

	for (guint i = first; i < recordings->len; i++)
		has_others |= !((struct recording *)recordings->pdata[i])->probes;
	for (guint i = recordings->len; has_others && i-- > first;) {
		if (((struct recording *)recordings->pdata[i])->probes)
			g_ptr_array_remove_index(recordings, i);
	}
}

bool recordings_add(GPtrArray *recordings, const GPtrArray *paths, bool loose, struct fc_error *err)
{
	g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
	g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
	struct search search = {
		.recordings = recordings, .folders = folders, .files = files, .loose = loose};

	for (guint i = 0; i < recordings->len; i++)
		is_new(files, ((struct recording *)recordings->pdata[i])->path);
	for (guint i = 0; i < paths->len; i++) {
		const char *path = paths->pdata[i];
		const guint first = recordings->len;

		search.found = 0;
		g_hash_table_remove_all(folders);
		if (!add_path(&search, path, err))
			return false;
		drop_probes(recordings, first);
		if (!search.found)
			return error_set(err,
					 "%s holds no .fcr file; make one with 'framecheck record'",
					 path);
	}
	return true;
}

char *recording_key(const struct recording *recording, struct fc_error *err)
{
	enum {
		DIGEST_DIGITS = 20
	};
	g_autoptr(GError) error = NULL;

	if (recording->label)
		return g_strdup(recording->label);
	g_autoptr(GMappedFile) file = g_mapped_file_new(recording->path, FALSE, &error);

	if (!file) {
		error_format(err, "%s", error->message);
		return NULL;
	}
	g_autofree char *digest = g_compute_checksum_for_data(
		G_CHECKSUM_SHA256, (const guchar *)g_mapped_file_get_contents(file),
		g_mapped_file_get_length(file));

	return g_strndup(digest, DIGEST_DIGITS);
}

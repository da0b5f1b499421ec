#include "harness/export/modules.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <unistd.h>

#include "harness/base/outfile.h"

void saved_modules_init(struct saved_modules *saved, const char *folder)
{
	saved->folder = g_canonicalize_filename(folder, NULL);
	saved->paths = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)module_unref, g_free);
}

void saved_modules_deinit(struct saved_modules *saved)
{
	g_free(saved->folder);
	g_hash_table_unref(saved->paths);
}

static bool save_debug_file(const struct module *module, const char *path, struct fc_error *err)
{
	g_autofree char *debug_path = g_strconcat(path, ".debug", NULL);
	size_t size = 0;
	const char *bytes = elf_rawfile(module->image->debug_elf, &size);

	const char *name = dwelf_elf_gnu_debuglink(module->image->elf, &(GElf_Word){0});
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *linked =
		name && !strchr(name, '/') ? g_build_filename(folder, name, NULL) : NULL;

	/* Tools look for it beside its module, by the name that this gives. The first one keeps
	 * that. */
	return outfile_save(debug_path, bytes, size, err) &&
	       (!linked || link(debug_path, linked) == 0 || errno == EEXIST ||
		error_set(err, "cannot make %s: %s; name another folder", linked,
			  g_strerror(errno)));
}

static bool save(struct saved_modules *saved, struct module *module, struct fc_error *err)
{
	/* The name comes from the recording, and ends up in a gdb script. */
	g_autofree char *name = g_strcanon(g_strdup(module_base_name(module)),
					   G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+-", '_');
	g_autofree char *folder = g_build_filename(saved->folder, "modules", NULL);
	char *path = g_strdup_printf("%s/%u-%s", folder, g_hash_table_size(saved->paths), name);

	g_hash_table_insert(saved->paths, module_ref(module), path);
	if (g_mkdir_with_parents(folder, 0777) != 0)
		return error_set(err, "cannot make %s: %s; name another folder", folder,
				 g_strerror(errno));
	return outfile_save(path, module->image->bytes, module->image->size, err) &&
	       (!module->image->debug_elf || save_debug_file(module, path, err));
}

bool saved_modules_add(struct saved_modules *saved, const struct space *space, struct fc_error *err)
{
	for (size_t i = 0; i < space->count; i++) {
		struct module *module = space->mappings[i].module;

		if (module && !saved_module_path(saved, module) && !save(saved, module, err))
			return false;
	}
	return true;
}

const char *saved_module_path(const struct saved_modules *saved, const struct module *module)
{
	return g_hash_table_lookup(saved->paths, module);
}

static void add_regions(GArray *regions, const struct mapping *mapping)
{
	const struct image *image = mapping->module->image;
	const uint64_t page_mask = EXPORT_PAGE_SIZE - 1;

	for (size_t i = 0; i < image->segment_count; i++) {
		const GElf_Phdr *segment = &image->segments[i];
		const uint64_t start =
			(mapping->bias + segment->p_vaddr) & arch_word_mask(image->arch);
		const struct region region = {mapping, start & ~page_mask,
					      (start + segment->p_filesz + page_mask) & ~page_mask,
					      segment->p_offset & ~page_mask, segment->p_flags};

		if (segment->p_type == PT_LOAD && segment->p_filesz &&
		    segment->p_offset < image->size && segment->p_filesz <= image->size)
			g_array_append_val(regions, region);
	}
}

GArray *space_regions(const struct space *space)
{
	GArray *regions = g_array_new(FALSE, FALSE, sizeof(struct region));
	const struct mapping *previous = NULL;

	for (const struct mapping *m = space->mappings; m < space->mappings + space->count; m++) {
		if (!m->module ||
		    (previous && previous->module == m->module && previous->bias == m->bias))
			continue;
		add_regions(regions, m);
		previous = m;
	}
	return regions;
}

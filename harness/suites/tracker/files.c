#include "harness/suites/tracker/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/base/interrupt.h"
#include "harness/base/io.h"

enum {
	FIRST_MTIME = 1000000000
};

GBytes *story_not_elf_bytes(void)
{
	/* libdw looks well into the page for the header of a kernel's image. */
	static const char page[4096] =
		"Code that a JIT compiler keeps in a file has no ELF header.\n";

	return g_bytes_new_static(page, sizeof(page));
}

GBytes *story_file_bytes(const struct module *module, enum content content)
{
	const struct image *image = module->image;
	GElf_Ehdr header;

	if (content == CONTENT_REAL || !gelf_getehdr(image->elf, &header))
		return g_bytes_new_static(image->bytes, image->size);
	const bool wide = header.e_ident[EI_CLASS] == ELFCLASS64;
	const size_t size = MIN(MAX(header.e_phoff + (size_t)header.e_phnum * header.e_phentsize,
				    wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr)),
				image->size);
	uint8_t *bytes = g_memdup2(image->bytes, size);

	/* No sections: e_shoff is 0, and so are e_shnum and e_shstrndx, which end the header. */
	memset(bytes + (wide ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff)), 0,
	       wide ? sizeof(Elf64_Off) : sizeof(Elf32_Off));
	memset(bytes + (wide ? offsetof(Elf64_Ehdr, e_shnum) : offsetof(Elf32_Ehdr, e_shnum)), 0,
	       2 * sizeof(Elf32_Half));
	return g_bytes_new_take(bytes, size);
}

/* A file that takes a name while the old one is still open is sure of another inode. */
static bool write_file(const char *path, GBytes *content, bool in_place, unsigned milliseconds,
		       struct fc_error *err)
{
	g_autofree char *first_name = g_strconcat(path, in_place ? "" : ".new", NULL);
	AUTO_CLOSE int fd = open(first_name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	const struct timespec time = {.tv_sec = FIRST_MTIME + milliseconds / 1000,
				      .tv_nsec = (long)(milliseconds % 1000) * 1000000};
	struct stat status;

	if (fd < 0 ||
	    !io_write_all(fd, g_bytes_get_data(content, NULL), g_bytes_get_size(content)) ||
	    futimens(fd, (struct timespec[]){time, time}) != 0 || fstat(fd, &status) != 0 ||
	    rename(first_name, path) != 0) {
		error_format(err, "cannot write %s: %s; set TMPDIR to a folder with room", path,
			     g_strerror(errno));
		unlink(first_name);
		return false;
	}
	return status.st_mtim.tv_nsec == time.tv_nsec ||
	       error_set(err,
			 "the file system of %s keeps times in whole seconds; set TMPDIR to "
			 "a folder on another",
			 path);
}

static void add_path(struct story_files *files, char *path)
{
	g_ptr_array_add(files->paths, path);
	interrupt_watch_path(path);
}

struct story_files *story_files_create(const struct space *space, struct fc_error *err)
{
	g_autoptr(GError) failure = NULL;
	g_autofree char *made = g_dir_make_tmp("framecheck-tracker-XXXXXX", &failure);
	g_autoptr(GBytes) not_elf = story_not_elf_bytes();

	if (!made) {
		error_format(err, "%s; set TMPDIR to a writable folder", failure->message);
		return NULL;
	}
	AUTO(story_files) files = g_new(struct story_files, 1);

	/* libdw finds only absolute names. */
	*files = (struct story_files){.root = g_canonicalize_filename(made, NULL),
				      .modules = g_ptr_array_new(),
				      .paths = g_ptr_array_new_with_free_func(g_free)};
	interrupt_watch_path(files->root);
	for (size_t i = 0; i < space->count; i++) {
		struct module *module = space->mappings[i].module;

		if (module && !g_ptr_array_find(files->modules, module, NULL))
			g_ptr_array_add(files->modules, module);
	}
	/*
	 * libdw keys its cache by the ELF hash of a name XOR the inode, and does not cache the
	 * second of two files that collide. Names that differ far from their end keep that from
	 * happening.
	 */
	for (unsigned folder = 0; folder < STORY_FOLDERS; folder++) {
		for (guint i = 0; i < files->modules->len; i++)
			add_path(files, g_strdup_printf("%s/%u-%u.elf", files->root, folder, i));
	}
	add_path(files, g_strdup_printf("%s/not-elf", files->root));
	return write_file(story_not_elf_path(files), not_elf, true, 0, err)
		       ? g_steal_pointer(&files)
		       : NULL;
}

void story_files_destroy(struct story_files *files)
{
	if (!files)
		return;
	for (guint i = 0; i < files->paths->len; i++) {
		unlink(files->paths->pdata[i]);
		interrupt_forget_path(files->paths->pdata[i]);
	}
	rmdir(files->root);
	interrupt_forget_path(files->root);
	g_ptr_array_unref(files->paths);
	g_ptr_array_unref(files->modules);
	g_free(files->root);
	g_free(files);
}

const char *story_file_path(const struct story_files *files, unsigned folder,
			    const struct module *module)
{
	guint index = 0;

	g_ptr_array_find(files->modules, module, &index);
	return files->paths->pdata[folder * files->modules->len + index];
}

const char *story_not_elf_path(const struct story_files *files)
{
	return files->paths->pdata[files->paths->len - 1];
}

bool story_files_change(const struct story_files *files, const struct story_step *step,
			struct fc_error *err)
{
	for (guint i = 0; i < files->modules->len; i++) {
		const char *path = story_file_path(files, step->folder, files->modules->pdata[i]);
		g_autoptr(GBytes) bytes = story_file_bytes(files->modules->pdata[i], step->content);

		if (step->act == ACT_DELETE)
			unlink(path);
		else if (!write_file(path, bytes, step->act == ACT_REWRITE, step->milliseconds,
				     err))
			return false;
	}
	return true;
}

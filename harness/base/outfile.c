#include "harness/base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/base/interrupt.h"
#include "harness/base/io.h"

static bool write_failed(const struct outfile *file, struct fc_error *err)
{
	const char *remedy = "choose another place for it";

	if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)
		remedy = "free some space or write to another disk";
	else if (errno == ENOENT)
		remedy = "create its folder first";
	return error_set(err, "cannot write %s: %s; %s", file->path, g_strerror(errno), remedy);
}

bool outfile_open(struct outfile *file, const char *path, struct fc_error *err)
{
	struct stat status;

	*file = (struct outfile){.path = g_strdup(path)};
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		file->fd = open(path, O_WRONLY | O_CLOEXEC);
	} else {
		file->partial_path = g_strconcat(path, ".partial-XXXXXX", NULL);
		interrupt_watch_path(file->partial_path);
		file->fd = g_mkstemp_full(file->partial_path, O_WRONLY | O_CLOEXEC, 0666);
	}
	return file->fd >= 0 || write_failed(file, err);
}

bool outfile_write(struct outfile *file, const void *bytes, size_t size, struct fc_error *err)
{
	return io_write_all(file->fd, bytes, size) || write_failed(file, err);
}

bool outfile_commit(struct outfile *file, struct fc_error *err)
{
	int fd = file->fd;

	file->fd = -1;
	if (close(fd) != 0 || (file->partial_path && rename(file->partial_path, file->path) != 0))
		return write_failed(file, err);
	return true;
}

void outfile_close(struct outfile *file)
{
	if (!file->path)
		return;
	io_close(&file->fd);
	if (file->partial_path) {
		unlink(file->partial_path);
		interrupt_forget_path(file->partial_path);
	}
	g_clear_pointer(&file->partial_path, g_free);
	g_clear_pointer(&file->path, g_free);
}

bool outfile_save(const char *path, const void *bytes, size_t size, struct fc_error *err)
{
	struct outfile file;
	bool saved = outfile_open(&file, path, err) && outfile_write(&file, bytes, size, err) &&
		     outfile_commit(&file, err);

	outfile_close(&file);
	return saved;
}

#include "harness/base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <sys/file.h>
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

static bool is_at(int fd, const char *path)
{
	struct stat opened, named;

	return fstat(fd, &opened) == 0 && lstat(path, &named) == 0 &&
	       opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/* False if PATH does not exist. */
static bool remove_if_abandoned(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	if (fd < 0)
		return access(path, F_OK) == 0;
	if (flock(fd, LOCK_EX | LOCK_NB) == 0 && is_at(fd, path))
		unlink(path);
	return true;
}

static char *partial_name(const char *path, unsigned number)
{
	return g_strdup_printf("%s.partial-%u", path, number);
}

/* Runs that write one file at once take the lowest free numbers, so no folder has to be listed. */
static void open_partial(struct outfile *file)
{
	for (unsigned number = 0;; number++) {
		g_autofree char *path = partial_name(file->path, number);

		if (!remove_if_abandoned(path))
			break;
	}
	for (unsigned number = 0;; number++) {
		g_autofree char *path = partial_name(file->path, number);

		file->fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666);
		if (file->fd < 0 && errno != EEXIST)
			return;
		/* Until it is locked, another run may take it for abandoned. */
		if (file->fd >= 0 && (flock(file->fd, LOCK_EX), is_at(file->fd, path))) {
			file->lock = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
			file->partial_path = g_steal_pointer(&path);
			interrupt_watch_path(file->partial_path);
			return;
		}
		io_close(&file->fd);
	}
}

bool outfile_open(struct outfile *file, const char *path, struct fc_error *err)
{
	struct stat status;

	*file = (struct outfile){.path = g_strdup(path), .lock = -1};
	if (stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || !status.st_nlink))
		file->fd = open(path, O_WRONLY | O_CLOEXEC);
	else
		open_partial(file);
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
	/* The name is free for other runs now. */
	if (file->partial_path)
		interrupt_forget_path(file->partial_path);
	g_clear_pointer(&file->partial_path, g_free);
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
	io_close(&file->lock);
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

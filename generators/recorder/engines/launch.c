#include "generators/recorder/engines/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "harness/base/io.h"

bool launch_init(struct launch *launch, const struct record_options *options, struct fc_error *err)
{
	const char *name = options->argv[0];
	char start[2];

	*launch = (struct launch){.options = options};
	launch->program = strchr(name, '/') ? NULL : g_find_program_in_path(name);
	if (!launch->program)
		launch->program = g_strdup(name);
	AUTO_CLOSE int fd = open(launch->program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return error_set(err, "%s: %s; name a Linux ELF program", name, g_strerror(errno));
	if (pread(fd, start, 2, 0) == 2 && memcmp(start, "#!", 2) == 0)
		return error_set(err,
				 "%s: a script, not an ELF file; record its interpreter with the "
				 "script as argument",
				 name);
	launch->image = image_open(fd, -1, err);
	if (!launch->image) {
		struct fc_error cause = *err;

		return error_set(
			err,
			"%s: %s; name a Linux program for a target that 'framecheck doctor' lists",
			name, cause.message);
	}
	if (!launch->image->segment_count)
		return error_set(err, "%s: an ELF file, but not a program; link it first", name);
	if (access(launch->program, X_OK) != 0)
		return error_set(err, "%s: not executable; run 'chmod +x' on it", name);
	launch->machine = machine_of(launch->image->arch);
	return true;
}

void launch_deinit(struct launch *launch)
{
	image_close(launch->image);
	g_free(launch->program);
}

const char *launch_loader(const struct launch *launch)
{
	const struct image *image = launch->image;

	for (size_t i = 0; i < image->segment_count; i++) {
		struct cursor file = cursor_over(image->bytes, image->size, false);

		cursor_bytes(&file, image->segments[i].p_offset);
		if (image->segments[i].p_type == PT_INTERP)
			return cursor_string(&file);
	}
	return NULL;
}

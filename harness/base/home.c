#include "harness/base/home.h"

#include <glib.h>

char *home_path(const char *relative)
{
	const char *chosen = g_getenv("FRAMECHECK_HOME");
	g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = chosen && *chosen ? g_canonicalize_filename(chosen, NULL)
						    : g_path_get_dirname(program ? program : ".");

	return g_build_filename(folder, relative, NULL);
}

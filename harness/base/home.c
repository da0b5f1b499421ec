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

char *home_corpus(void)
{
	/* Installed, then in the source tree. build/corpus is something else: fresh recordings. */
	static const char *const places[] = {"../../share/framecheck/corpus", "../corpus",
					     "../../corpus", "../../../corpus"};

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *folder = home_path(places[i]);
		g_autofree char *mark = g_build_filename(folder, "expectations", NULL);

		if (g_file_test(mark, G_FILE_TEST_IS_DIR))
			return g_canonicalize_filename(folder, NULL);
	}
	return NULL;
}

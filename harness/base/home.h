/* Where framecheck's own files are: the plugin, the adapters and the libdw builds. */
#pragma once

/*
 * RELATIVE below $FRAMECHECK_HOME if that is set, else below the folder that really holds the
 * running program. The caller frees it.
 */
char *home_path(const char *relative);

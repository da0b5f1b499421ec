/* Where framecheck's own files are: the plugin, the adapters, the libdw builds and the corpus. */
#pragma once

/*
 * RELATIVE below $FRAMECHECK_HOME if that is set, else below the folder that really holds the
 * running program: build/, or PREFIX/lib/framecheck once installed. The caller frees it.
 */
char *home_path(const char *relative);

/* The corpus that came with this framecheck, or NULL if it is gone. The caller frees it. */
char *home_corpus(void);

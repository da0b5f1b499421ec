/* Finds a module's separate debug file, in the places where gdb looks. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

/* Where distributions install debug files, below the host's root or a sysroot. */
#define DEBUG_FOLDER "/usr/lib/debug"

/* The build id in hexadecimal, or NULL. The caller frees it. */
char *elf_build_id(Elf *elf);

/* The first section called NAME that has contents, or NULL. */
Elf_Scn *elf_section_named(Elf *elf, const char *name);

/*
 * The debug file of ELF, which is or was at PATH: by build id below SYSROOT (which may be NULL),
 * by .gnu_debuglink, or by build id on the host. A file whose build id or checksum differs is
 * passed over. NULL if there is none; the caller frees it.
 */
char *debugfile_find(Elf *elf, const char *path, const char *sysroot);

bool debugfile_has_cfi(const char *path);

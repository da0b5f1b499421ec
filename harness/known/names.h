/* Matching the names of modules, functions and registers against users' patterns, which have * and
 * ?. */
#pragma once

#include <glib.h>

#include "harness/modules/module.h"

/* Demangles the C++ and Rust names among a module's symbols, if binutils is installed. */
void names_learn(const GArray *symbols);

/* Such a symbol as its author wrote it, or NULL. */
const char *name_demangled(const char *symbol);

/* By its whole path or its last part. */
bool module_name_matches(const char *pattern, const char *path);

/* "f" also matches f@VERSION, the compiler's f.cold and f.part.0, and C++'s f(int). */
bool function_name_matches(const char *pattern, const char *symbol);

/* The same, whatever suffix a tool has added. Not for Go or OCaml, whose own names have dots. */
bool fragment_name_matches(const char *pattern, const char *symbol);

/* In any letter case; "pc" and "sp" work on every target. */
bool register_name_matches(const char *pattern, const struct arch *arch, int reg);

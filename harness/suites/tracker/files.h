/* The files of a story: the sample's modules, under real names in a temporary folder. */
#pragma once

#include "harness/modules/space.h"
#include "harness/suites/tracker/story.h"

struct story_files {
	char *root;
	GPtrArray *modules; /* each struct module of the space, once */
	GPtrArray *paths;   /* by folder, then module; then the file that is not ELF */
};

struct story_files *story_files_create(const struct space *space, struct fc_error *err);
void story_files_destroy(struct story_files *files);
DEFINE_AUTO(story_files, story_files_destroy)

const char *story_file_path(const struct story_files *files, unsigned folder,
			    const struct module *module);
const char *story_not_elf_path(const struct story_files *files);

/* What a file of MODULE holds. */
GBytes *story_file_bytes(const struct module *module, enum content content);
GBytes *story_not_elf_bytes(void);

/* Carries out an ACT_INSTALL, ACT_REWRITE or ACT_DELETE. */
bool story_files_change(const struct story_files *files, const struct story_step *step,
			struct fc_error *err);

/* One Dwfl for each process, told of mappings as a profiler would tell it. */
#pragma once

#include "harness/adapters/elfutils/libdw.h"
#include "harness/adapters/protocol.h"

struct mapped_file {
	struct mapped_file *next;
	uint64_t start, end;	       /* of the mapping */
	uint64_t offset;	       /* of `start` in the file */
	uint64_t load_start, load_end; /* of the whole module */
	char *name;
	int fd, debug_fd;
	Elf *elf;      /* NULL for bare code, whose bytes `fd` holds */
	bool unmapped; /* kept only because libdw was given its Elf */
	bool lent;
	bool is_in_memory; /* libdw is to read it from there */
};

struct process {
	struct process *next;
	uint32_t pid;
	Dwfl *dwfl;
	struct mapped_file *files;
	bool modules_changed;
	bool attached; /* by dwfl_attach_state, or by a warm-up call */
};

/* POINTER; if that is NULL, the adapter ends and says that it cannot get WHAT. */
void *adapter_need(void *pointer, const char *what);

/* Where the whole module lies that MAP is a part of. False if it is no code of ELF. */
bool module_extent(Elf *elf, const struct map_message *map, uint64_t *start, uint64_t *end);

/* From now on, processes share one dwflst tracker. */
void process_use_tracker(void);

void process_map(const struct map_message *map);
void process_unmap(uint32_t pid, uint64_t start, uint64_t end);
void process_exit(uint32_t pid);

/* The sample's process, with its modules reported to libdw. */
struct process *process_prepare(const struct sample_message *sample);

/* Copies from an executable mapping, as ptrace would; false if none holds all SIZE bytes. */
bool process_read_code(const struct process *process, uint64_t address, void *bytes, size_t size);

/* The module at ADDRESS, or else any; NULL if there is none. It lives as long as the process. */
Elf *process_lend_elf(struct process *process, uint64_t address);

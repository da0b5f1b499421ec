/*
 * The libdw under test, loaded at run time, so that one adapter serves every build of it. The
 * adapter is not linked with libelf or libdw: a second copy of either would be mixed in.
 */
#pragma once

#include <elfutils/libdwfl.h>

#include "harness/base/error.h"

typedef int frame_callback(Dwfl_Frame *frame, void *arg);

/* clang-format off */
#define LIBDW_FUNCTIONS(X) \
	X(elf_version) X(elf_begin) X(elf_end) \
	X(elf_getphdrnum) X(gelf_getphdr) X(dwfl_version) \
	X(dwfl_begin) X(dwfl_end) X(dwfl_errmsg) X(dwfl_errno) \
	X(dwfl_report_begin) X(dwfl_report_module) X(dwfl_report_end) \
	X(dwfl_module_info) X(dwfl_attach_state) X(dwfl_getthread_frames) \
	X(dwfl_thread_state_registers) X(dwfl_thread_state_register_pc) X(dwfl_frame_pc) \
	X(dwfl_frame_reg) X(gelf_getehdr) X(dwfl_report_begin_add) X(dwfl_thread_tid) \
	X(dwfl_linux_proc_find_elf) X(gelf_getclass)
/* clang-format on */

struct libdw {
#define MEMBER(name) __typeof__(name) *name;
	LIBDW_FUNCTIONS(MEMBER)
#undef MEMBER
	/* Newer than the headers we build with; NULL where the library lacks them. */
	int (*dwfl_frame_unwound_source)(Dwfl_Frame *frame);
	void *(*dwflst_tracker_begin)(const Dwfl_Callbacks *callbacks);
	Dwfl *(*dwflst_tracker_dwfl_begin)(void *tracker);
	Dwfl *(*dwflst_tracker_find_pid)(void *tracker, pid_t pid,
					 Dwfl *(*begin)(void *tracker, pid_t pid, void *arg),
					 void *arg);
	int (*dwflst_tracker_find_cached_elf)(void *tracker, const char *name, const char *path,
					      char **file_name, Elf **elf);
	bool (*dwflst_tracker_cache_elf)(void *tracker, const char *name, const char *file_name,
					 Elf *elf, int fd);
	__typeof__(dwfl_linux_proc_find_elf) *dwflst_tracker_linux_proc_find_elf;
	void *(*dwflst_module_gettracker)(Dwfl_Module *module);
	void (*dwflst_tracker_end)(void *tracker);
	int (*dwflst_sample_getframes)(Dwfl *dwfl, Elf *elf, pid_t pid, pid_t tid,
				       const void *stack, size_t stack_size, const Dwarf_Word *regs,
				       uint32_t n_regs, const int *regs_mapping,
				       size_t n_regs_mapping, frame_callback *callback, void *arg);
	int (*dwflst_perf_sample_getframes)(Dwfl *dwfl, Elf *elf, pid_t pid, pid_t tid,
					    const void *stack, size_t stack_size,
					    const Dwarf_Word *regs, uint32_t n_regs,
					    uint64_t perf_regs_mask, uint32_t abi,
					    frame_callback *callback, void *arg);
	uint64_t (*dwflst_perf_sample_preferred_regs_mask)(GElf_Half machine);
	GElf_Half (*dwflst_arch_from_uname)(const char *name);
	uint32_t (*dwflst_arch_expected_frame_nregs)(GElf_Half machine);
	int (*dwflst_arch_sp_dwarf_reg)(GElf_Half machine, bool force_abi32);
	int (*dwflst_arch_sp_perf_reg)(GElf_Half machine, uint64_t mask, bool is_abi32);
	void *handle;
	const char *libdw_path, *libelf_path;
};

extern struct libdw libdw;

/* Loads both libraries from LIBDIR, or the system's if it is NULL, and verifies that it did. */
bool libdw_load(const char *libdir, struct fc_error *err);

#include "harness/adapters/elfutils/libdw.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

struct libdw libdw;

static void *open_library(const char *libdir, const char *name, struct fc_error *err)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s%s", libdir ? libdir : "", libdir ? "/" : "", name);
	void *handle = dlopen(path, RTLD_NOW);

	if (!handle)
		error_format(err, "%s", dlerror());
	return handle;
}

static const char *file_of(const void *symbol)
{
	Dl_info info;

	return dladdr(symbol, &info) ? info.dli_fname : "?";
}

bool libdw_load(const char *libdir, struct fc_error *err)
{
	/* libelf goes first: libdw asks for it by soname, and would find the system's. */
	void *libelf = open_library(libdir, "libelf.so.1", err);

	libdw.handle = libelf ? open_library(libdir, "libdw.so.1", err) : NULL;
	if (!libdw.handle)
		return false;
#define LOAD(name) (libdw.name = dlsym(libdw.handle, #name))
#define REQUIRE(name)    \
	if (!LOAD(name)) \
		return error_set(err, "this libdw has no %s; use elfutils 0.188 or later", #name);
	LIBDW_FUNCTIONS(REQUIRE)
	LOAD(dwfl_frame_unwound_source);
	LOAD(dwflst_tracker_begin);
	LOAD(dwflst_tracker_dwfl_begin);
	LOAD(dwflst_tracker_find_pid);
	LOAD(dwflst_tracker_find_cached_elf);
	LOAD(dwflst_tracker_cache_elf);
	LOAD(dwflst_tracker_linux_proc_find_elf);
	LOAD(dwflst_module_gettracker);
	LOAD(dwflst_tracker_end);
	LOAD(dwflst_sample_getframes);
	LOAD(dwflst_perf_sample_getframes);
	LOAD(dwflst_perf_sample_preferred_regs_mask);
	LOAD(dwflst_arch_from_uname);
	LOAD(dwflst_arch_expected_frame_nregs);
	LOAD(dwflst_arch_sp_dwarf_reg);
	LOAD(dwflst_arch_sp_perf_reg);
	libdw.libdw_path = file_of(libdw.dwfl_begin);
	libdw.libelf_path = file_of(libdw.elf_begin);

	/* A libdw on another build's libelf can seem to work and then crash: a false finding. */
	const void *bound = dlsym(RTLD_DEFAULT, "elf_begin");

	if (!bound)
		bound = libdw.elf_begin;
	if (bound != dlsym(libelf, "elf_begin"))
		return error_set(err,
				 "%s would use %s, which is of another build; unset LD_PRELOAD",
				 libdw.libdw_path, file_of(bound));
	libdw.elf_version(EV_CURRENT);
	return true;
}

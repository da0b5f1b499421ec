# The subjects that are provided on request. What Debian's packages of SUITE give is unpacked in
# $(BUILD)/deps/SUITE, and `--unwinder NAME@SUITE` takes $(BUILD)/releases/SUITE/NAME. SUITE is `own`,
# the machine's release, or with NEWEST=1 also `testing`.

ALL_SUBJECTS := drgn gdb libgcc libunwind libunwindstack lldb llvm-libunwind perf
override SUBJECTS := $(if $(filter all,$(SUBJECTS)),$(ALL_SUBJECTS),$(SUBJECTS))
ifneq ($(filter-out $(ALL_SUBJECTS),$(SUBJECTS)),)
$(error unknown subject $(filter-out $(ALL_SUBJECTS),$(SUBJECTS)); set SUBJECTS to some of $(ALL_SUBJECTS), or all)
endif
CHOSEN_SUBJECTS := $(or $(SUBJECTS),$(ALL_SUBJECTS))
SUITES := own testing
# gdb and perf come with every set-up.
PACKAGES += $(if $(filter lldb,$(SUBJECTS)),lldb-19/lldb) $(if $(filter libunwindstack,$(SUBJECTS)),g++ xz-utils)
DEVELOPER_PACKAGES += lldb-19/lldb g++ xz-utils

RELEASES := $(BUILD)/releases
archive = BUILD=$(BUILD) ci/archive.sh

# Programs, with all their libraries.
own.programs := python3-drgn android-libbacktrace-dev
testing.programs := $(own.programs) gdb-multiarch lldb-% linux-perf
$(BUILD)/deps/%/root/packages:
	@$(archive) root $* $(@D) $($*.programs)

# $(call launcher,PROGRAM ARGUMENT...) runs it with the libraries of the suite $*.
root = $(abspath $(BUILD))/deps/$*/root
launcher = $(call say,WRITE,$@) ci/launcher.sh $(root) $1 >$@ && chmod +x $@
LAUNCHER_INPUTS := $(BUILD)/deps/%/root/packages ci/launcher.sh
$(RELEASES)/%/drgn: $(LAUNCHER_INPUTS)
	$(call launcher,$(root)/usr/bin/python3)
$(RELEASES)/%/gdb: $(LAUNCHER_INPUTS)
	$(call launcher,$(root)/usr/bin/gdb-multiarch --data-directory=$(root)/usr/share/gdb)
$(RELEASES)/%/lldb: $(LAUNCHER_INPUTS)
	$(call launcher,$(root)/usr/lib/llvm-*/bin/lldb)
$(RELEASES)/%/perf: $(LAUNCHER_INPUTS)
	$(call launcher,$(root)/usr/bin/perf)

# No package has libunwindstack's headers, so they come from the source. Its tarball gives the version.
$(BUILD)/deps/%/unwindstack/version:
	@mkdir -p $(@D) && tarball=$$(BUILD=$(@D) ci/archive.sh source android-platform-tools $*) && \
		tar -xf "$$tarball" -C $(@D) --wildcards --transform 's|.*/include/||' '*/libunwindstack/include/*' && \
		basename "$$tarball" | sed -E 's/.*_([0-9]+).*/\1/' >$@
$(RELEASES)/%/libunwindstack-adapter: $(wildcard harness/adapters/unwindstack/walk.*) $(BUILD)/deps/%/unwindstack/version $(BUILD)/deps/%/root/packages \
		$(call objects,$(addprefix harness/adapters/,unwindstack/main.c mappings.c kit_backtrace.c)) $(ARCHIVE)
	$(call say,CXX,$@) $(CXX) -std=gnu++17 -O1 -fno-rtti -Wall -Wextra -I. -isystem $(BUILD)/deps/$*/unwindstack $(LDFLAGS) -o $@ $(filter %.cc %.o %.a,$^) \
		$(root)/usr/lib/*/android/libbacktrace.so.0 $(call libs,glib-2.0 libelf libzstd) -Wl,--allow-shlib-undefined,-rpath-link=/nonexistent 2>$@.log || { cat $@.log; exit 1; }
$(RELEASES)/%/libunwindstack: $(RELEASES)/%/libunwindstack-adapter ci/launcher.sh
	$(call launcher,$(abspath $<) "$$(cat $(BUILD)/deps/$*/unwindstack/version)")

# Libraries, for each target that Debian builds them for. LLVM's conflicts with the other libunwind, so the host's is only unpacked too.
LLVM_VERSION = $(shell $(CLANG) -dumpversion | cut -d. -f1)
own.libraries = libunwind=libunwind-dev llvm-libunwind=libunwind-$(LLVM_VERSION)-dev
testing.libraries := libunwind=libunwind-dev llvm-libunwind=libunwind-%-dev libgcc=libgcc-%-dev
LOCAL_ARCHES := $(filter $(MAIN_ARCHES),$(ARCHES))
REMOTE_ARCHES := $(filter $(patsubst arch/%/stage.h,%,$(wildcard arch/*/stage.h)),$(ARCHES))

# $(call if_unpacked,SUITE,ARCH,NAME,COMMAND), which has its folder in $$folder and its package's number in $$number.
if_unpacked = $(call say,CC,$@) folder=$(BUILD)/deps/$1/$2/$3 && if [ -f $$folder/packages ]; then number=$$(tr -cd 0-9 <$$folder/packages) && $4; \
	else echo "setup: note: Debian's $1 release has no $3 for $2" >&2; fi
archive_in = "$$(find $$folder -type f -name $1 | head -n 1)"

define stage_rules
$(BUILD)/deps/$1/$2/packages:
	@$(archive) each $1 $($2.debian) $$(@D) $$($1.libraries) || { echo "setup: warning: the libraries of $1 could not be had for $2" >&2; mkdir -p $$(@D); }
$(RELEASES)/$1/libunwind-on-$2: $(BUILD)/deps/$1/$2/packages $(STAGE_INPUTS)
	$$(call if_unpacked,$1,$2,libunwind,$$(call link_remote,$2,$$$$folder))
$(if $(filter own,$1),$(BUILD)/adapters,$(RELEASES)/$1)/llvm-libunwind-on-$2: $(BUILD)/deps/$1/$2/packages $(STAGE_INPUTS)
	$$(call if_unpacked,$1,$2,llvm-libunwind,$$(call link_local,$2,$$$$number,$$(call archive_in,libunwind.a)))
$(RELEASES)/$1/libgcc-on-$2: $(BUILD)/deps/$1/$2/packages $(STAGE_INPUTS)
	$$(call if_unpacked,$1,$2,libgcc,$$(call link_local,$2,$$$$number,$$(call archive_in,libgcc_eh.a),$$(call archive_in,libgcc.a)))
endef
$(foreach s,$(SUITES),$(foreach a,$(REMOTE_ARCHES),$(eval $(call stage_rules,$s,$a))))

$(BUILD)/adapters/libgcc-on-%: $(STAGE_INPUTS)
	$(call say,CC,$@) $(call link_local,$*,$$($($*.cc) -dumpversion))
test-inputs: $(LOCAL_ARCHES:%=$(BUILD)/adapters/libgcc-on-%)

# The stem of a release's stages is an empty file, which says that they have been made.
$(RELEASES)/%/libunwind: $(BUILD)/adapters/libunwind $(addprefix $(RELEASES)/%/libunwind-on-,$(REMOTE_ARCHES))
	@touch $@
$(RELEASES)/testing/libgcc $(RELEASES)/testing/llvm-libunwind: %: $(addprefix %-on-,$(LOCAL_ARCHES))
	@touch $@

# The machine's own gdb, lldb and perf are installed.
own.files = $(addprefix $(RELEASES)/own/,$(filter drgn libunwind libunwindstack,$(CHOSEN_SUBJECTS))) \
	$(foreach s,$(filter libgcc llvm-libunwind,$(CHOSEN_SUBJECTS)),$(LOCAL_ARCHES:%=$(BUILD)/adapters/$s-on-%))

.PHONY: subjects
subjects: all $(own.files) $(if $(NEWEST),$(CHOSEN_SUBJECTS:%=$(RELEASES)/testing/%)) ## Provide the unwinders that run on request; SUBJECTS narrows it, and NEWEST=1 adds Debian testing's

# The debuggers take milliseconds for a sample, so beside the probes they get only the fixtures that show their bugs.
DEBUGGERS := drgn gdb lldb
DEBUGGED := cfi_entries-static cfi_instructions-static condition_fields-static hot_cold-static large_frame-static millicode-static \
	pointer_auth-static return_register-static saved_in_floats-static signal_at_entry-static signal_bare_trampoline-static \
	signal_kernel_trampoline-static sve_frame-static vector_saves-debug wrong_cfi-static
subject_arches = $(if $(filter perf,$1),$(LOCAL_ARCHES),$(ARCHES))
subject_corpus = $(sort $(wildcard $(foreach a,$(subject_arches),$(if $(filter $(DEBUGGERS),$1),$(DEBUGGED:%=corpus/$a/%.fcr),corpus/$a))))
subject_releases = $(if $(filter libunwind,$1),$1@own,$1) $(if $(NEWEST),$1@testing)

# $(call on_subjects,COMMAND,OPTIONS FOR DEBUGGERS) goes on after a failure, and then fails.
on_subjects = status=0; $(foreach s,$(CHOSEN_SUBJECTS),$(foreach u,$(call subject_releases,$s),\
	$(FRAMECHECK) $1 $(if $(filter $(DEBUGGERS),$s),$2) --unwinder $u --expect corpus/expectations --suite replay --suite probes --timeout 120 \
	$(CHECK_FLAGS) $(call subject_corpus,$s) || status=$$?;)) exit $$status

.PHONY: subject-scores subject-expectations
subject-scores: subjects ## Judge those unwinders on the corpus
	@$(call on_subjects,check --allow-unlisted)

subject-expectations: subjects ## Rewrite their pins
	@$(call on_subjects,expect,--partial)

.PHONY: check-subjects
check-more: check-subjects
check-subjects: subjects
	@$(PYTEST) harness/tests/slow_subjects.py

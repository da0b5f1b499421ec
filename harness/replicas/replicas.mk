# The subjects that are given a replica of the process. Their adapters are always built; what those
# run is installed or built for `make setup SUBJECTS=...`.

ALL_SUBJECTS := perf lldb libgcc llvm-libunwind
override SUBJECTS := $(if $(filter all,$(SUBJECTS)),$(ALL_SUBJECTS),$(SUBJECTS))
ifneq ($(filter-out $(ALL_SUBJECTS),$(SUBJECTS)),)
$(error unknown subject $(filter-out $(ALL_SUBJECTS),$(SUBJECTS)); set SUBJECTS to some of $(ALL_SUBJECTS), or all)
endif
# perf comes with every set-up, for the tests of `export`.
PACKAGES += $(if $(filter lldb,$(SUBJECTS)),lldb-19/lldb)
DEVELOPER_PACKAGES += lldb-19/lldb

REPLICA_ADAPTERS := $(addprefix $(BUILD)/adapters/,core inside lldb perf)
PROGRAMS += $(REPLICA_ADAPTERS)
$(REPLICA_ADAPTERS): $(BUILD)/adapters/%: $(BUILD)/obj/harness/replicas/%.o \
		$(call objects,$(addprefix harness/replicas/,backtrace.c replica.c tool.c)) $(ARCHIVE)
	$(LINK) $(call libs,$(LIBRARIES)) -ldl
$(BUILD)/obj/harness/replicas/lldb.o: harness/replicas/lldb_agent.py

# The stages. orders.h has the same first address.
STAGE_ARCHES := $(filter $(MAIN_ARCHES),$(ARCHES))
STAGE_INPUTS := $(wildcard harness/replicas/stage/*) harness/replicas/replicas.mk
link_stage = $($1.cc) -I. -O2 -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-pie -c -o $@.o harness/replicas/stage/trampoline.c && \
	$($1.cc) -std=gnu11 -D_GNU_SOURCE -U_FORTIFY_SOURCE -I. -O2 -fasynchronous-unwind-tables -fno-pie -static $(WARNINGS) -DSTAGE_VERSION="\"$2\"" -o $@ harness/replicas/stage/stage.c $@.o \
	-Wl,-Ttext-segment=0x60000000,--section-start=.trampoline=0x61000000,--eh-frame-hdr,--wrap=dl_iterate_phdr,--wrap=_dl_find_object $3 && rm $@.o
$(BUILD)/tidy/harness/replicas/stage/stage.ok: TIDY_FLAGS = -DSTAGE_VERSION='"1"'

$(BUILD)/adapters/libgcc-on-%: $(STAGE_INPUTS)
	$(call say,CC,$@) $(call link_stage,$*,$$($($*.cc) -dumpversion))

# Debian's package conflicts with the other libunwind's, so it is only unpacked, for the host too.
LLVM_VERSION = $(shell $(CLANG) -dumpversion | cut -d. -f1)
llvm_libunwind = $(BUILD)/deps/llvm-libunwind/$1
$(BUILD)/adapters/llvm-libunwind-on-%: $(STAGE_INPUTS)
	$(call need,$(CLANG),run 'make setup')
	$(call say,CC,$@) if BUILD=$(BUILD) ci/archive.sh unpack $($*.debian) $(call llvm_libunwind,$*) libunwind-$(LLVM_VERSION)-dev 2>$(BUILD)/deps/llvm-libunwind-$*.log; then \
		$(call link_stage,$*,$(LLVM_VERSION),-Xlinker --whole-archive "$$(find $(call llvm_libunwind,$*) -type f -name libunwind.a)" -Xlinker --no-whole-archive); \
		else echo "setup: warning: no LLVM libunwind could be had for $*; $(BUILD)/deps/llvm-libunwind-$*.log says why" >&2; fi

.PHONY: subjects
subjects: all $(foreach s,$(filter libgcc llvm-libunwind,$(or $(SUBJECTS),$(ALL_SUBJECTS))),$(STAGE_ARCHES:%=$(BUILD)/adapters/$s-on-%)) ## Build libgcc's and LLVM's unwinders for each main target; SUBJECTS narrows it

test-inputs: $(STAGE_ARCHES:%=$(BUILD)/adapters/libgcc-on-%)

# lldb's time grows with the square of a stack's depth, so it is spared the deepest fixture.
subject_corpus = $(filter-out $(if $(filter lldb,$1),%/deep_recursion-static.fcr),$(sort $(wildcard $(STAGE_ARCHES:%=corpus/%/*.fcr))))
on_subjects = $(foreach s,$(or $(SUBJECTS),$(ALL_SUBJECTS)),$(FRAMECHECK) $1 --unwinder $s --expect corpus/expectations --timeout 60 $(CHECK_FLAGS) $(call subject_corpus,$s) &&) true

.PHONY: subject-scores subject-expectations check-subjects
subject-scores: subjects ## Judge perf, lldb, libgcc and llvm-libunwind on the corpus; SUBJECTS narrows it
	@$(call on_subjects,check --allow-unlisted)

subject-expectations: subjects ## Rewrite their expectations
	@$(call on_subjects,expect)

check-more: check-subjects
check-subjects: subjects
	@$(PYTEST) harness/tests/slow_subjects.py

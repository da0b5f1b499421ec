# How much of libdw's unwinder the corpus reaches, in a build of elfutils with gcov's counters.

COVERED := $(BUILD)/deps/coverage
COVERED_UNWINDERS := elfutils elfutils-callbacks
# The sample entry points run on these targets, or refuse them, on an x86_64 host.
COVERED_BY_CASES = $(wildcard $(patsubst %,corpus/%/preserved-shared.fcr,x86_64 i386 aarch64 arm s390x))
COVERED_FILES := libdwfl/frame_unwind.c libdw/cfi.c libdwfl_stacktrace/dwflst_* libebl/*_sample.c backends/*_sample.c
COVERAGE_HOOK := $(BUILD)/obj/ci/dump_on_crash.o

# libdw's own failures are not the subject here, so `check` may find what it likes. The short stack
# window reaches the code for memory that cannot be read.
.PHONY: coverage-elfutils
coverage-elfutils: all $(COVERAGE_HOOK) ## Measure the lines of libdw's unwinder and sample code that the suites reach; takes ELFUTILS_SRC
	@$(call need,lcov,run 'make setup DEVELOPER=1') source=$${ELFUTILS_SRC:-$$(BUILD=$(BUILD) ci/elfutils.sh fetch)} && \
		BUILD=$(BUILD) ci/elfutils.sh build "$$source" $(COVERED) \
		'CFLAGS=-O0 -g --coverage -fprofile-update=atomic' 'LDFLAGS=--coverage $(abspath $(COVERAGE_HOOK))' --disable-werror
	@find $(COVERED) -name '*.gcda' -delete
	@for window in '' '--stack-bytes 16'; do \
		$(FRAMECHECK) check $(COVERED_UNWINDERS:%=--unwinder %@$(abspath $(COVERED))/prefix) --layout full --layout minimal $$window \
			$(or $(RECORDED),$(wildcard $(ALL_ARCHES:%=corpus/%))) >$(COVERED)/check.log; test $$? -le 1 || exit; done
	@$(FRAMECHECK) check $(patsubst %,--unwinder %@$(abspath $(COVERED))/prefix,elfutils elfutils-perf) --case '*' \
		$(COVERED_BY_CASES) >$(COVERED)/cases.log; test $$? -le 1
	@lcov --quiet --capture $(patsubst %,-d $(COVERED)/obj/%,$(sort $(dir $(COVERED_FILES)))) -o $(COVERED)/lines.info \
		$(COVERED_FILES:%=--include '*/%') 2>$(COVERED)/lcov.log || { cat $(COVERED)/lcov.log >&2; exit 2; }
	@$(PYTHON) ci/reachable_lines.py $(COVERED)/lines.info

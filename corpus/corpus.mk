# The committed corpus, its expectations, and the conformance run.

# Beside the variants that each fixture declares, these are there as a PIE and as a shared library.
RELOCATED_FIXTURES := preserved recursion tail_calls witness
CORPUS_BUILDS := $(sort $(DECLARED_CORPUS) $(call builds,$(RELOCATED_FIXTURES),pie shared))
FRESH_CORPUS := $(CORPUS_BUILDS:%=$(BUILD)/corpus/%.fcr)
CORPUS_FOLDERS := $(wildcard $(ARCHES:%=corpus/%))
EXPECT := --expect corpus/expectations --layout all
# gdb's expectations are of the committed corpus alone; `make second-opinion` checks them.
UNWINDERS := --without gdb
# For runs that name one libdw. An unwinder that is named must get samples, and some targets have no perf order.
LIBDW_UNWINDERS = elfutils $(if $(shell grep -l '\.perf_regs =' $(ARCHES:%=arch/%/abi.c)),elfutils-perf) elfutils-callbacks

.PHONY: corpus conformance expectations
corpus: $(FRESH_CORPUS) ## Record the committed corpus again
	@for build in $(CORPUS_BUILDS); do install -CD -m 644 $(BUILD)/corpus/$$build.fcr corpus/$$build.fcr || exit; done
	@rm -f $(if $(filter file,$(origin FIXTURES)),$(filter-out $(CORPUS_BUILDS:%=corpus/%.fcr) $(wildcard corpus/*/*.sframe?.fcr),$(wildcard $(ARCHES:%=corpus/%/*.fcr))))

ifndef HOST
conformance: all libdw $(RECORDINGS) ## Record the fixtures, run the gate, and print every unwinder's score; OLDER=1 adds older libdw
	@$(GATE) --installed $(UNWINDERS) $(if $(OLDER),,--newest) --reports $(REPORTS) $(CHECK_FLAGS) $(RECORDINGS)
endif

expectations: all libdw $(RECORDINGS) pin-evidence ## Rewrite corpus/expectations; new entries then need a reason
	@$(FRAMECHECK) expect $(EXPECT) --suite replay --suite probes $(UNWINDERS) $(CHECK_FLAGS) $(addprefix --loose=,$(RECORDINGS)) $(CORPUS_FOLDERS)
	@$(FRAMECHECK) expect $(EXPECT) --unwinder reference-sframe $(wildcard corpus/*/*.sframe?.fcr)
	@$(MAKE) -o all -o libdw malformed-expectations

.PHONY: bug-tables
bug-tables: ## Write docs/bugs.md from the catalogues in corpus/expectations
	@$(PYTHON) ci/bug_tables.py corpus/expectations >docs/bugs.md

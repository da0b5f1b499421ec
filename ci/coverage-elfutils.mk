# How many of libdw's branches the gate takes; see docs/testing.md.

.PHONY: coverage-elfutils
coverage-elfutils: all libdw ## Measure the share of libdw's reachable branches that the gate takes; takes ELFUTILS_SRC
	@$(call need,clang,run 'make setup DEVELOPER=1') $(PYTHON) harness/mutants/branches.py --build $(BUILD) --work $(BUILD)/coverage-elfutils \
		--elfutils $(MUTANTS_ELFUTILS) -- $(chosen_targets:%=--target %) $(CHECK_FLAGS) $(RECORDED)

# Measures the suite by mutating unwinders; see docs/testing.md.

PACKAGES += clang python3-clang
MUTANTS ?= 300
MUTANTS_ELFUTILS ?= $(dir $(realpath $(BUILD)/elfutils/$(if $(ELFUTILS_SRC),src,0.196)))

$(BUILD)/mutants/grade: $(call objects,harness/mutants/grade.c) $(ARCHIVE)
	$(LINK) $(call libs,$(LIBRARIES)) -ldl
test-inputs host-programs: $(BUILD)/mutants/grade

.PHONY: mutants mutants-libframecheck mutants-elfutils
mutants: mutants-libframecheck mutants-elfutils ## Plant small bugs in libframecheck and libdw, and see which pass the gate; takes MUTANTS=N

mutants-elfutils: libdw
mutants-libframecheck mutants-elfutils: mutants-%: all $(BUILD)/mutants/grade $$(RECORDINGS)
	@$(TEST_ENV) CC='$(CC)' $(PYTHON) harness/mutants/mutants.py $* --build $(BUILD) --work $(BUILD)/mutants/$* \
		--elfutils $(MUTANTS_ELFUTILS) --expect corpus/expectations --count $(MUTANTS) $(chosen_targets:%=--target %) \
		--committed $(sort $(wildcard $(ARCHES:%=corpus/%/*.fcr))) --fresh $(RECORDINGS) $(MUTANTS_FLAGS)

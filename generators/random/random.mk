# The random program generator, and the soak test that feeds on it. docs/testing.md has the variables.

$(ARCHIVE): $(call objects,generators/random/*.c)

DEVELOPER_PACKAGES += csmith libcsmith-dev

SOAK_SECONDS ?= 60
SOAK = $(PYTHON) generators/random/soak.py --framecheck $(FRAMECHECK) --folder $(BUILD)/soak \
	$(foreach a,$(ARCHES),--target $a '$($a.cc)')

.PHONY: soak soak-briefly check-more
soak: all ## Build, record and check random programs for SOAK_SECONDS, or SOAK_COUNT of them; keep what fails
	@$(SOAK) $(if $(SOAK_COUNT),--count $(SOAK_COUNT),--seconds $(SOAK_SECONDS)) $(if $(SOAK_SEED),--seed $(SOAK_SEED)) \
		$(if $(SOAK_SOURCE),--source $(SOAK_SOURCE)) $(if $(JOBS),--jobs $(JOBS))

check-more: soak-briefly
soak-briefly: all
	@$(SOAK) --seed 1 --count 5
	@$(SOAK) --seed 2 --count 1 --source csmith
